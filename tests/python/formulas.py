"""Stages in NumPy, from their definitions."""

import numpy as np


def gray(rgb):
    return ((rgb.astype(np.int64) @ [9798, 19235, 3735] + 16384) >> 15).astype(rgb.dtype)


def tile_median(image, size):
    def median(tile):
        return np.sort(tile, axis=None)[tile.size // 2]

    rows, columns = (range(0, length, size) for length in image.shape)
    return np.array([[median(image[y : y + size, x : x + size]) for x in columns] for y in rows])


def dilate3(image):
    padded = np.pad(image, [(1, 1), (1, 1)] + [(0, 0)] * (image.ndim - 2), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1)).max(axis=(-2, -1))


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
