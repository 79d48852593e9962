"""Each stage that OpenCV has too, over its range of windows, and the call that does the same there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Peer = Callable[[Array, Array | None], Array]
"""Takes the input and an earlier result to write into, if it has had one."""

EDGE = cv2.BORDER_REPLICATE
TYPES = {"8": np.uint8, "16": np.uint16, "16s": np.int16, "32f": np.float32}
CHANNELS = {"gray": 1, "graya": 2, "rgb": 3, "rgba": 4, "hsv": 3, "ycbcr": 3}
FORMATS = {model + bits: (count, kind) for bits, kind in TYPES.items() for model, count in CHANNELS.items()}
USUAL = ("gray8", "graya8", "rgb8", "rgba8", "gray16", "rgb16", "gray32f", "rgb32f")
FEW = ("gray8", "rgb8", "gray16", "gray32f")
COLOURS = ("rgb8", "rgb16", "rgb32f")
TILT = [[1, 0.1, 0], [0, 1, 0], [0.00001, 0.00002, 1]]
FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}


@dataclass(frozen=True)
class Stage:
    pipeline: str
    peer: Peer
    formats: tuple[str, ...] = USUAL


def color(to: str, code: int, formats: tuple[str, ...] = COLOURS) -> Stage:
    return Stage(f"color({to})", lambda a, b: cv2.cvtColor(a, code, b), formats)


def gaussian(side: int, formats: tuple[str, ...]) -> Stage:
    sigma = side / 5
    return Stage(
        f"gaussian({sigma:g}, {side})",
        lambda a, b: cv2.GaussianBlur(a, (side, side), sigma, b, borderType=EDGE),
        formats,
    )


def box(side: int) -> Stage:
    return Stage(f"box({side})", lambda a, b: cv2.blur(a, (side, side), b, borderType=EDGE), FEW)


def correlate(side: int) -> Stage:
    weights = np.random.default_rng(side).integers(1, 100, (side, side)) / 10**5
    kernel = weights.astype(np.float32)
    return Stage(f"correlate({weights.tolist()})", lambda a, b: cv2.filter2D(a, -1, kernel, b, borderType=EDGE), FEW)


def dilate(side: int, shape: str) -> Stage:
    y, x = np.mgrid[:side, :side] - side // 2
    shapes = {"rect": np.ones((side, side)), "cross": x * y == 0, "disk": x * x + y * y <= (side // 2) ** 2}
    mask = shapes[shape].astype(np.uint8)
    return Stage(f"dilate({side}, {shape})", lambda a, b: cv2.dilate(a, mask, b, borderType=EDGE), FEW)


def median(side: int) -> Stage:
    return Stage(f"median({side})", lambda a, b: cv2.medianBlur(a, side, b), FEW)


def bilateral(side: int) -> Stage:
    return Stage(
        f"bilateral(2, 30, size={side})",
        lambda a, b: cv2.bilateralFilter(a, side, 30, 2, b, EDGE),
        ("gray8", "rgb8", "gray32f"),
    )


def resize(scale: float, name: str, formats: tuple[str, ...] = USUAL) -> Stage:
    return Stage(
        f"resize(scale={scale}, filter={name}, antialias=false, alpha=independent)",
        lambda a, b: cv2.resize(a, None, b, scale, scale, FILTERS[name]),
        formats,
    )


def rotate(name: str, formats: tuple[str, ...]) -> Stage:
    def peer(a: Array, b: Array | None) -> Array:
        height, width = a.shape[:2]
        turn = cv2.getRotationMatrix2D((width / 2 - 0.5, height / 2 - 0.5), 10, 1)
        return cv2.warpAffine(a, turn, (width, height), b, FILTERS[name])

    return Stage(f"rotate(10, filter={name}, alpha=independent)", peer, formats)


def pad(side: int, border: str, code: int) -> Stage:
    return Stage(
        f"pad({side}, {side}, {side}, {side}, border={border})",
        lambda a, b: cv2.copyMakeBorder(a, side, side, side, side, code, b),
        FEW,
    )


def tile_mean(side: int) -> Stage:
    return Stage(f"tile_mean({side})", lambda a, b: cv2.resize(a, None, b, 1 / side, 1 / side, cv2.INTER_AREA), FEW)


def morphology(stage: str, code: int, side: int, iterations: int) -> Stage:
    mask = np.ones((side, side), np.uint8)
    return Stage(
        f"{stage}({side}, iterations={iterations})",
        lambda a, b: cv2.morphologyEx(a, code, mask, b, iterations=iterations, borderType=EDGE),
        FEW,
    )


def tone_and_edges() -> Iterator[Stage]:
    clahe = cv2.createCLAHE(2, (8, 8))
    yield Stage("equalize", cv2.equalizeHist, ("gray8",))
    yield Stage("clahe(2, 8)", clahe.apply, ("gray8", "gray16"))
    yield Stage("otsu", lambda a, b: cv2.threshold(a, 0, 255, cv2.THRESH_OTSU, b)[1], ("gray8", "gray16"))
    yield Stage(
        "histogram", lambda a, _: cv2.calcHist([a], [0], None, [256], [0, 256**a.itemsize]), ("gray8", "gray16")
    )
    yield Stage("canny(200, 600)", lambda a, b: cv2.Canny(a, 200, 600, b, L2gradient=True), ("gray8",))
    yield Stage(
        "adaptive_threshold(15, 5)",
        lambda a, b: cv2.adaptiveThreshold(a, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 15, 5, b),
        ("gray8",),
    )


def stages() -> Iterator[Stage]:
    yield Stage("gray", lambda a, b: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY, b), COLOURS)
    yield color("bgr", cv2.COLOR_RGB2BGR)
    yield color("rgba", cv2.COLOR_RGB2RGBA)
    yield color("ycbcr", cv2.COLOR_RGB2YCrCb)
    yield color("hsv", cv2.COLOR_RGB2HSV_FULL, ("rgb8", "rgb32f"))
    yield Stage("color(rgb)", lambda a, b: cv2.cvtColor(a, cv2.COLOR_HSV2RGB_FULL, b), ("hsv8",))
    yield Stage("color(rgb)", lambda a, b: cv2.cvtColor(a, cv2.COLOR_YCrCb2RGB, b), ("ycbcr8",))
    yield color("i420", cv2.COLOR_RGB2YUV_I420, ("rgb8",))
    yield Stage("threshold(100)", lambda a, b: cv2.threshold(a, 100, 255, cv2.THRESH_BINARY, b)[1], FEW)
    yield Stage("linear(1.2, 5)", lambda a, b: cv2.convertScaleAbs(a, b, 1.2, 5), ("gray8", "rgb8"))
    yield Stage("demosaic(rggb)", lambda a, b: cv2.cvtColor(a, cv2.COLOR_BayerRGGB2RGB, b), ("gray8", "gray16"))
    yield from (gaussian(side, USUAL if side == 5 else FEW) for side in (3, 5, 7, 9, 13, 21, 41))
    yield from (box(side) for side in (3, 5, 31))
    yield from (correlate(side) for side in (3, 5, 9))
    yield Stage("sobel(x)", lambda a, b: cv2.Sobel(a, cv2.CV_16S, 1, 0, b, borderType=EDGE), ("gray8", "rgb8"))
    yield Stage("laplacian", lambda a, b: cv2.Laplacian(a, cv2.CV_16S, b, borderType=EDGE), ("gray8",))
    for shape, sides in {"rect": (3, 15), "cross": (3, 51), "disk": (5, 21)}.items():
        yield from (dilate(side, shape) for side in sides)
    yield from (median(side) for side in (3, 5))
    yield from (bilateral(side) for side in (5, 9))
    yield Stage("flip(x)", lambda a, b: cv2.flip(a, 1, b))
    yield Stage("transpose", cv2.transpose)
    yield from (resize(scale, name) for scale in (0.5, 1.5) for name in ("nearest", "linear"))
    yield from (resize(0.3, name, FEW) for name in FILTERS)
    yield from (resize(0.7, name, FEW) for name in ("linear", "cubic"))
    yield resize(0.5, "area", FEW)
    yield rotate("linear", USUAL)
    yield from (rotate(name, FEW) for name in ("nearest", "cubic"))
    yield Stage(
        f"warp_perspective({TILT})", lambda a, b: cv2.warpPerspective(a, np.array(TILT), a.shape[1::-1], b), FEW
    )
    yield from (pad(1000, *border) for border in [("symmetric", cv2.BORDER_REFLECT), ("wrap", cv2.BORDER_WRAP)])
    yield from (tile_mean(side) for side in (2, 3, 4, 8, 16))
    yield morphology("open", cv2.MORPH_OPEN, 9, 3)
    yield morphology("tophat", cv2.MORPH_TOPHAT, 31, 1)
    yield from tone_and_edges()
