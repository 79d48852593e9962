"""Times the stages for objects beside OpenCV, SciPy and scikit-image and, with --gpu, on the GPU beside CuPy. It then
times hard masks and smaller images against the blobs. Each side has a process of its own."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # NumPy's or CuPy's.
Job = Callable[[], object]

NUCLEI = """
  cells = gaussian(1) | tophat(51) | otsu | fill_holes | remove_small(20)
  depth = cells | distance
  seeds = depth | gaussian(1) | peaks(5) | label
  nuclei = depth | linear(-1) | watershed(seeds, mask=cells)
  table = nuclei | regions(intensity=input)
  picture = stretch(type=u8) | overlay(nuclei)
  output(table, picture)
"""
PIPELINES = {
    "regions": "label | regions",
    "intensity": "label | regions(intensity=input)",
    "watershed": "watershed(seeds, mask=mask)",
    "nuclei": NUCLEI,
}
HARD_MASKS = ("noise", "spiral", "empty", "full")


@dataclass(frozen=True)
class Case:
    job: str  # A stage, or a key of PIPELINES.
    content: str = "blobs"
    size: tuple[int, int] = (4320, 7680)
    # For each side: the most that it may take, in milliseconds or in units of another side's time.
    limits: dict[str, tuple[float, str]] = field(default_factory=dict)
    peers: tuple[str, ...] = ()


HEADLINES = [
    Case("label", limits={"cuda": (0.5, "ms"), "cpu": (1 / 2, "opencv")}, peers=("opencv", "cupy")),
    Case("regions", limits={"cuda": (0.9, "ms"), "cpu": (1 / 3, "opencv")}, peers=("opencv",)),
    Case("distance", limits={"cuda": (1.2, "ms"), "cpu": (1 / 4, "opencv")}, peers=("opencv", "cupy")),
    Case("watershed", limits={"cuda": (1 / 200, "skimage"), "cpu": (1 / 10, "skimage")}, peers=("skimage",)),
    Case("nuclei", "nuclei", (2048, 2048), {"cuda": (1 / 150, "skimage"), "cpu": (1 / 15, "skimage")}, ("skimage",)),
    *map(Case, ("intensity", "fill_holes", "remove_small(20)", "clear_border")),
]
CASES = [
    case
    for headline in HEADLINES
    for case in (
        headline,
        *(Case(headline.job, content) for content in HARD_MASKS if headline.content == "blobs"),
        Case(headline.job, headline.content, (round(headline.size[0] / 10**0.5), round(headline.size[1] / 10**0.5))),
    )
]


def drawn(content: str, size: tuple[int, int]) -> Array:
    px, random = import_module("pixlane"), np.random.default_rng(1)
    if content == "nuclei":
        y, x = np.ogrid[-20:21, -20:21]
        field = np.zeros((size[0] + 40, size[1] + 40), np.float32)
        for row, column in random.integers(size, size=(size[0] * size[1] // 2000, 2)):
            own = field[row : row + 41, column : column + 41]
            np.maximum(own, (np.hypot(x, y) < random.uniform(8, 14)) * random.uniform(2000, 3000), out=own)
        return (px.run("gaussian(1.5)", field)[20:-20, 20:-20] + random.normal(800, 60, size)).astype(np.uint16)
    if content == "blobs":
        smooth = px.run("gaussian(5.25)", random.random(size, np.float32), backend="cpu")
        return (smooth > np.quantile(smooth[::8, ::8], 0.7)) * np.uint8(255)
    if content == "spiral":
        y, x = np.ogrid[: size[0], : size[1]]
        ring = np.minimum(np.minimum(x, size[1] - 1 - x), np.minimum(y, size[0] - 1 - y))
        return ((ring % 2 == 0) != ((x == ring) & (y == ring + 1))) * np.uint8(255)
    return (random.random(size, np.float32) < {"noise": 0.5, "empty": 0, "full": 1}[content]) * np.uint8(255)


def inputs_of(case: Case, folder: Path) -> dict[str, Array]:
    path = folder / f"{case.content}-{case.size[0]}-{case.job == 'watershed'}.npz"
    if not path.exists():
        images = {"input": drawn(case.content, case.size)}
        if case.job == "watershed":
            text = "d = distance; heights = d | linear(-1); seeds = d | gaussian(1) | peaks(5) | label"
            made = import_module("pixlane").run(f"{text}; output(heights, seeds)", images["input"], backend="cpu")
            images = {"input": made["heights"], "seeds": made["seeds"], "mask": images["input"]}
        np.savez(path, **images)
    return dict(np.load(path))


def nuclei_by_skimage(image: Array) -> object:
    ndimage, skimage = import_module("scipy.ndimage"), import_module("skimage")
    flat = ndimage.white_tophat(ndimage.gaussian_filter(image, 1), 51)
    sets = ndimage.label(ndimage.binary_fill_holes(flat > skimage.filters.threshold_otsu(flat)), np.ones((3, 3)))[0]
    cells = (np.bincount(sets.ravel())[sets] >= 20) & (sets > 0)
    depth = ndimage.distance_transform_edt(cells)
    smooth = ndimage.gaussian_filter(depth, 1)
    seeds = ndimage.label((smooth == ndimage.maximum_filter(smooth, 11)) & (smooth > 0), np.ones((3, 3)))[0]
    nuclei = skimage.segmentation.watershed(-depth, seeds, mask=cells)
    columns = "label area bbox centroid axis_major_length axis_minor_length orientation"
    columns += " intensity_mean intensity_min intensity_max"
    shown = skimage.exposure.rescale_intensity(image, tuple(np.percentile(image, [1, 99])), np.uint8)
    return skimage.measure.regionprops_table(nuclei, image, columns.split()), skimage.color.label2rgb(nuclei, shown)


def job_of(side: str, case: Case, images: dict[str, Array]) -> Job:
    if side in ("cuda", "cupy"):
        images = {name: import_module("cupy").asarray(image) for name, image in images.items()}
    image = images.pop("input")
    if side == "opencv":
        cv2 = import_module("cv2")
        if case.job == "distance":
            out = np.empty(image.shape, np.float32)
            return partial(cv2.distanceTransform, image, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, out)
        function = cv2.connectedComponents if case.job == "label" else cv2.connectedComponentsWithStats
        return partial(function, image, np.empty(image.shape, np.int32))
    if side == "cupy":
        ndimage = import_module("cupyx.scipy.ndimage")
        if case.job == "label":
            return partial(ndimage.label, image, np.ones((3, 3)))
        return partial(ndimage.distance_transform_edt, image, float64_distances=False)
    if side == "skimage":
        if case.job == "nuclei":
            return partial(nuclei_by_skimage, image)
        return partial(import_module("skimage.segmentation").watershed, image, images["seeds"], mask=images["mask"])
    pipeline = import_module("pixlane").Pipeline(PIPELINES.get(case.job, case.job))
    call = partial(pipeline, image, inputs=images, backend=side)
    first = call()
    return call if isinstance(first, dict) else partial(call, out=first)


def milliseconds(side: str, job: Job) -> float:
    """The median of whole calls from Python. Those on the GPU start from images there, and are waited for."""
    wait = import_module("cupy").cuda.Device().synchronize if side in ("cuda", "cupy") else lambda: None
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < 0.25 and len(times) < 30):
        wait()
        start = time.perf_counter()
        job()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def verdict(value: float, most: float) -> str:
    return f"{'within' if value <= most else 'MISSES'} {most:.3g}"


def report(cases: list[Case], times: dict[str, list[float | None]]) -> None:
    for index, case in enumerate(cases):
        print(f"{case.job}, {case.content}, {case.size[1]}x{case.size[0]}")
        own = {side: value for side, each in times.items() if (value := each[index]) is not None}
        if case in HEADLINES:
            headline, usual = case, own
        for side, value in own.items():
            remark = ""
            if side in case.limits:
                most, unit = case.limits[side]
                remark = f"{verdict(value, most * own.get(unit, 1))} ms"
            elif case.content != headline.content:
                remark = f"{value / usual[side]:.2f} of the blobs' time, {verdict(value / usual[side], 4)}"
            elif case.size != headline.size:
                remark = f"ten times the pixels take {usual[side] / value:.1f}, {verdict(usual[side] / value, 12)}"
            print(f"  {side:8}{value:10.3f} ms  {remark}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="needs CuPy")
    parser.add_argument("--only", default="", help="the jobs whose name holds this text")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    cases = [case for case in CASES if arguments.only in case.job]
    if arguments.side:
        side, folder = arguments.side
        found = [
            milliseconds(side, job_of(side, case, inputs_of(case, Path(folder))))
            if side in ("cpu", "cuda", *case.peers)
            else None
            for case in cases
        ]
        print(json.dumps(found))
        return
    with tempfile.TemporaryDirectory() as folder:
        sides = ["cpu", "opencv", "skimage", *(["cuda", "cupy"] if arguments.gpu else [])]
        command = [sys.executable, *sys.argv, "--side"]
        report(cases, {side: json.loads(subprocess.check_output([*command, side, folder])) for side in sides})


if __name__ == "__main__":
    main()
