"""Compares pixlane with Pillow, OpenCV, SciPy and NumPy on photographs and noise: peers_test.py PROGRAM [CASE...].

It checks each row of docs/from-opencv.md that names one of those. PIXLANE_BACKEND picks the backend.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[2]))
from helpers.exit_status import SKIPPED, run_tests

try:
    import cv2
    import numpy as np
    from PIL import Image
    from scipy import ndimage
except ImportError as missing:
    print(f"skipped: {missing}; scripts/test installs it")
    sys.exit(SKIPPED)

Array = np.ndarray

PROGRAM = sys.argv.pop(1)
IMAGES = Path(os.environ.get("PIXLANE_TEST_IMAGES", "../shared/images"))
EDGE = cv2.BORDER_REPLICATE


def run(pipeline: str, image: Array, **further: Array) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"input": image, **further}.items():
            np.save(f"{folder}/{name}.npy", array)
        named = [f"--with={name}={folder}/{name}.npy" for name in further]
        subprocess.run([PROGRAM, "run", pipeline, f"{folder}/input.npy", *named, "-o", f"{folder}/out.npy"], check=True)
        return np.load(f"{folder}/out.npy")


def as_gray(rgb: Array) -> Array:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def pillow_resize(array: Array, size: tuple[int, int], resampling: Image.Resampling) -> Array:
    """Pillow 13 sometimes swaps the two passes. Resizing one axis at a time gives the order of Pillow 12."""
    image = Image.fromarray(array)
    if int(Image.__version__.split(".")[0]) >= 13:
        tall = image.height > 100 * image.width and size[1] < image.height
        image = image.resize((image.width, size[1]) if tall else (size[0], image.height), resampling)
    return np.asarray(image.resize(size, resampling))


def for_opencv(matrix: Array) -> Array:
    """OpenCV has pixel centres at whole numbers."""
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return np.linalg.inv(shift) @ matrix @ shift


class OnNoise(unittest.TestCase):
    def images(self) -> Iterator[Array]:
        generator = np.random.default_rng(1)
        yield generator.integers(0, 256, (149, 211, 3), np.uint8)
        # Few levels make many ties.
        yield generator.integers(0, 4, (96, 128, 3), np.uint8) * 60

    def grays(self) -> Iterator[Array]:
        return map(as_gray, self.images())

    def near(self, ours: Array, theirs: Array, tolerance: float = 0, note: object = None) -> None:
        self.assertEqual(ours.shape, np.shape(theirs), note)
        self.assertLessEqual(np.abs(ours.astype(float) - np.asarray(theirs, float)).max(), tolerance, note)

    def test_resize_equals_pillow(self) -> None:
        filters = {"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}
        for image in self.images():
            tall = np.ascontiguousarray(image.reshape(-1, 3)[:2700].reshape(900, 3, 3))
            for name, theirs in filters.items():
                for source, size in [
                    (image, (50, 37)),
                    (image, (640, 91)),
                    (as_gray(image), (7, 600)),
                    (tall, (5, 70)),
                ]:
                    expected = pillow_resize(source, size, Image.Resampling[theirs])
                    self.near(run(f"resize({size[0]}, {size[1]}, filter={name})", source), expected, 0, (name, size))
                floats = as_gray(image).astype(np.float32)
                expected = Image.fromarray(floats).resize((77, 300), Image.Resampling[theirs])
                self.near(run(f"resize(77, 300, filter={name})", floats), expected, 255e-5)

    def test_center_crop_after_resize_equals_the_steps_of_torchvision(self) -> None:
        mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
        for image in self.images():
            height, width = (int(256 * side / min(image.shape[:2])) for side in image.shape[:2])
            resized = pillow_resize(image, (width, height), Image.Resampling.BILINEAR)
            top, left = round((height - 224) / 2), round((width - 224) / 2)
            kept = resized[top : top + 224, left : left + 224].astype(np.float32)
            expected = (kept / np.float32(255) - np.array(mean, np.float32)) / np.array(std, np.float32)
            pipeline = f"resize(shorter=256) | center_crop(224, 224) | normalize({mean}, {std}) | layout(planar)"
            self.near(run(pipeline, image), expected)

    def test_resize_is_near_opencv(self) -> None:
        for image in self.images():
            for size in [(41, 33), (64, 48)]:
                area = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
                self.near(run(f"resize({size[0]}, {size[1]}, filter=area)", image), area, 1)
            linear = cv2.resize(image, (77, 333), interpolation=cv2.INTER_LINEAR)
            self.near(run("resize(77, 333, antialias=false)", image), linear, 2)

    def test_warp_affine_and_rotate_are_near_opencv_scipy_and_pillow(self) -> None:
        matrix = np.array([[1.1, 0.2, -3], [-0.1, 0.9, 4.5], [0, 0, 1]])
        for image in self.images():
            size = image.shape[1::-1]
            self.near(
                run(f"warp_affine({matrix.tolist()})", image), cv2.warpAffine(image, for_opencv(matrix)[:2], size), 1
            )
            exact = ndimage.rotate(image.astype(float), 10, reshape=False, order=1, mode="grid-constant")
            self.near(run("rotate(10)", image), exact, 0.57)
            self.assertEqual(
                run("rotate(33, expand=true)", image).shape[1::-1], Image.fromarray(image).rotate(33, expand=True).size
            )
            self.near(run("rotate(90, expand=true)", image), cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE))

    def test_warp_perspective_is_near_opencv(self) -> None:
        source, target = [[5, 3], [115, 9], [100, 90], [2, 80]], [[0, 0], [90, 0], [90, 70], [0, 70]]
        matrix = cv2.getPerspectiveTransform(np.array(source, np.float32) - 0.5, np.array(target, np.float32) - 0.5)
        for image in self.images():
            ours = run(f"warp_perspective(source={source}, target={target}, width=90, height=70)", image)
            self.near(ours, cv2.warpPerspective(image, matrix, (90, 70)), 1)

    def test_remap_is_near_scipy_and_opencv(self) -> None:
        places = np.random.default_rng(2).uniform(-9, 140, (50, 70, 2)).astype(np.float32)
        for gray in self.grays():
            wide = gray.astype(np.uint16) * 257
            centred = places.astype(float).transpose(2, 0, 1)[::-1] - 0.5
            exact = ndimage.map_coordinates(wide.astype(float), centred, order=1, mode="grid-wrap")
            self.near(run("remap(map, border=wrap)", wide, map=places), exact, 0.6)
            self.near(
                run("remap(map)", gray, map=places),
                cv2.remap(gray, places[..., 0] - 0.5, places[..., 1] - 0.5, cv2.INTER_LINEAR),
                1,
            )

    def test_untile_is_near_numpy(self) -> None:
        for gray in self.grays():
            expected = run("tile_mean(20)", gray).astype(float)
            for axis, side in enumerate(gray.shape):
                starts = np.arange(0, side, 20)
                centres = (starts + np.minimum(starts + 20, side)) / 2
                weights = np.array([np.interp(np.arange(side) + 0.5, centres, row) for row in np.eye(len(starts))])
                expected = weights.T @ expected if axis == 0 else expected @ weights
            self.near(run("tile_mean(20) | untile(20, like=input)", gray), expected, 0.501)

    def test_moves_equal_opencv(self) -> None:
        for image in self.images():
            self.near(run("flip(x) | transpose", image), cv2.transpose(cv2.flip(image, 1)))
            self.near(
                run("pad(1, 2, 3, 4, border=symmetric)", image),
                cv2.copyMakeBorder(image, 2, 4, 1, 3, cv2.BORDER_REFLECT),
            )

    def test_roll_equals_numpy(self) -> None:
        for image in self.images():
            height, width = image.shape[:2]
            for x, y in ((0, 0), (5, 0), (0, -1), (-37, 11), (width // 2, height // 2), (3 * width + 1, 1 - 2**31)):
                self.near(run(f"roll({x}, {y})", image), np.roll(image, (y, x), (0, 1)))

    def test_median_equals_opencv_and_scipy(self) -> None:
        for image in self.images():
            for size in (3, 5, 9, 31, 101):
                self.near(run(f"median({size})", image), cv2.medianBlur(image, size), 0, size)
            floats = (image[:90, :120, 0] / np.float32(7) - image[:90, :120, 1]).astype(np.float32)
            self.near(run("median([21, 15], border=symmetric)", floats), ndimage.median_filter(floats, (15, 21)))

    def test_bilateral_is_near_opencv(self) -> None:
        for image in self.images():
            for source in (image, as_gray(image)):
                self.near(
                    run("bilateral(2, 30, size=9, border=reflect101)", source), cv2.bilateralFilter(source, 9, 30, 2), 1
                )

    def test_canny_equals_opencv(self) -> None:
        for gray in self.grays():
            for low, high in [(50, 150), (240, 480), (300.5, 20), (0, 700)]:
                self.near(
                    run(f"canny({low}, {high})", gray), cv2.Canny(gray, low, high, L2gradient=True), 0, (low, high)
                )

    def test_equalize_equals_opencv(self) -> None:
        for gray in self.grays():
            self.near(run("equalize", gray), cv2.equalizeHist(gray))

    def test_otsu_equals_opencv(self) -> None:
        for gray in self.grays():
            for source, white in [(gray, 255), (gray.astype(np.uint16) ** 2, 65535)]:
                self.near(run("otsu", source), cv2.threshold(source, 0, white, cv2.THRESH_OTSU)[1])

    def test_clahe_is_near_opencv(self) -> None:
        for gray in self.grays():
            for clip, tiles in [(2, 8), (40, 3), (0, 4), (0.01, 16)]:
                self.near(
                    run(f"clahe({clip}, {tiles})", gray),
                    cv2.createCLAHE(clip, (tiles, tiles)).apply(gray),
                    1,
                    (clip, tiles),
                )
            wide = gray.astype(np.uint16) * 257
            self.near(run("clahe(40, 2)", wide), cv2.createCLAHE(40, (2, 2)).apply(wide), 1)

    def test_histogram_equals_numpy(self) -> None:
        for image in self.images():
            self.near(
                run("histogram", image), np.stack([np.bincount(image[..., c].flat, minlength=256) for c in range(3)], 1)
            )
            self.near(run("channel(0) | histogram(10)", image), np.histogram(image[..., 0], 10, (0, 255))[0])

    def test_statistics_equal_numpy(self) -> None:
        for image in self.images():
            for source in (image, (image / 7 + 1e4).astype(np.float32)):
                wide = source.astype(float).reshape(-1, 3)
                self.near(run("statistics", source), [wide.min(0), wide.max(0), wide.mean(0), wide.std(0)], 1e-8)

    def test_camera_frames_are_near_opencv(self) -> None:
        for image in self.images():
            # OpenCV takes the chroma of one pixel in four, where pixlane averages.
            blocks = image[:60, :80].repeat(2, 0).repeat(2, 1)
            theirs = cv2.cvtColor(cv2.cvtColor(blocks, cv2.COLOR_RGB2YUV_I420), cv2.COLOR_YUV2RGB_I420)
            self.near(run("color(i420) | color(rgb)", blocks), theirs, 4)

    def test_demosaic_equals_opencv_inside_the_edge(self) -> None:
        for gray in self.grays():
            for pattern in ("rggb", "bggr", "grbg", "gbrg"):
                theirs = cv2.cvtColor(gray, getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB"))
                self.near(run(f"demosaic({pattern})", gray)[1:-1, 1:-1], theirs[1:-1, 1:-1], 0, pattern)

    def test_convert_to_halves_equals_numpy(self) -> None:
        for image in self.images():
            self.near(run("convert(f16) | convert(f32)", image), (image / 255).astype(np.float16))

    def test_points_and_stencils_are_near_opencv(self) -> None:
        for image in self.images():
            gray = as_gray(image)
            self.near(run("gray", image), gray)
            self.near(run("threshold(100)", gray), cv2.threshold(gray, 100, 255, cv2.THRESH_BINARY)[1])
            self.near(run("color(ycbcr)", image)[..., [0, 2, 1]], cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), 1)
            self.near(run("gaussian(1.5, 9)", image), cv2.GaussianBlur(image, (9, 9), 1.5, borderType=EDGE), 2)
            self.near(run("box(7)", image), cv2.blur(image, (7, 7), borderType=EDGE), 1)
            self.near(run("sobel(x)", gray), cv2.Sobel(gray, cv2.CV_16S, 1, 0, borderType=EDGE))
            self.near(run("laplacian", gray), cv2.Laplacian(gray, cv2.CV_16S, borderType=EDGE))
            self.near(run("open(5)", image), cv2.morphologyEx(image, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)))


@unittest.skipUnless((IMAGES / "photos").is_dir(), f"there are no photographs in {IMAGES}")
class OnPhotographs(OnNoise):
    def images(self) -> Iterator[Array]:
        for name in ("astronaut.png", "chelsea.png", "page.png"):
            yield np.asarray(Image.open(IMAGES / "photos" / name).convert("RGB"))


CASES = IMAGES.parent / "cases" / "known-answers.json"


@unittest.skipUnless(CASES.is_file(), f"there is no {CASES}")
class SharedCases(unittest.TestCase):
    @staticmethod
    def array(image: list[Any] | dict[str, Any], sample_type: str) -> Array:
        if isinstance(image, dict):
            row = np.arange(image["size"][0]) % image["x_modulo"] if "x_modulo" in image else image["every"]
            image = np.broadcast_to(row, image["size"][::-1])
        return np.array(image, float).astype({"u8": "u1", "u16": "u2", "i16": "i2", "f32": "f4"}[sample_type])

    def test_each_gives_its_answer(self) -> None:
        for case in json.loads(CASES.read_text())["cases"]:
            expected = self.array(case["output"], case.get("output_type", case["type"]))
            found = run(case["pipeline"], self.array(case["input"], case["type"]))
            np.testing.assert_array_equal(found, expected, case["name"], strict=True)


if __name__ == "__main__":
    run_tests()
