"""Times calls from Python: what a small one costs, and large ones beside the same from C++."""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable
from itertools import cycle

import numpy as np
from timing import seconds_of

import pixlane as px

PIPELINES = ("invert", "gray | tile_median(32)", "gaussian(1, 5)")
MOST_SMALL_MICROSECONDS = 30
MOST_LARGE_RATIO = 1.05
ROUNDS = 5


def median_seconds(call: Callable[[], object], count: int) -> float:
    times = [seconds_of(call) for _ in range(count)]
    return statistics.median(times[count // 4 :])


def time_small(text: str, shape: tuple[int, ...]) -> None:
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    microseconds = 1e6 * median_seconds(lambda: px.run(text, image), 4000)
    verdict = "met" if microseconds < MOST_SMALL_MICROSECONDS else "MISSED"
    print(f"{text:24} {shape!s:16} {microseconds:8.1f} us; under {MOST_SMALL_MICROSECONDS}: {verdict}")


def time_large(text: str, command: str) -> None:
    """Both sides write to buffers that they have used before, and rotate them so that no cache holds one."""
    images = [np.random.default_rng(seed).integers(0, 256, (4320, 7680, 3), np.uint8) for seed in range(6)]
    pairs = cycle([(image, px.run(text, image, backend="cpu")) for image in images])

    def call() -> None:
        image, out = next(pairs)
        px.run(text, image, out=out, backend="cpu")

    bench = [command, "bench", text, "--size", "7680x4320", "--format", "rgb8", "--backend", "cpu", "--json"]
    rounds = [
        (1e3 * median_seconds(call, 24), json.loads(subprocess.check_output(bench))["median_ms"]) for _ in range(ROUNDS)
    ]
    python, native = (statistics.median(side) for side in zip(*rounds, strict=True))
    verdict = "met" if python <= MOST_LARGE_RATIO * native else "MISSED"
    print(f"{text:24} 8K RGB {python:8.2f} ms, C++ {native:.2f} ms, ratio {python / native:.3f}; {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixlane", default="pixlane", help="the command line program")
    command = parser.parse_args().pixlane
    for text in PIPELINES:
        time_small(text, (64, 64))
        time_small(text, (64, 64, 3))
    for text in PIPELINES:
        time_large(text, command)


if __name__ == "__main__":
    main()
