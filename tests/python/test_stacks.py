"""`project` on lists, stacks, pages, files and videos, and the ranges of `--page`."""

import resource
import subprocess
import sys

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

FOLDS = {
    "max": lambda stack: stack.max(0),
    "min": lambda stack: stack.min(0),
    "median": lambda stack: np.sort(stack, 0)[len(stack) // 2],
    "sum": lambda stack: stack.sum(0, dtype=float).astype(np.float32),
    "mean": lambda stack: stack.mean(0, dtype=float).astype(np.float32),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
@pytest.mark.parametrize("what", FOLDS)
def test_project_equals_numpy(what, dtype, backend):
    for shape in ((1, 3, 5, 1), (2, 9, 70, 3), (7, 31, 133, 1), (40, 5, 66, 4), (301, 2, 35, 1)):
        stack = (np.random.default_rng(1).random(shape) * 65536 - 32768).astype(np.int32).astype(dtype)
        for given, axes in ((stack, "nhwc"), (list(stack), None)):
            found = px.run(f"project({what})", given, axes=axes, backend=backend)
            if what == "mean":
                np.testing.assert_allclose(found, FOLDS[what](stack), rtol=1.2e-7)
                assert_same(found, px.run("project(mean)", list(stack), backend="reference"))
            else:
                assert_same(found, FOLDS[what](stack))


@pytest.mark.parametrize("what", FOLDS)
def test_planar_slices_give_a_planar_result(what, noise, backend):
    stack = noise(4, 3, 9, 11)
    assert_same(
        px.run(f"project({what}) | flip(x)", stack, axes="nchw", backend=backend), FOLDS[what](stack)[..., ::-1]
    )


def test_a_long_sum_loses_nothing_on_the_way(backend):
    stack = np.full((2001, 2, 3), 65535, np.uint16)
    assert np.all(px.run("project(sum)", stack, axes="nhw", backend=backend) == np.float32(2001 * 65535))
    assert np.all(px.run("project(mean)", stack, axes="nhw", backend=backend) == 65535)


def test_stages_before_it_run_on_each_slice_and_those_after_on_the_result(noise, backend):
    slices = [noise(20 + index, 30, 3) for index in range(4)]
    each = px.run("resize(16, 12) | gray", slices, backend=backend)
    text = """
      small = resize(16, 12) | gray
      high = small | project(max)
      low = small | project(min)
      spread = high | subtract(low)
      table = high | threshold($level) | label | regions(intensity=low)
      output(spread, table)
    """
    found = px.run(text, slices, values={"level": 150}, backend=backend)
    assert_same(found["spread"], np.ptp(each, 0))
    assert found["table"]["sum"].sum() == np.min(each, 0)[np.max(each, 0) > 150].sum() > 0


def test_each_slice_takes_its_own_values(noise, backend):
    stack = noise(3, 8, 9, 1) // 4
    found = px.run("linear($gain) | project(sum)", list(stack), each={"gain": [1, 2, 3]}, backend=backend)
    assert_same(found, np.tensordot([1, 2, 3], stack, 1).astype(np.float32))


def test_a_stack_on_the_gpu_stays_there(without_cuda, noise):
    if problem := px.devices().cuda_problem:
        without_cuda(problem)
    torch = pytest.importorskip("torch")
    stack = noise(9, 40, 50, 3)
    with torch.cuda.stream(torch.cuda.Stream()):
        for what in ("max", "median", "sum"):
            found = px.run(f"project({what}) | flip(y)", torch.tensor(stack).cuda(), axes="nhwc")
            assert found.is_cuda
            assert_same(found.cpu().numpy(), FOLDS[what](stack)[::-1])


def test_slices_that_differ_are_refused_with_the_stage_that_fixes_it(noise):
    with pytest.raises(px.ImageError, match=r"slice 3 is 6x4 .*first is 5x4 .*resize\(5, 4\)"):
        px.run("project(max)", [noise(4, 5), noise(4, 5), noise(4, 6)])
    with pytest.raises(px.ImageError, match=r"slice 2 is .*convert\(u8\)"):
        px.run("project(median)", [noise(4, 5), noise(4, 5, dtype=np.uint16)])
    with pytest.raises(px.ImageError, match="no slice"):
        px.run("project(max)", [])


@pytest.mark.parametrize("text", ["project(max) | subtract(input)", "project(max) | project(min)", "project(max, z)"])
def test_what_has_no_meaning_for_a_list_is_refused(text, noise):
    with pytest.raises(px.PipelineError, match="project"):
        px.run(text, [noise(4, 5)] * 2)


def test_the_pages_of_each_file_fold_into_one(tmp_path, pixlane, noise):
    stacks = {"a": noise(5, 20, 30), "b": noise(2, 7, 9)}
    for name, stack in stacks.items():
        px.write(tmp_path / f"{name}.tif", stack, axes="nhw")
    pixlane("project(median)", "a.tif", "b.tif", "-o", "{stem}.png")
    for name, stack in stacks.items():
        assert_same(px.read(tmp_path / f"{name}.png"), FOLDS["median"](stack))
        assert_same(px.run("project(min)", tmp_path / f"{name}.tif"), stack.min(0))
    pixlane("project(sum)", "a.tif", "--page", "2-:2", "-o", "sum.npy")
    assert_same(np.load(tmp_path / "sum.npy"), FOLDS["sum"](stacks["a"][1::2]))


def test_files_make_one_stack_when_told_to(tmp_path, pixlane, noise):
    stack = noise(5, 20, 30, 3)
    px.write(tmp_path / "a.png", stack[0])
    px.write(tmp_path / "b.tif", list(stack[1:4]))
    px.write(tmp_path / "c.bmp", stack[4])
    pixlane("project(median)", "a.png", "b.tif", "c.bmp", "--stack", "-o", "all.png")
    assert_same(px.read(tmp_path / "all.png"), FOLDS["median"](stack))
    assert_same(px.run("project(max)", [tmp_path / "a.png", tmp_path / "c.bmp"]), stack[::4].max(0))

    assert "--stack" in pixlane("project(max)", "a.png", "c.bmp", "-o", "none.png", status=2)
    assert "project" in pixlane("invert", "a.png", "c.bmp", "--stack", "-o", "none.png", status=2)
    assert "lost.png" in pixlane("project(max)", "a.png", "lost.png", "--stack", "-o", "none.png", status=1)
    px.write(tmp_path / "odd.png", stack[0, :9])
    assert "odd.png: project: slice 2 is 30x9" in pixlane(
        "project(max)", "a.png", "odd.png", "--stack", "-o", "none.png", status=1
    )
    assert not (tmp_path / "none.png").exists()
    pixlane("project(max)", "a.png", "c.bmp", "--stack", "-o", "c.bmp", status=2)
    assert_same(px.read(tmp_path / "c.bmp"), stack[4])


def test_a_videos_frames_are_a_stack(tmp_path, pixlane, noise):
    frames = noise(6, 8, 10)
    (tmp_path / "a.y4m").write_bytes(
        b"YUV4MPEG2 W10 H8 F25:1 Cmono\n" + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)
    )
    pixlane("project(median)", "a.y4m", "--page", "2-", "-o", "still.png")
    assert_same(px.read(tmp_path / "still.png"), FOLDS["median"](frames[1:]))


@pytest.mark.parametrize("axis", "tzc")
def test_a_hyperstack_folds_along_one_axis(axis, tmp_path, pixlane, noise):
    tifffile = pytest.importorskip("tifffile")
    stack = noise(4, 5, 2, 6, 7, dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    wanted = stack.max("tzc".index(axis)).reshape(-1, 6, 7)
    pixlane(f"project(max, axis={axis})", "a.tif", "-o", "b.tif")
    assert_same(np.stack(px.read_pages(tmp_path / "b.tif")), wanted)
    assert_same(np.stack(px.run(f"project(max, axis={axis})", tmp_path / "a.tif")), wanted)

    px.write(tmp_path / "plain.tif", stack[0, 0], axes="nhw")
    assert "ImageJ" in pixlane(f"project(max, axis={axis})", "plain.tif", "-o", "c.tif", status=1)


def test_a_mean_holds_one_slice_at_a_time(tmp_path):
    def peak_bytes(pages):
        px.write(tmp_path / "a.tif", [np.zeros((1000, 1000), np.uint16)] * pages)
        script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage("
        script += f"{resource.RUSAGE_CHILDREN}).ru_maxrss)"
        command = ["pixlane", "run", "project(mean)", "a.tif", "-o", "b.tif", "--backend", "cpu"]
        return 1024 * int(subprocess.check_output([sys.executable, "-c", script, *command], cwd=tmp_path))

    assert peak_bytes(200) - peak_bytes(4) < 40_000_000


@pytest.mark.parametrize(
    ("text", "pages"),
    [
        ("3", [3]),
        ("2-4", [2, 3, 4]),
        ("7-", [7, 8, 9]),
        ("1-9:4", [1, 5, 9]),
        ("8, 1-2,2", [1, 2, 8]),
        ("6-10:3", [6, 9]),
    ],
)
def test_page_takes_ranges_and_steps(text, pages, tmp_path, pixlane):
    px.write(tmp_path / "a.tif", [np.full((2, 2), page, np.uint8) for page in range(1, 10)])
    pixlane("flip(x)", "a.tif", "--page", text, "-o", "b.tif")
    assert [page[0, 0] for page in px.read_pages(tmp_path / "b.tif")] == pages
    pixlane("flip(x)", "a.tif", "--page", text, "-o", "page{page}.png")
    assert {int(path.stem[4:]): px.read(path)[0, 0] for path in tmp_path.glob("*.png")} == {n: n for n in pages}


def test_a_wrong_range_of_pages_is_refused(tmp_path, pixlane, noise):
    px.write(tmp_path / "a.tif", noise(3, 2, 2), axes="nhw")
    for text in ("0", "3-1", "1-3:0", "1,", "two", "1..3", "99999999999"):
        assert "as in 3, 2-10" in pixlane("invert", "a.tif", "--page", text, "-o", "b.tif", status=2)
    for text in ("2-4", "4-"):
        assert "only 3 page" in pixlane("invert", "a.tif", "--page", text, "-o", "b.tif", status=1)
    assert not (tmp_path / "b.tif").exists()
