"""Every example in the README and the manual runs, in a folder with the files that it names."""

import os
import re
import shutil
import subprocess
import sys

import formulas
import numpy as np
import pytest
from formulas import assert_same
from manual import ROOT, examples

import pixlane as px

# What cannot run inside the tests, and where it runs instead.
ELSEWHERE = {
    r"^(cmake|cc|g\+\+|pip install) ": "scripts/test-packages runs it",
    r"^(\S+=1 )?scripts/(test|bench|release|wheel)": "it is a script for developers, which would build or test again",
    r"cluster\.json": "test_dask_cluster.py runs it",
    r"compute-sanitizer|^nsys ": "it needs a GPU and NVIDIA's tools",
}


@pytest.fixture
def folder(tmp_path, noise):
    photo = px.run("resize(width=320, height=240, filter=cubic)", noise(24, 32, 3))
    for name in ["photo.jpg", "frame.png", "dark.png", "scan.tif", "photos/a.jpg", "photos/x/b.jpg", "more/c.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        px.write(tmp_path / name, photo)
    px.write(tmp_path / "flat.png", photo | 128)
    for name in ["clip.tif", "studio.png", "cells.tif", "red.tif", "nir.tif", "part.png", "golden.png"]:
        px.write(tmp_path / name, photo[..., 0] if name in ("red.tif", "nir.tif") else photo)
    (tmp_path / "plate").mkdir()
    px.write(tmp_path / "plate/a1.tif", photo[..., 0])
    (tmp_path / "masks").mkdir()
    for name in ["photo.png", "a.png"]:
        px.write(tmp_path / "masks" / name, photo[..., 0] // 64)
    return tmp_path


def run(folder, *command):
    environment = os.environ | {"PIXLANE_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def skip_if_it_runs_elsewhere(example):
    for pattern, reason in ELSEWHERE.items():
        if re.search(pattern, example.text, re.MULTILINE):
            pytest.skip(reason)


def test_every_example_is_in_a_language_that_a_test_runs():
    # Those in C and CMake are built by scripts/test-packages, and the one block of text is a diagram.
    assert [each.page for each in examples("text")] == ["architecture.md"]
    assert {each.language for each in examples()} - {"text"} == {"sh", "python", "pixlane", "cpp", "c", "cmake"}


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page.name
                )


@pytest.mark.parametrize("example", examples("sh"), ids=str)
def test_shell(folder, example):
    skip_if_it_runs_elsewhere(example)
    if "ffmpeg" in example.text:
        if not shutil.which("ffmpeg"):
            pytest.skip("ffmpeg is not installed")
        run(
            folder,
            "ffmpeg",
            "-f",
            "lavfi",
            "-i",
            "testsrc=size=1920x1080:rate=2:duration=1",
            "-pix_fmt",
            "yuv420p",
            "in.mp4",
        )
    run(folder, "bash", "-euo", "pipefail", "-c", example.text.replace("scripts/run ", "pixlane "))


@pytest.mark.parametrize("example", examples("python"), ids=str)
def test_python(folder, example):
    skip_if_it_runs_elsewhere(example)
    for module in re.findall(r"^(?:import|from) (\w+)", example.text, re.MULTILINE):
        pytest.importorskip(module)
    if ".cuda()" in example.text and not px.devices().cuda_usable:
        pytest.skip(px.devices().cuda_problem)
    if "slide.zarr" in example.text:
        pytest.importorskip("zarr").create_array(
            folder / "slide.zarr", data=px.read(folder / "photo.jpg"), chunks=(64, 64, 3)
        )
    (folder / "example.py").write_text(example.text)
    run(folder, sys.executable, "example.py")


@pytest.mark.parametrize("example", examples("pixlane"), ids=str)
def test_pipeline_text(folder, example):
    image = px.read(folder / "photo.jpg")
    assert_same(px.run(example.text, image), px.run(example.text, image, backend="reference"))


@pytest.mark.parametrize("example", [each for each in examples("cpp") if "int main(" in each.text], ids=str)
def test_cpp_program(folder, example):
    run(folder, f"pixlane-manual-{example.page.removesuffix('.md').lower()}")
    expected = formulas.tile_median(formulas.gray(px.read(folder / "photo.jpg")), 32)
    assert_same(px.read(folder / "medians.png"), expected.astype(np.uint8))


def test_cpp_fragments(folder):
    count = sum("int main(" not in each.text for each in examples("cpp"))
    assert run(folder, "pixlane-manual-fragments").endswith(f"{count} fragments ran\n")
