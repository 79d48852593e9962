"""Times jobs that start from JPEG bytes: beside nvJPEG on the GPU, and beside albumentations and libvips on the CPU.

The files are cut from one photograph. Each contestant runs in a process of its own.
"""

import argparse
import importlib
import math
import mmap
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from workloads import COUNT, DEVIATION, MEAN, SIDE, STEPS, THREADS, Boxes, Call, heights, milliseconds, widths

import pixlane as px

IMAGES = Path(os.environ.get("PIXLANE_TEST_IMAGES", "../shared/images"))
LARGE_FILES = 16
THUMBNAIL = 400


def make_files(photo: Path, work: Path) -> None:
    """The small ones average some 80 KB. The large ones mirror the photograph, which keeps its detail."""
    pixels, random = px.run("color(rgb)", photo), np.random.default_rng(2)
    for folder in "small", "large":
        (work / folder).mkdir()
    for index, (width, height) in enumerate(zip(widths, heights, strict=True)):
        left, top = (int(random.integers(side // 20)) for side in pixels.shape[1::-1])
        small = px.run(f"resize({width}, {height}, filter=cubic)", pixels[top:, left:])
        px.write(work / "small" / f"{index:03}.jpg", small, quality=93)
    for index in range(LARGE_FILES):
        large = px.run(f"crop({-99 * index}, {-50 * index}, 4000, 3000, border=symmetric)", pixels)
        px.write(work / "large" / f"{index:03}.jpg", large, quality=93)


def make_other_kinds(work: Path) -> None:
    """The neighbours of those files: one folder for each kind."""
    pillow: Any = importlib.import_module("PIL.Image")
    large = pillow.open(work / "large/000.jpg")
    turned = pillow.Exif()
    turned[0x0112] = 6
    page = pillow.new("RGB", large.size, "white")
    page.paste(large.crop((0, 0, 3000, 2000)), (500, 500))
    kinds: dict[str, tuple[Any, dict[str, Any], int]] = {
        "gray": (large.convert("L"), {}, 1),
        "4:4:4 at quality 100, optimised": (large, {"subsampling": 0, "quality": 100, "optimize": True}, 1),
        "4:2:2 with a restart every 4 MCUs": (large, {"subsampling": 1, "restart_marker_blocks": 4}, 1),
        "stored on its side": (large, {"exif": turned}, 1),
        "with wide white margins": (page, {}, 1),
        "108 megapixels": (large.resize((12000, 9000)), {}, 1),
        "64x64": (large.resize((64, 64)), {}, 4096),
    }
    for name, (picture, options, count) in kinds.items():
        (work / "kinds" / name).mkdir(parents=True)
        picture.save(work / "kinds" / name / "0.jpg", **({"quality": 93} | options))
        for index in range(1, count):
            (work / "kinds" / name / f"{index}.jpg").hardlink_to(work / "kinds" / name / "0.jpg")


def pixlane_cpu(files: list[bytes]) -> Call:
    pipeline, out = px.Pipeline(STEPS), np.zeros((COUNT, 3, SIDE, SIDE), np.float32)
    return lambda boxes: pipeline(files, each=boxes, out=out, backend="cpu")


def pixlane_gpu(cores: int, files: list[bytes] | list[Path]) -> Call:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    torch: Any = importlib.import_module("torch")
    if not torch.cuda.is_available():
        raise ImportError("PyTorch has no GPU")
    pipeline, out = px.Pipeline(STEPS), torch.empty((COUNT, 3, SIDE, SIDE), device="cuda")
    return lambda boxes: (pipeline(files, each=boxes, out=out, threads=cores), torch.cuda.synchronize())


def albumentations(files: list[bytes]) -> Call:
    """A process for each core, as in a DataLoader, writing to shared memory. It does not antialias, so it does less."""
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    cv2: Any = importlib.import_module("cv2")
    steps: Any = importlib.import_module("albumentations")
    cv2.setNumThreads(1)
    finish = steps.Compose([steps.Resize(SIDE, SIDE), steps.HorizontalFlip(), steps.Normalize(MEAN, DEVIATION)])
    shape = (COUNT, 3, SIDE, SIDE)
    out = np.frombuffer(mmap.mmap(-1, 4 * math.prod(shape)), np.float32).reshape(shape)

    def serve(first: int, pipe: Connection) -> None:
        while boxes := pipe.recv():
            for index in range(first, COUNT, THREADS):
                x, y, w, h = (boxes[name][index] for name in "xywh")
                image = cv2.imdecode(np.frombuffer(files[index], np.uint8), cv2.IMREAD_COLOR_RGB)
                out[index] = finish(image=image[y : y + h, x : x + w])["image"].transpose(2, 0, 1)
            pipe.send(None)

    forking = multiprocessing.get_context("fork")
    pipes = [forking.Pipe() for _ in range(THREADS)]
    for first, (_, theirs) in enumerate(pipes):
        forking.Process(target=serve, args=(first, theirs), daemon=True).start()

    def call(boxes: Boxes) -> object:
        for own, _ in pipes:
            own.send(boxes)
        return [own.recv() for own, _ in pipes]

    return call


def contents(paths: list[Path]) -> list[bytes]:
    return [path.read_bytes() for path in paths]


CONTESTANTS: dict[str, Callable[[list[Path]], Call]] = {
    "pixlane on the GPU, with 4 cores (target: 8)": lambda paths: pixlane_gpu(4, contents(paths)),
    "the same with 1 core": lambda paths: pixlane_gpu(1, contents(paths)),
    "the same with 4 cores, from paths": lambda paths: pixlane_gpu(4, paths),
    "pixlane on the CPU (target: 1.3 times as fast)": lambda paths: pixlane_cpu(contents(paths)),
    "albumentations, with OpenCV's decoder": lambda paths: albumentations(contents(paths)),
}


def time_contestant(index: int, work: Path) -> None:
    name, make = list(CONTESTANTS.items())[index]
    files = sorted((work / "small").iterdir())
    try:
        print(f"  {name:<58} {milliseconds(make(files)):9.3f} ms")
    except ImportError as error:
        print(f"  {name:<58} skipped: {error}")


def compare_decoders(programs: Path, work: Path) -> None:
    small, large = (sorted((work / folder).iterdir()) for folder in ("small", "large"))
    cases = [(small, "target: 6 ms"), (large[:1], "target: 2.5 ms"), (large, "target: 16 ms")]
    for files, remark in cases + [(sorted(kind.iterdir()), kind.name) for kind in sorted(work.glob("kinds/*"))]:
        kilobytes = statistics.mean(path.stat().st_size for path in files) / 1000
        print(f"Decoding {len(files)} of {kilobytes:.0f} KB on the GPU ({remark})", flush=True)
        for decoder in "pixlane", "nvjpeg":
            subprocess.run([programs / "pixlane-bench-decode", decoder, *files], check=True)


def cost_of(command: list[str | Path]) -> tuple[float, float]:
    """Seconds, and MiB at the peak. A child of this process would count its parent's memory."""
    start = time.perf_counter()
    done = subprocess.run(["time", "--format=%M", *command], check=True, stderr=subprocess.PIPE, text=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def compare_thumbnails(programs: Path, work: Path) -> None:
    """vipsthumbnail takes its files one after another, so it also runs as a process for each core."""
    print(f"Thumbnails of {LARGE_FILES} large files (target: 1.2 times as fast, in no more memory)", flush=True)
    if not shutil.which("vipsthumbnail"):
        print("  skipped: there is no vipsthumbnail")
        return
    files, fit = sorted((work / "large").iterdir()), f"resize({THUMBNAIL}, {THUMBNAIL}, fit=inside, filter=lanczos)"
    own: list[str | Path] = [programs / "pixlane", "run", fit, *files, "--shrink-on-load", "--backend=cpu"]
    own += ["--quality=75", "-o", work]
    vips: list[str | Path] = ["vipsthumbnail", "--size", str(THUMBNAIL), "-o", work / "%s.jpg"]
    shares = [[*vips, "--vips-concurrency=1", *files[first::THREADS]] for first in range(min(THREADS, len(files)))]
    for name, commands in {"pixlane": [own], "vipsthumbnail": [[*vips, *files]], "one for each core": shares}.items():
        with ThreadPoolExecutor(len(commands)) as pool:
            turns = [list(pool.map(cost_of, commands)) for _ in range(5)]
        wall = statistics.median(max(seconds for seconds, _ in turn) for turn in turns)
        print(f"  {name:<58} {1e3 * wall:9.3f} ms {sum(peak for _, peak in turns[0]):6.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    parser.add_argument("--photo", type=Path, default=IMAGES / "jpeg/flower.png.im_q85_422.jpg")
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        time_contestant(int(arguments.only[0]), Path(arguments.only[1]))
        return
    if not arguments.photo.exists():
        parser.error("give --photo, a photograph of a few megapixels")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        make_files(arguments.photo, work)
        make_other_kinds(work)
        compare_decoders(arguments.programs, work)
        print(f"{COUNT} random crops from the small files, on {THREADS} threads", flush=True)
        for index in range(len(CONTESTANTS)):
            subprocess.run([sys.executable, __file__, "--only", str(index), work], check=True)
        compare_thumbnails(arguments.programs, work)


if __name__ == "__main__":
    main()
