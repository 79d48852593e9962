"""Times OpenCV, Pillow and pixlane's CPU backend on medians, geometry and reductions, with as many threads each.

Each case runs on noise, and those whose time depends on the picture on a photograph too, repeated to 7680x4320.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from opencv_peer import FRAME, median_ms, noise, time_rotated
from opencv_stages import EDGE, TILT, Array, Peer
from PIL import Image

SIZE = FRAME[::-1]
QUARTER = (SIZE[0] // 4, SIZE[1] // 4)
TURN = cv2.getRotationMatrix2D((SIZE[0] / 2 - 0.5, SIZE[1] / 2 - 0.5), 10, 1)
PHOTOGRAPH = Path(os.environ.get("PIXLANE_TEST_IMAGES", "../shared/images")) / "photos" / "sunset.jpg"


@dataclass(frozen=True)
class Case:
    pipeline: str
    peer: Peer
    format: str = "gray8"
    target: float = 1.2
    on_photograph: bool = False


def median(size: int) -> Peer:
    return lambda a, b: cv2.medianBlur(a, size, b)


CASES = [
    *(
        Case(f"median({n})", median(n), target=x, on_photograph=n > 7)
        for n, x in [(3, 1.5), (5, 1.5), (7, 10), (15, 3), (31, 3)]
    ),
    Case(
        "resize(scale=0.25, filter=area)", lambda a, b: cv2.resize(a, QUARTER, b, interpolation=cv2.INTER_AREA), "rgb8"
    ),
    Case(
        "resize(2000, 1111, filter=area)",
        lambda a, b: cv2.resize(a, (2000, 1111), b, interpolation=cv2.INTER_AREA),
        "rgb8",
    ),
    Case("rotate(10)", lambda a, b: cv2.warpAffine(a, TURN, SIZE, b)),
    Case("rotate(10)", lambda a, b: cv2.warpAffine(a, TURN, SIZE, b), "rgb8"),
    Case(f"warp_perspective({TILT})", lambda a, b: cv2.warpPerspective(a, np.array(TILT), SIZE, b), "rgb8"),
    Case("bilateral(2, 30, size=9)", lambda a, b: cv2.bilateralFilter(a, 9, 30, 2, b, EDGE)),
    Case("bilateral(2, 30, size=9)", lambda a, b: cv2.bilateralFilter(a, 9, 30, 2, b, EDGE), "rgb8"),
    Case("canny(50, 150)", lambda a, b: cv2.Canny(a, 50, 150, b, L2gradient=True), on_photograph=True),
    Case("equalize", cv2.equalizeHist, on_photograph=True),
    Case("clahe", cv2.createCLAHE(2).apply, on_photograph=True),
]
PILLOW_CASES = [
    (QUARTER, "linear", Image.Resampling.BILINEAR),
    (QUARTER, "cubic", Image.Resampling.BICUBIC),
    ((5000, 2813), "lanczos", Image.Resampling.LANCZOS),
]


def time_pixlane(program: str, pipeline: str, source: Array, threads: int) -> float:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, source)
        command = [program, "bench", pipeline, file.name, "--json", "--backend=cpu", f"--threads={threads}"]
        return float(json.loads(subprocess.check_output(command))["median_ms"])


def report(name: str, ours: float, theirs: float, target: float) -> None:
    verdict = "meets " if theirs / ours >= target else "MISSES"
    print(f"{ours:8.2f} {theirs:8.2f} {theirs / ours:7.2f}x  {verdict} {target:.3g}x  {name}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixlane", default="build/bin/pixlane", help="the program to time")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", default="", help="the cases whose pipeline holds this text")
    arguments = parser.parse_args()
    cv2.setNumThreads(arguments.threads)
    ours = partial(time_pixlane, arguments.pixlane, threads=arguments.threads)
    pictures = {name: noise(FRAME, name) for name in ("gray8", "rgb8")}
    if PHOTOGRAPH.is_file():
        photograph = np.asarray(Image.open(PHOTOGRAPH).convert("L"))
        pictures["photograph"] = np.pad(photograph, [(0, side) for side in FRAME], "wrap")[
            : FRAME[0], : FRAME[1]
        ].copy()
    else:
        print(f"The photograph is skipped: there is no {PHOTOGRAPH}")
    print(f"OpenCV {cv2.__version__}, {arguments.threads} threads; median milliseconds\n pixlane     peer speed-up")
    for case in (case for case in CASES if arguments.only in case.pipeline):
        for name in pictures.keys() & {case.format, "photograph" if case.on_photograph else ""}:
            theirs = time_rotated(case.peer, pictures[name])
            report(f"{case.pipeline[:40]}, {name}", ours(case.pipeline, pictures[name]), theirs, case.target)
    for size, name, resampling in PILLOW_CASES if arguments.only in "resize" else []:
        pipeline = f"resize({size[0]}, {size[1]}, filter={name})"
        theirs = median_ms(partial(Image.fromarray(pictures["rgb8"]).resize, size, resampling))
        report(f"{pipeline}, rgb8, beside Pillow on one thread", ours(pipeline, pictures["rgb8"], threads=1), theirs, 4)
    if arguments.only in "median":
        # Here the peer is pixlane's own u8 median, and the target the least share of its speed.
        base = {size: ours(f"median({size})", pictures["gray8"]) for size in (15, 31)}
        wide = (noise(FRAME, "gray32f") * 65535).astype(np.uint16)
        for name, source in {"gray16": wide, "gray32f": noise(FRAME, "gray32f")}.items():
            report(f"median(15), {name}, beside gray8", ours("median(15)", source), base[15], 1 / 6)
        for side in (63, 255):
            report(f"median({side}), beside median(31)", ours(f"median({side})", pictures["gray8"]), base[31], 1 / 4)


if __name__ == "__main__":
    main()
