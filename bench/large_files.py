"""Times large files beside libvips, PNG output beside libpng, and video beside ffmpeg's own filters.

Each run is a process of its own, on the same cores, and its peak memory is the system's figure. The inputs are made
once, in --folder, and take 6 GB.
"""

import argparse
import io
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import skimage.data
import tifffile
from PIL import Image

SIDE = 30000
TILE = 256
ROUNDS = 3
BLUR = "gaussian(2) | resize(scale=0.125)"
# libvips joins operations only within one process. Its blur ends at three sigma, as ours does, with this amplitude.
VIPS_BLUR = (
    "import pyvips, sys; pyvips.Image.new_from_file(sys.argv[1], access='sequential').gaussblur(2, min_ampl=0.011)"
    ".resize(0.125, kernel='linear').write_to_file(sys.argv[2])"
)


class Run(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.megabytes:5.0f} MB"


def run(command: str, rounds: int = ROUNDS) -> Run:
    runs = []
    for _ in range(rounds):
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", "bash", "-o", "pipefail", "-c", command],
            capture_output=True,
            text=True,
            check=True,
        )
        runs.append(Run(time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6))
    return Run(statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs))


def report(name: str, figures: str, is_met: bool) -> None:
    print(f"{name:44} {figures}   {'met' if is_met else 'MISSED'}")


def photographs() -> list[Any]:
    return [
        skimage.data.immunohistochemistry(),
        skimage.data.astronaut(),
        skimage.data.coffee(),
        skimage.data.chelsea(),
    ]


def make_slide(path: Path, height: int, compression: str | None) -> Path:
    """A photograph of tissue, tile after tile. Ten times the height is only affordable as JPEG."""
    if path.exists():
        return path
    tissue = photographs()[0]
    tiles: list[Any] = [tissue[y : y + TILE, x : x + TILE].copy() for y in (0, 100, 256) for x in (0, 130, 256)]
    if compression == "jpeg":
        for index, tile in enumerate(tiles):
            coded = io.BytesIO()
            Image.fromarray(tile).save(coded, "JPEG", quality=80)
            tiles[index] = coded.getvalue()

    def each() -> Iterator[Any]:
        for index in range(-(-height // TILE) * -(-SIDE // TILE)):
            yield tiles[index % len(tiles)]

    tifffile.imwrite(
        path,
        each(),
        shape=(height, SIDE, 3),
        dtype=np.uint8,
        tile=(TILE, TILE),
        compression=compression,
        photometric="ycbcr" if compression == "jpeg" else "rgb",
        bigtiff=True,
    )
    return path


def time_slides(pixlane: str, folder: Path) -> None:
    out = folder / "out.tif"
    tiles = f"--tile --tile-width {TILE} --tile-height {TILE}"
    for name, compression in (("plain", None), ("jpeg", "jpeg")):
        slide = make_slide(folder / f"{name}.tif", SIDE, compression)
        blur = run(f"{pixlane} run '{BLUR}' {slide} --compression none -o {out}")
        theirs = run(f'python -c "{VIPS_BLUR}" {slide} {out}')
        is_met = theirs.seconds >= 1.5 * blur.seconds and blur.megabytes < 300
        report(f"{name} blur and shrink", f"{blur}   libvips {theirs}", is_met)
        pyramid = run(f"{pixlane} run input {slide} --pyramid --compression jpeg --quality 75 -o {out}")
        theirs = run(f"vips tiffsave {slide} {out} {tiles} --pyramid --compression jpeg --Q 75")
        is_met = theirs.seconds >= 1.2 * pyramid.seconds and pyramid.megabytes < 400
        report(f"{name} to a JPEG pyramid", f"{pyramid}   libvips {theirs}", is_met)
        crop = run(f"{pixlane} run 'crop(20000, 20000, 512, 512)' {slide} -o {out}")
        theirs = run(f"vips crop {slide} {out} 20000 20000 512 512")
        report(f"{name} crop of 512", f"{crop}   libvips {theirs}", crop.seconds < 0.2 and crop.megabytes < 60)
    slide = make_slide(folder / "tall.tif", 10 * SIDE, "jpeg")
    tall = run(f"{pixlane} run '{BLUR}' {slide} --compression none -o {out}", 1)
    report("jpeg blur and shrink, ten times as tall", str(tall), tall.megabytes < 1.1 * blur.megabytes)


def time_png(pixlane: str, earlier: str | None, folder: Path) -> None:
    """The peer is libpng with zlib and all filters on: through libvips, or through an earlier pixlane."""
    strip = np.hstack([photo[:300, :450] for photo in photographs()])
    # Deflate cannot see as far as the strip above, but it does see the same row's other half.
    mosaic = np.tile(strip, (32, 1, 1))
    images = {
        "photographs": mosaic,
        "gray": mosaic[..., 1],
        "collage": np.tile(strip, (16, 2, 1)),
        "page": np.tile(skimage.data.page(), (24, 12)),
        "mask": (mosaic[..., 1] > 120) * np.uint8(255),
    }
    for name, image in images.items():
        source, out = folder / "source.pnm", folder / "out.png"
        Image.fromarray(image).save(source, "PPM")
        theirs = run(
            f"{earlier} run input {source} -o {out}" if earlier else f"vips pngsave {source} {out} --filter all"
        )
        size = out.stat().st_size
        alone = run(f"{pixlane} run input {source} --threads 1 -o {out}")
        ours = run(f"{pixlane} run input {source} -o {out}")
        growth = out.stat().st_size / size - 1
        times = f"{ours.seconds:.3f} s, {alone.seconds:.3f} s on one thread   libpng {theirs.seconds:.3f} s"
        report(f"PNG {name}", f"{times}   size {growth:+.1%}", theirs.seconds >= 2.5 * ours.seconds and growth <= 0.02)


def time_video(pixlane: str, folder: Path) -> None:
    ffmpeg = "ffmpeg -v error -y"
    for kind in ("yuv420p", "yuv420p10le"):
        clip = folder / f"{kind}.y4m"
        if not clip.exists():
            subprocess.run(
                f"{ffmpeg} -f lavfi -i testsrc2=size=1920x1080:rate=25:duration=6 -pix_fmt {kind} -strict -1 {clip}",
                shell=True,
                check=True,
            )
        before, after = f"{ffmpeg} -i {clip} -strict -1 -f yuv4mpegpipe -", f"{ffmpeg} -i - -f null -"
        for pipeline, filters in (
            ("resize(1280, 720, filter=cubic)", "scale=1280:720"),
            ("flip(x)", "hflip"),
            ("flip(y)", "vflip"),
        ):
            ours = run(f"{before} | {pixlane} run '{pipeline}' - --keep-yuv -o - | {after}")
            theirs = run(f"{before} | {ffmpeg} -i - -vf {filters} -strict -1 -f yuv4mpegpipe - | {after}")
            times = f"{ours.seconds:.2f} s   ffmpeg {theirs.seconds:.2f} s"
            report(f"{kind} {pipeline}", times, ours.seconds <= theirs.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixlane", required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--earlier", help="an earlier pixlane, whose PNG output is the peer")
    parser.add_argument("parts", nargs="*", default=["slides", "png", "video"])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if "slides" in arguments.parts:
        time_slides(arguments.pixlane, arguments.folder)
    if "png" in arguments.parts:
        time_png(arguments.pixlane, arguments.earlier, arguments.folder)
    if "video" in arguments.parts:
        time_video(arguments.pixlane, arguments.folder)


if __name__ == "__main__":
    main()
