"""Plots time against window size on the GPU, for pixlane and for CuPy, on a gray u8 image of 8K.

`--measure` needs the GPU and CuPy, and writes the times. `--draw` needs matplotlib, and reads them.
"""

import argparse
import csv
import importlib
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from timing import rows_of_map

WIDTH, HEIGHT = 7680, 4320
SIDES = (3, 5, 7, 9, 11, 13, 15, 21, 31, 33, 35, 45, 63, 91, 127, 181, 255)
# CuPy compiles a kernel or two for each.
PEER_SIDES = (3, 9, 31, 255)
# After a case this slow, the peer's larger windows are left out.
SLOWEST_PEER_US = 50_000
STYLES = {
    "pixlane": {"color": "#0072b2", "marker": "o"},
    "pixlane without NVRTC": {"color": "#56b4e9", "linestyle": "--"},
    "CuPy": {"color": "#d55e00", "marker": "s"},
    "floor": {"color": "#777777", "linestyle": ":"},
}


class Stage(NamedTuple):
    title: str
    pipeline: Callable[[int], str]
    peer: str  # A function of cupyx.scipy.ndimage.
    peer_arguments: Callable[[Any, int], dict[str, Any]]  # From CuPy and the side.
    largest_peer_side: int = 255


class Time(NamedTuple):
    stage: str
    series: str
    side: int
    us: float


def disk(side: int) -> list[list[bool]]:
    offsets = range(-(side // 2), side // 2 + 1)
    return [[x * x + y * y <= (side // 2) ** 2 for x in offsets] for y in offsets]


STAGES = (
    Stage(
        "gaussian",
        lambda n: f"gaussian({n / 6}, {n})",
        "gaussian_filter",
        lambda _, n: {"sigma": n / 6, "truncate": 6 * (n // 2) / n},
    ),
    Stage(
        "correlate",
        lambda n: f"correlate(random({n}))",
        "correlate",
        lambda cupy, n: {"weights": cupy.full((n, n), 1 / n**2, "f4")},
        31,
    ),
    Stage("box", lambda n: f"box({n})", "uniform_filter", lambda _, n: {"size": n}),
    Stage("dilate, rect", lambda n: f"dilate({n})", "maximum_filter", lambda _, n: {"size": n}),
    Stage(
        "dilate, disk",
        lambda n: f"dilate({n}, disk)",
        "maximum_filter",
        lambda cupy, n: {"footprint": cupy.array(disk(n))},
        31,
    ),
    Stage("median", lambda n: f"median({n})", "median_filter", lambda _, n: {"size": n}, 9),
)


def time_pixlane(program: str) -> list[Time]:
    cases = [(stage, side) for stage in STAGES for side in SIDES]
    rows = rows_of_map(program, (f"gray8 {WIDTH}x{HEIGHT} {stage.pipeline(n)}" for stage, n in cases), quiet=False)
    columns = {"pixlane": "us", "pixlane without NVRTC": "without_nvrtc_us", "floor": "floor_us"}
    return [
        Time(stage.title, series, side, float(row[column]))
        for (stage, side), row in zip(cases, rows, strict=True)
        for series, column in columns.items()
    ]


def time_cupy() -> list[Time]:
    # They are too large to install for the linters' sake.
    cupy: Any = importlib.import_module("cupy")
    ndimage: Any = importlib.import_module("cupyx.scipy.ndimage")
    image = cupy.frombuffer(random.randbytes(WIDTH * HEIGHT), "u1").reshape(HEIGHT, WIDTH)
    output = cupy.empty_like(image)

    def compiled(case: tuple[Stage, int]) -> Callable[[], object]:
        stage, side = case
        function, arguments = getattr(ndimage, stage.peer), stage.peer_arguments(cupy, side)
        function(image[:2], mode="nearest", **arguments)
        return lambda: function(image, output=output, mode="nearest", **arguments)

    def microseconds(call: Callable[[], object]) -> float:
        begin, end = cupy.cuda.Event(), cupy.cuda.Event()
        begin.record()
        call()
        end.record()
        end.synchronize()
        return float(1e3 * cupy.cuda.get_elapsed_time(begin, end))

    cases = [(stage, side) for stage in STAGES for side in PEER_SIDES if side <= stage.largest_peer_side]
    with ThreadPoolExecutor() as threads:
        calls = list(threads.map(compiled, cases))
    times: list[Time] = []
    for (stage, side), call in zip(cases, calls, strict=True):
        if times and times[-1].stage == stage.title and times[-1].us > SLOWEST_PEER_US:
            continue
        us = microseconds(call)
        if us < SLOWEST_PEER_US:
            us = min(microseconds(call) for _ in range(3))
        times.append(Time(stage.title, "CuPy", side, round(us, 1)))
    return times


def draw(times: list[Time], path: Path) -> None:
    pyplot: Any = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pixlane", "font.size": 9})
    figure, grid = pyplot.subplots(2, 3, figsize=(9, 5.8), sharex=True, sharey=True, layout="constrained")
    ticks = (3, 7, 15, 31, 63, 127, 255)
    for axes, stage in zip(grid.flat, STAGES, strict=True):
        for series, style in STYLES.items():
            own = [time for time in times if (time.stage, time.series) == (stage.title, series)]
            axes.loglog([time.side for time in own], [time.us for time in own], label=series, markersize=3, **style)
        axes.set_title(stage.title)
        axes.set_xticks(ticks, [str(tick) for tick in ticks])
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        axes.grid(color="#e4e4e4")
    figure.supxlabel("Side of the window, in pixels")
    figure.supylabel(f"µs for {WIDTH}×{HEIGHT} gray u8")  # noqa: RUF001
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(STYLES), frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="a CSV file")
    parser.add_argument("--measure", metavar="PROGRAM", help="the path of pixlane-bench-map")
    parser.add_argument("--draw", type=Path, metavar="PICTURE", help="an SVG or PNG file to write")
    options = parser.parse_args()
    if options.measure:
        with options.times.open("w", newline="", buffering=1) as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerows([Time._fields, *time_pixlane(options.measure)])
            table.writerows(time_cupy())
    if options.draw:
        with options.times.open(newline="") as file:
            rows = list(csv.DictReader(file))
        draw([Time(row["stage"], row["series"], int(row["side"]), float(row["us"])) for row in rows], options.draw)


if __name__ == "__main__":
    main()
