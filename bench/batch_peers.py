"""Times `pixlane run` on a folder of photographs, beside libvips and a Pillow process pool, and on one small file."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

WIDTH = 1600
PIPELINE = f"resize(width={WIDTH}, filter=lanczos) | unsharp"
# From 12 to 20 megapixels. The last is a portrait, stored on its side as cameras do.
PICTURES = [(4000, 3000, 1), (4608, 3456, 1), (5184, 3456, 1), (5472, 3648, 1), (4032, 3024, 6)]
TARGETS = {"libvips": "target 1.2x", "libvips, by hand": "target 1.2x", "Pillow": "target 1.5x"}
CORES = len(os.sched_getaffinity(0))


def make_pictures(folder: Path) -> None:
    """Detail at every scale and a sensor's grain, which come to some two bits a pixel, as photographs do."""
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(1)
    for index, (width, height, orientation) in enumerate(PICTURES):
        picture = Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8))
        for shrink, share in (128, 0.3), (32, 0.2), (8, 0.12), (1, 0.07):
            size = (width // shrink, height // shrink)
            detail = Image.fromarray(random.integers(0, 256, size[::-1], np.uint8)).convert("RGB")
            picture = Image.blend(picture.resize(size, Image.Resampling.BICUBIC), detail, share)
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture.save(folder / f"{index}.jpg", quality=90, exif=exif)
    picture.resize((64, 64)).save(folder / "small.png")


def with_pillow(results: Path, path: Path) -> None:
    from PIL import Image, ImageFilter, ImageOps

    with Image.open(path) as picture:
        ImageOps.exif_transpose(picture, in_place=True)
        small = picture.resize((WIDTH, round(picture.height * WIDTH / picture.width)), Image.Resampling.LANCZOS)
    small.filter(ImageFilter.UnsharpMask(1, 100, 0)).save(results / path.name, quality=90)


def with_libvips(by_hand: bool, results: Path, path: Path) -> None:
    """It streams, and turns the picture once small. A mask built by hand avoids `sharpen`'s trip through Lab."""
    import pyvips  # type: ignore[import-untyped, import-not-found, unused-ignore]

    picture = pyvips.Image.new_from_file(str(path), access="sequential")
    turned = picture.get("orientation") == 6
    small = picture.resize(WIDTH / (picture.height if turned else picture.width), kernel="lanczos3", gap=0)
    if turned:
        small = small.copy_memory().autorot()
    sharp = (small + small - small.gaussblur(1, min_ampl=0.01)).cast("uchar") if by_hand else small.sharpen(sigma=1)
    sharp.jpegsave(str(results / path.name), Q=90, subsample_mode="on")


def run_peer(name: str, photos: Path, results: Path) -> None:
    paths = sorted(photos.iterdir())
    if name == "Pillow":
        with ProcessPoolExecutor(CORES) as processes:
            list(processes.map(partial(with_pillow, results), paths))
    else:
        os.environ["VIPS_CONCURRENCY"] = "1"  # A file for each core beats sharing each file among them.
        with ThreadPoolExecutor(CORES) as threads:
            list(threads.map(partial(with_libvips, name != "libvips", results), paths))


@dataclass
class Cost:
    wall: float
    cpu: float
    peak_mib: float


def cost_of(*command: str | Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def linked_photos(work: Path, count: int) -> Path:
    folder = work / f"photos-{count}"
    folder.mkdir()
    for index in range(count):
        (folder / f"{index:05}.jpg").hardlink_to(work / f"{index % len(PICTURES)}.jpg")
    return folder


def compare(pixlane: Path, work: Path, files: int, rounds: int) -> None:
    subprocess.run([sys.executable, __file__, "--make", work], check=True)
    photos, results = linked_photos(work, files), work / "results"
    results.mkdir()
    commands: dict[str, list[str | Path]] = {"pixlane": [pixlane, "run", PIPELINE, photos, "-o", results]}
    commands |= {peer: [sys.executable, __file__, "--peer", peer, photos, results] for peer in TARGETS}
    turns = [{name: cost_of(*command) for name, command in commands.items()} for _ in range(rounds)]
    wall = {name: statistics.median(turn[name].wall for turn in turns) for name in commands}
    cpu = {name: statistics.median(turn[name].cpu for turn in turns) for name in commands}
    print(f"{files} JPEGs, {PIPELINE}, {CORES} cores, median of {rounds}")
    for name, target in ({"pixlane": ""} | TARGETS).items():
        ratios = f"{wall[name] / wall['pixlane']:.2f}x wall, {cpu[name] / cpu['pixlane']:.2f}x CPU" if target else ""
        print(f"  {name:16} {wall[name]:7.2f} s wall {cpu[name]:7.2f} s CPU  {ratios}  {target}".rstrip())

    many = cost_of(pixlane, "run", PIPELINE, linked_photos(work, 10 * files), "-o", results)
    peak = max(turn["pixlane"].peak_mib for turn in turns)
    print(f"peak memory: {peak:.0f} MiB for {files} files, {many.peak_mib:.0f} MiB for {10 * files}")
    small = [cost_of(pixlane, "run", "gray | gaussian(1)", work / "small.png", "-o", results) for _ in range(51)]
    times = [1000 * statistics.median(getattr(cost, clock) for cost in small) for clock in ("wall", "cpu")]
    print(f"a 64x64 PNG: {times[0]:.1f} ms wall, {times[1]:.1f} ms CPU  target 30 ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixlane", type=Path, default=Path("build/bin/pixlane"))
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    # These run in processes of their own, so that this one's memory is no part of any peak.
    parser.add_argument("--make", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.make:
        make_pictures(arguments.make)
    elif arguments.peer:
        run_peer(arguments.peer[0], Path(arguments.peer[1]), Path(arguments.peer[2]))
    else:
        with tempfile.TemporaryDirectory() as work:
            compare(arguments.pixlane, Path(work), arguments.files, arguments.rounds)


if __name__ == "__main__":
    main()
