"""Reading and writing files."""

import os

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [("a.png", (5, 6, 4), np.uint16), ("a.tif", (5, 6), np.float32), ("a.bmp", (5, 6, 3), np.uint8)],
)
def test_what_is_written_reads_back(tmp_path, noise, name, shape, dtype):
    image = noise(*shape, dtype=dtype)
    px.write(tmp_path / name, image)
    assert_same(px.read(str(tmp_path / name)), image)


def test_files_hold_rgb_whatever_the_array_does(tmp_path, noise):
    image = noise(5, 6, 3)
    px.write(tmp_path / "a.ppm", image.transpose(2, 0, 1)[::-1], axes="chw", color="bgr")
    assert (tmp_path / "a.ppm").read_bytes().endswith(image.tobytes())


def test_no_page_is_dropped_silently(tmp_path, noise):
    stack = noise(3, 5, 6)
    px.write(tmp_path / "a.tif", stack, axes="nhw")
    assert_same(np.stack(px.read_pages(tmp_path / "a.tif")), stack)
    assert_same(px.read(tmp_path / "a.tif", page=2), stack[2])
    with pytest.raises(px.FileError, match="3 pages"):
        px.read(tmp_path / "a.tif")
    with pytest.raises(px.FileError):
        px.write(tmp_path / "a.png", list(stack))
    assert os.listdir(tmp_path) == ["a.tif"]


def test_rounding_is_told_of(tmp_path):
    np.save(tmp_path / "a.npy", np.full((2, 2), 0.1))
    with pytest.warns(px.Notice, match="rounded"):
        assert_same(px.read(tmp_path / "a.npy"), np.full((2, 2), 0.1, np.float32))


def test_failures_name_the_file_and_the_cure(tmp_path, noise):
    for name in ("missing.png", os.fsdecode(b"missing\xff.png")):
        with pytest.raises(OSError, match="missing"):
            px.read(tmp_path / name)
    with pytest.raises(px.FileError, match="convert"):
        px.write(tmp_path / "a.jpg", noise(4, 4, dtype=np.float32))
