"""Running pipelines on NumPy arrays of every shape, type and arrangement."""

import tracemalloc

import formulas
import numpy as np
import pytest
from formulas import assert_same

import pixlane as px


@pytest.mark.parametrize("backend", ["auto", "cpu", "reference"])
def test_the_main_job_follows_its_formula(noise, backend):
    image = noise(100, 130, 3)
    pipeline = px.gray() | px.tile_median(size=32)
    assert_same(pipeline(image, backend=backend), formulas.tile_median(formulas.gray(image), 32))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 1), (9, 7, 2), (1, 1, 3), (1, 7, 3), (9, 1, 4), (700, 600, 3)])
def test_a_result_keeps_the_type_and_axes(noise, shape, dtype):
    image = noise(*shape, dtype=dtype)
    assert_same(px.run("dilate(3)", image), formulas.dilate3(image))


def read_only(image):
    image.flags.writeable = False
    return image


def in_a_record(image):
    records = np.zeros(image.shape, [("flag", np.uint8), ("sample", image.dtype)])
    records["sample"] = image
    return records["sample"]


ARRANGEMENTS = {
    "a slice": lambda image: image[3:-2, 5:-1],
    "every other": lambda image: image[::2, ::3],
    "upside down": lambda image: image[::-1],
    "mirrored": lambda image: image[:, ::-1],
    "channels reversed": lambda image: image[..., ::-1],
    "without alpha": lambda image: image[..., :3],
    "one channel": lambda image: image[..., 1],
    "transposed": lambda image: image.transpose(1, 0, 2),
    "planes in memory": lambda image: np.ascontiguousarray(image.transpose(2, 0, 1)).transpose(1, 2, 0),
    "Fortran order": np.asfortranarray,
    "read-only": read_only,
    "a repeated channel": lambda image: np.broadcast_to(image[..., :1], (*image.shape[:2], 3)),
}
COPIED = {
    "a repeated row": lambda image: np.broadcast_to(image[:1], image.shape),
    "overlapping": lambda image: np.lib.stride_tricks.sliding_window_view(image.ravel()[:50], 20),
    "big-endian": lambda image: image.astype(">u2"),
    "unaligned": in_a_record,
}


@pytest.mark.parametrize("name", ARRANGEMENTS | COPIED)
def test_any_arrangement_gives_the_right_result(noise, name):
    image = (ARRANGEMENTS | COPIED)[name](noise(23, 31, 4, dtype=np.uint16))
    assert_same(px.run("dilate(3)", image), formulas.dilate3(image.astype(np.uint16)))
    assert_same(
        px.run("absdiff(other)", np.zeros(image.shape, np.uint16), inputs={"other": image}).reshape(
            *image.shape[:2], -1
        )[..., 0],
        image.reshape(*image.shape[:2], -1)[..., 0].astype(np.uint16),
    )


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_an_input_is_not_copied(noise, name):
    image = ARRANGEMENTS[name](noise(1000, 1000, 4))
    tracemalloc.start()
    px.run("tile_max(100)", image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


def test_bgr_weighs_the_channels_in_its_order(noise):
    image = noise(5, 6, 3)
    assert_same(px.run("gray", image, color="bgr"), formulas.gray(image[..., ::-1]))
    assert_same(px.run("color(rgb)", image, color="bgr"), image[..., ::-1])
    assert_same(px.run("invert", image[..., 0], color="bgr"), 255 - image[..., 0])


def test_a_planar_result_has_its_channels_first(noise):
    image = noise(5, 6, 3)
    planes = image.transpose(2, 0, 1)
    assert_same(px.run("layout(planar)", image), planes)
    assert px.run("layout(planar)", image).flags.c_contiguous
    assert_same(px.run("gray | layout(planar)", image), formulas.gray(image)[None])
    for each in (planes, planes.copy()):
        assert_same(px.run("invert", each, axes="chw"), 255 - planes)
        assert_same(px.run("gray", each, axes="chw"), formulas.gray(image)[None])
        assert_same(px.run("layout(interleaved)", each, axes="chw"), image)
    assert_same(px.run("color(rgb)", planes[:1], axes="chw"), planes[[0, 0, 0]])


@pytest.mark.parametrize("count", [0, 1, 40])
def test_a_stack_is_run_image_by_image(noise, count):
    stack = noise(count, 5, 6, 3)
    assert_same(px.run("flip(y)", stack, axes="nhwc"), stack[:, ::-1])
    assert_same(px.run("flip(y)", stack[..., 0], axes="nhw"), stack[:, ::-1, :, 0])
    assert_same(px.run("layout(planar)", stack, axes="nhwc"), stack.transpose(0, 3, 1, 2))
    assert_same(px.run("gray", stack.transpose(0, 3, 1, 2), axes="nchw"), formulas.gray(stack)[:, None])


def test_a_list_may_mix_sizes_and_formats(noise):
    images = [noise(5 + i, 40 - i, *[(), (3,), (4,)][i % 3], dtype=[np.uint8, np.float32][i % 2]) for i in range(30)]
    results = px.run("dilate(3)", images)
    for image, result in zip(images, results, strict=True):
        assert_same(result, formulas.dilate3(image))
    assert px.run("invert", []) == []


def test_further_inputs_serve_every_image(noise):
    stack, dark = noise(4, 5, 6), noise(5, 6)
    expected = np.maximum(stack, dark) - dark
    assert_same(px.run("subtract(dark)", stack, axes="nhw", inputs={"dark": dark}), expected)
    assert_same(px.subtract(px.input("dark"))(stack[0], inputs={"dark": dark}), expected[0])
    assert_same(px.run("subtract(gray)", stack[0], inputs={"gray": dark}), expected[0])


def test_out_takes_the_result_in_any_arrangement(noise):
    image = noise(5, 6, 3)
    canvas = np.zeros((9, 9, 3), np.uint8)
    part = canvas[2:7, 1:7, ::-1]
    assert px.run("invert", image, out=part) is part
    assert_same(canvas, np.pad(255 - image[..., ::-1], [(2, 2), (1, 2), (0, 0)]))
    for out, cause in [(image, "overlaps"), (read_only(image.copy()), "read-only"), (canvas, r"\(5, 6, 3\) of uint8")]:
        with pytest.raises(px.ImageError, match=cause):
            px.run("invert", image, out=out)


def test_tables_have_a_row_for_each_bin(noise):
    image = noise(20, 30, 3)
    counts = np.stack([np.bincount(image[..., c].ravel(), minlength=256) for c in range(3)], 1).astype(np.uint64)
    assert_same(px.run("histogram", image), counts)
    red = image[..., 0]
    np.testing.assert_allclose(px.run("statistics", red), [red.min(), red.max(), red.mean(), red.std()])


def test_camera_frames_are_arranged_as_opencv_has_them():
    frame = np.full((6, 8), 128, np.uint8)
    frame[:4] = 235
    white = np.full((4, 8, 3), 255, np.uint8)
    assert_same(px.run("color(rgb)", frame, color="nv12"), white)
    assert_same(px.run("color(i420)", white), frame)
    assert_same(px.run("color(rgb)", np.broadcast_to(np.uint8([235, 128]), (4, 8, 2)), color="yuyv"), white)


def test_half_floats_come_and_go(noise):
    image = noise(4, 5, dtype=np.float32)
    assert_same(px.run("convert(f16)", image), image.astype(np.float16))
    assert_same(px.run("convert(f32)", image.astype(np.float16)), image)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((4, 4), np.longdouble), {}, "float128; convert it to float32"),
        (np.zeros((4, 4), np.complex64), {}, "samples of complex64"),
        (np.full((4, 4), 2**31), {}, "samples from 2147483648 to 2147483648"),
        (np.zeros(4, np.uint8), {}, r"\(H, W\) or \(H, W, C\)"),
        (np.zeros((0, 4), np.uint8), {}, "sides"),
        (np.zeros((3, 8, 8), np.uint8), {}, 'axes="chw"'),
        (np.zeros((2, 8, 8, 3), np.uint8), {}, 'axes="nhwc"'),
        (np.zeros((8, 8), np.uint8), {"axes": "nhw"}, "needs 3 dimensions"),
        (np.zeros((8, 8), np.uint8), {"axes": "xy"}, "use one of"),
        (np.zeros((8, 8, 3), np.uint8), {"color": "lab"}, "use one of"),
        (np.zeros((8, 8, 4), np.uint8), {"color": "hsv"}, "4 channels cannot be hsv"),
        (np.zeros((8, 8), np.uint8), {"color": "nv12"}, "3H / 2"),
    ],
)
def test_an_array_that_holds_no_image_is_refused_with_the_cure(image, options, cause):
    with pytest.raises(px.ImageError, match=cause):
        px.run("invert", image, **options)


def test_other_mistakes_are_python_exceptions(noise):
    image = noise(4, 4)
    with pytest.raises(TypeError, match=r"pixlane\.read"):
        px.write("never.png", "photo.jpg")
    with pytest.raises(TypeError, match="Pipeline or its text"):
        px.run(image, "invert")
    with pytest.raises(px.PipelineError, match="dark"):
        px.run("subtract(dark)", image)
    with pytest.raises(px.Error, match="use auto, cpu, cuda"):
        px.run("invert", image, backend="cude")


def test_cuda_runs_or_says_why_not(noise):
    image = noise(4, 4)
    found = px.devices()
    assert found.threads >= 1
    assert found.simd_targets[-1] == "portable"
    if found.cuda_usable:
        assert_same(px.run("invert", image, backend="cuda"), 255 - image)
        return
    with pytest.raises(px.BackendError) as raised:
        px.run("invert", image, backend="cuda")
    assert found.cuda_problem in str(raised.value)


def test_explain_answers_for_another_machine():
    image = np.empty((4000, 6000), np.uint8)
    found = px.explain("median(7)", image, images=1000, memory="pinned", profile="h100")
    assert found.choice in ("cuda", "hybrid")
    assert found.forecasts["cuda"].total_ms < found.forecasts["cpu"].total_ms
    assert [group.stages for group in found.forecasts["cpu"].groups] == ["median"]
    assert "6000x4000 gray8" in str(found)
    assert px.explain("invert", image[:64, :64], profile="h100").choice == "cpu"


def test_an_overlap_anywhere_in_a_call_is_refused_before_anything_is_written():
    x, y, z = (np.full((8, 8), value, np.uint8) for value in (10, 20, 30))
    stack = np.full((3, 8, 8), 40, np.uint8)
    calls = [
        lambda: px.run("invert", [x, y], out=[y, x]),
        lambda: px.run("invert", [x, y], out=[z, y]),
        lambda: px.run("invert", [x, x], out=[z, z]),
        lambda: px.run("add(dark)", [x, x], inputs={"dark": y}, out=[z, y]),
        lambda: px.run("invert", stack[:2], axes="nhw", out=stack[1:]),
        lambda: px.run("invert", stack, axes="chw", out=np.lib.stride_tricks.as_strided(z, (3, 8, 8), (0, 8, 1))),
    ]
    for call in calls:
        with pytest.raises(px.ImageError, match=r"overlap|same memory"):
            call()
        assert [np.unique(each).tolist() for each in (x, y, z, stack)] == [[10], [20], [30], [40]]


@pytest.mark.filterwarnings("error")
def test_booleans_and_float64_are_taken_as_in_an_npy_file(tmp_path, noise):
    mask, reals = noise(5, 6) > 99, noise(5, 6, 3) / 7
    np.save(tmp_path / "a.npy", mask)
    assert_same(px.run("dilate", mask), px.run("dilate", px.read(tmp_path / "a.npy")))
    assert_same(px.run("minimum(m)", np.full((5, 6), 9, np.uint8), inputs={"m": mask}), mask.astype(np.uint8) * 9)
    with pytest.warns(px.Notice, match="rounded") as caught:
        assert_same(px.box(3)(reals), px.run("box(3)", reals.astype(np.float32)))
    assert [each.filename for each in caught] == [__file__]
    assert "rgb32f" in str(px.explain("box(3)", reals))
