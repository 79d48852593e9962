"""Files that are streamed: their memory, the layouts that other programs write, and runs that go wrong."""

import os
import pty
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import pixlane as px

tifffile = pytest.importorskip("tifffile")
Image = pytest.importorskip("PIL.Image")
MIB = 1 << 20
pytestmark = pytest.mark.usefixtures("in_scratch")


def picture(height, width, channels=3, dtype=np.uint8):
    rows, columns = np.ogrid[:height, :width]
    plane = ((rows // 3 + columns // 5) % 200).astype(dtype)
    return plane if channels == 1 else np.stack([plane + dtype(9 * c) for c in range(channels)], axis=-1)


def peak_of(*arguments, stdin=None):
    """The most bytes that `pixlane run` had in memory. A small process starts it, whose own peak a child inherits."""
    script = "import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, 'pixlane', sys.argv[1:]), 0)[2].ru_maxrss)"
    command = [sys.executable, "-S", "-c", script, "pixlane", "run", "--backend", "cpu", "--threads", "2", *arguments]
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=True)
    assert "error" not in done.stderr
    return int(done.stdout) * 1024


def write_tiled(name, height, width):
    tile = picture(256, 256)
    tiles = (tile for _ in range(height // 256 * (width // 256)))
    tifffile.imwrite(name, tiles, shape=(height, width, 3), dtype=np.uint8, tile=(256, 256), compression="zstd")


def test_a_large_file_streams_by_itself_and_its_height_costs_no_memory():
    write_tiled("short.tif", 8192, 6144)
    write_tiled("tall.tif", 40960, 6144)
    short, tall = (
        peak_of("gaussian(2) | resize(scale=0.125)", name, "-o", "small.tif") for name in ("short.tif", "tall.tif")
    )
    assert short < 100 * MIB
    assert tall < short + 10 * MIB
    assert peak_of("crop(3000, 20000, 512, 512)", "tall.tif", "-o", "crop.png") < 50 * MIB
    assert np.array_equal(px.read("crop.png"), px.read("tall.tif", region=(3000, 20000, 512, 512)))


@pytest.mark.parametrize("pipeline", ["gray | clahe", "transpose", "stretch | flip(y)"])
def test_memory_caps_the_whole_process(pipeline):
    px.write("a.png", picture(5000, 6000), compression=1)
    assert peak_of(pipeline, "a.png", "--memory", "64M", "-o", "b.tif", "--compression", "zstd", "--pyramid") < 64 * MIB
    assert np.array_equal(tifffile.imread("b.tif"), px.run(pipeline, picture(5000, 6000)))


def test_a_pipe_streams_too():
    px.write("a.ppm", picture(6000, 6000))
    with subprocess.Popen(["cat", "a.ppm"], stdout=subprocess.PIPE) as cat:
        assert peak_of("invert", "-", "--memory", "64M", "-o", "b.npy", stdin=cat.stdout) < 64 * MIB
    assert np.array_equal(np.load("b.npy"), 255 - picture(6000, 6000))


@pytest.mark.parametrize(
    "layout",
    [
        {"rowsperstrip": 3000, "compression": "zlib", "predictor": True},
        {"rowsperstrip": 2900, "byteorder": ">"},
        {"rowsperstrip": 3000, "planarconfig": "separate"},
        {"rowsperstrip": 3000, "planarconfig": "separate", "compression": "zstd"},
        {"rowsperstrip": 7, "compression": "lzw"},
        {"tile": (48, 80), "planarconfig": "separate", "bigtiff": True},
    ],
    ids=str,
)
def test_every_layout_of_tiff_gives_its_parts(layout):
    image = picture(3000, 3000, dtype=np.uint16) * 300
    stored = np.moveaxis(image, -1, 0) if "planarconfig" in layout else image
    tifffile.imwrite("a.tif", stored, photometric="rgb", **layout)
    assert np.array_equal(px.read("a.tif", region=(1001, 2950, 77, 40)), image[2950:2990, 1001:1078])
    px.convert_files("flip(x)", "a.tif", "b.npy", memory=24 * MIB, threads=2)
    assert np.array_equal(np.load("b.npy"), image[:, ::-1])


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_photograph_is_turned_upright_on_its_way(orientation, backend):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(picture(900, 1400)).save("a.jpg", exif=exif)
    memory = 0 if backend == "reference" else 5 * MIB
    px.convert_files("box(3)", "a.jpg", "b.ppm", memory=memory, threads=2, backend=backend)
    assert np.array_equal(px.read("b.ppm"), px.run("box(3)", px.read("a.jpg")))


def test_wide_integers_and_packed_bits_stream():
    numbers = picture(1500, 1500, 1, np.int64)
    numbers[-1, -1] = 300
    np.save("a.npy", numbers)
    with pytest.warns(px.Notice, match="read as u16"):
        px.convert_files("flip(x)", "a.npy", "b.npy", memory=8 * MIB, threads=2)
    assert np.array_equal(np.load("b.npy"), numbers[:, ::-1].astype(np.uint16))
    tifffile.imwrite("bits.tif", numbers % 3 == 0, photometric="minisblack", tile=(64, 64))
    assert np.array_equal(px.read("bits.tif", region=(67, 5, 99, 70)), (numbers % 3 == 0)[5:75, 67:166] * 255)


def test_several_results_and_further_images_stream():
    image, flat = picture(2000, 2000, 1), picture(2000, 2000, 1)[::-1]
    px.write("a.png", image)
    pipeline = "even = add(flat) | equalize; counts = even | histogram; output(even, counts)"
    px.convert_files(
        pipeline, "a.png", {"even": "b.pgm", "counts": "c.npy"}, inputs={"flat": flat}, memory=8 * MIB, threads=2
    )
    expected = px.run(pipeline, image, inputs={"flat": flat})
    assert np.array_equal(px.read("b.pgm"), expected["even"])
    assert np.array_equal(np.load("c.npy"), expected["counts"])


def test_what_cannot_stream_says_why(pixlane):
    Image.fromarray(picture(2000, 2000)).save("a.jpg", progressive=True)
    assert "JPEG file can only be decoded whole" in pixlane(
        "invert", "a.jpg", "--memory", "8M", "--threads", "2", "-o", "b.ppm", status=1
    )
    px.write("a.png", picture(2000, 2000, 1))
    with pytest.raises(px.FileError, match=r"need \d+ MiB of memory, and memory= allows 8 MiB; label needs the whole"):
        px.convert_files("label", "a.png", "b.tif", memory=8 * MIB, threads=2)
    assert "; median reads" in pixlane(
        "median(801)", "a.png", "--memory", "2M", "--threads", "2", "-o", "b.png", status=1
    )
    assert "project needs each image whole" in pixlane(
        "project(max)", "a.png", "--memory", "4M", "--threads", "2", "-o", "b.png", status=1
    )


def test_without_a_temporary_folder_the_page_is_held_or_refused(pixlane, monkeypatch):
    px.write("a.png", picture(2000, 2000))
    monkeypatch.setenv("TMPDIR", "/no/such/folder")
    assert "TMPDIR" in pixlane("flip(y)", "a.png", "--memory", "8M", "--threads", "2", "-o", "b.ppm", status=1)
    pixlane("flip(y)", "a.png", "--memory", "30M", "--threads", "2", "-o", "b.ppm")
    assert np.array_equal(px.read("b.ppm"), picture(2000, 2000)[::-1])


def test_a_terminal_shows_progress_within_a_file():
    write_tiled("a.tif", 16384, 6144)
    ours, theirs = pty.openpty()
    subprocess.run(["pixlane", "run", "median(5)", "a.tif", "--threads", "1", "-o", "b.jpg"], stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    percents = [int(number) for number in re.findall(r"\] (\d+)%, \d+:\d\d left", shown)]
    assert len(set(percents)) > 1
    assert percents == sorted(percents)


def test_after_a_kill_or_a_full_disk_the_old_output_is_intact(tmp_path):
    write_tiled("a.tif", 40960, 6144)
    (tmp_path / "b.tif").write_text("old")
    command = ["pixlane", "run", "median(7)", "a.tif", "--pyramid", "-o", "b.tif"]
    with subprocess.Popen(command) as running:
        time.sleep(0.5)
        running.kill()
    assert running.returncode == -signal.SIGKILL
    full = subprocess.run(
        ["sh", "-c", 'ulimit -f 200; exec "$@"', "sh", *command], capture_output=True, text=True, check=False
    )
    assert (full.returncode, "File too large" in full.stderr) == (1, True)
    assert sorted(os.listdir()) == ["a.tif", "b.tif"]
    assert (tmp_path / "b.tif").read_text() == "old"
