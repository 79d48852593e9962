"""Times OpenCV and pixlane's CPU backend on the same stages, sizes and threads.

Needs NumPy and opencv-python-headless. Both sides rotate through 512 MiB of buffers, so that no cache holds them.

With --simd avx2 on a processor that has AVX-512, set OPENCV_CPU_DISABLE=AVX512-SKX and OPENCV_IPP=avx2 too.
"""

import argparse
import json
import os
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from opencv_stages import EDGE, FORMATS, Array, Peer, stages
from timing import seconds_of

FRAME = (4320, 7680)
ROTATED_BYTES = 512 << 20
RUNS = 21
SECONDS = 0.5
SHARE_OF_COPY = 0.8
TARGET = 1.2
TAPS = [0.01, -0.04, 0.2, -0.8, 0.1, 0.8, -0.2, 0.04, -0.01]
CROSS = np.array([[0, 0.2, 0], [0.2, 0.2, 0.2], [0, 0.2, 0]], np.float32)
TABLE = np.round(255 * np.linspace(0, 1, 256) ** 0.8).astype(np.uint8)


@dataclass(frozen=True)
class Case:
    pipeline: str
    peer: Callable[[Array, Array, Array], object]
    """Takes the input, the output and a spare image like the output."""
    format: str = "gray8"
    shape: tuple[int, int] = FRAME
    result: str | None = None
    target: float = TARGET


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def chain(rgb: Array, out: Array, spare: Array) -> None:
    cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY, spare)
    cv2.GaussianBlur(spare, (5, 5), 1, out, borderType=EDGE)
    cv2.dilate(out, square(3), spare, borderType=EDGE)
    cv2.threshold(spare, 128, 255, cv2.THRESH_BINARY, out)


CASES = [
    Case("gray", lambda a, b, _: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY, b), "rgb8", result="gray8"),
    Case("color(bgr)", lambda a, b, _: cv2.cvtColor(a, cv2.COLOR_RGB2BGR, b), "rgb8"),
    Case("color(ycbcr)", lambda a, b, _: cv2.cvtColor(a, cv2.COLOR_RGB2YCrCb, b), "rgb8"),
    Case("invert", lambda a, b, _: cv2.bitwise_not(a, b)),
    Case("linear(1.2, 5)", lambda a, b, _: cv2.convertScaleAbs(a, b, 1.2, 5)),
    Case("gamma(0.8)", lambda a, b, _: cv2.LUT(a, TABLE, b)),
    Case("threshold(128)", lambda a, b, _: cv2.threshold(a, 128, 255, cv2.THRESH_BINARY, b)),
    Case("gaussian(1, 5)", lambda a, b, _: cv2.GaussianBlur(a, (5, 5), 1, b, borderType=EDGE)),
    Case("gaussian(1, 5)", lambda a, b, _: cv2.GaussianBlur(a, (5, 5), 1, b, borderType=EDGE), "rgb8"),
    Case("gaussian(2.5, 15)", lambda a, b, _: cv2.GaussianBlur(a, (15, 15), 2.5, b, borderType=EDGE)),
    Case("box(5)", lambda a, b, _: cv2.blur(a, (5, 5), b, borderType=EDGE)),
    Case("box(31)", lambda a, b, _: cv2.blur(a, (31, 31), b, borderType=EDGE)),
    Case("sobel(x)", lambda a, b, _: cv2.Sobel(a, cv2.CV_16S, 1, 0, b, borderType=EDGE), result="gray16s"),
    Case("dilate(3)", lambda a, b, _: cv2.dilate(a, square(3), b, borderType=EDGE)),
    Case("dilate(15)", lambda a, b, _: cv2.dilate(a, square(15), b, borderType=EDGE)),
    Case("gray | gaussian(1, 5) | dilate(3) | threshold(128)", chain, "rgb8", result="gray8", target=2.5),
    Case("jacobi", lambda a, b, _: cv2.filter2D(a, -1, CROSS, b, borderType=EDGE), "gray32f", (4096, 4096)),
    Case(
        f"correlate({TAPS})",
        lambda a, b, _: cv2.filter2D(a, -1, np.array([TAPS], np.float32), b, borderType=EDGE),
        "gray32f",
        (1, 1 << 26),
    ),
]


def noise(shape: tuple[int, int], name: str) -> Array:
    generator = np.random.default_rng(1)
    channels, kind = FORMATS[name]
    samples = (*shape, channels) if channels > 1 else shape
    if kind is np.float32:
        return generator.random(samples, np.float32)
    # Over the whole range, as `pixlane bench` has it. Counts and lookups slow down with the number of levels.
    return generator.integers(0, 1 << 16, samples, np.uint16).astype(kind)


def median_ms(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS:
        times.append(seconds_of(work))
    return 1e3 * statistics.median(times[1:])


def time_rotated(peer: Peer, source: Array) -> float:
    result = peer(source, None)
    buffers = [(source.copy(), result.copy()) for _ in range(-(-ROTATED_BYTES // (source.nbytes + result.nbytes)))]

    def next_run() -> None:
        buffers.append(buffers.pop(0))
        peer(*buffers[-1])

    return median_ms(next_run)


def time_opencv(case: Case) -> float:
    source, result = noise(case.shape, case.format), noise(case.shape, case.result or case.format)
    copies = -(-ROTATED_BYTES // (source.nbytes + result.nbytes))
    buffers = [(source.copy(), result.copy(), result.copy()) for _ in range(copies)]
    times = [seconds_of(partial(case.peer, *buffers[run % copies])) for run in range(RUNS + 1)]
    return 1e3 * statistics.median(times[1:])


def time_pixlane(pipeline: str, name: str, shape: tuple[int, int], arguments: argparse.Namespace) -> dict[str, float]:
    options = ["--backend=cpu", f"--threads={arguments.threads}", f"--size={shape[1]}x{shape[0]}", f"--format={name}"]
    options += [f"--simd={arguments.simd}"] if arguments.simd else []
    result: dict[str, float] = json.loads(
        subprocess.check_output([arguments.pixlane, "bench", pipeline, "--json", *options])
    )
    return result


def report(pipeline: str, name: str, ours: dict[str, float], theirs: float, target: float = TARGET) -> None:
    speed_up, share = theirs / ours["median_ms"], ours["share_of_copy"]
    # A lone stage cannot be much faster than a copy.
    met = speed_up >= target or (share >= SHARE_OF_COPY and target == TARGET)
    figures = f"{ours['median_ms']:8.2f} {theirs:8.2f} {speed_up:7.2f}x {share:8.0%}"
    print(f"{figures}  {'meets ' if met else 'MISSES'} {target}x  {pipeline[:52]}, {name}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pixlane", default="build/bin/pixlane", help="the program to time")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--simd", help="pixlane's instruction set; by default the best")
    parser.add_argument("--sweep", action="store_true", help="every stage that both have, in many sizes and formats")
    parser.add_argument("--only", default="", help="the cases whose pipeline holds this text")
    arguments = parser.parse_args()
    cv2.setNumThreads(arguments.threads)
    print(f"OpenCV {cv2.__version__}, {arguments.threads} threads; median milliseconds")
    print(f"{'pixlane':>8} {'OpenCV':>8} {'speed-up':>8} {'of copy':>8}")
    if arguments.sweep:
        for stage in (stage for stage in stages() if arguments.only in stage.pipeline):
            for name in stage.formats:
                ours = time_pixlane(stage.pipeline, name, FRAME, arguments)
                report(stage.pipeline, name, ours, time_rotated(stage.peer, noise(FRAME, name)))
        return
    for case in (case for case in CASES if arguments.only in case.pipeline):
        ours = time_pixlane(case.pipeline, case.format, case.shape, arguments)
        report(case.pipeline, case.format, ours, time_opencv(case), case.target)


if __name__ == "__main__":
    main()
