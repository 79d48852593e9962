"""Variables, values for each image, stacks, several results and `transform`."""

import pickle

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

CROPS = "crop($x, 1, $w, 9) | resize(8, 6) | flip(x, when=$mirror) | normalize(0.5, 0.25) | layout(planar)"
BOXES = {"x": np.array([0, 3, 5]), "w": [20, 11, 4], "mirror": np.array([True, False, True])}


def alone(image, index):
    x, w, mirror = (int(column[index]) for column in BOXES.values())
    text = CROPS.replace("$x", str(x)).replace("$w", str(w)).replace("$mirror", str(mirror))
    return px.run(text, image, backend="reference")


def test_values_give_the_bytes_of_the_written_text(noise):
    image = noise(20, 30, 3)
    values = {"gain": np.array([1, 0.5, 2]), "m": np.array([[1, 0, 3], [0, 1, 4]]), "level": "40%"}
    found = px.run("linear($gain) | warp_affine($m) | minimum($level)", image, values=values)
    assert_same(found, px.run("linear([1, 0.5, 2]) | warp_affine([[1, 0, 3], [0, 1, 4]]) | minimum(40%)", image))


def test_functions_take_variables_and_survive_pickling():
    pipeline = px.gaussian(px.variable("s")) | px.flip("x", when="$on")
    assert pipeline == px.Pipeline("gaussian($s) | flip(x, when=$on)") == pickle.loads(pickle.dumps(pipeline))
    assert pipeline.variables == ["s", "on"]


@pytest.mark.parametrize("into", ["new arrays", "a list", "one array"])
def test_each_image_of_a_list_takes_its_own_values(noise, into):
    images = [noise(10 + i, 20 + i, 3) for i in range(3)]
    block = np.zeros((3, 3, 6, 8), np.float32)
    out = {"new arrays": None, "a list": list(block), "one array": block}[into]
    results = px.run(CROPS, images, each=BOXES, out=out)
    assert out is None or results is out
    for index, image in enumerate(images):
        assert_same(results[index], alone(image, index))


def test_a_stack_takes_values_for_each_image(noise):
    stack = noise(3, 12, 25, 3)
    assert_same(px.run(CROPS, stack, axes="nhwc", each=BOXES), np.stack([alone(stack[i], i) for i in range(3)]))


def test_a_list_may_mix_formats_and_give_results_of_any_size(noise):
    images = [noise(9, 9), noise(9, 12, 3), noise(9, 9, 4, dtype=np.float32)]
    results = px.run("crop(0, 0, $w, 2)", images, each={"w": [3, 4, 5]})
    for image, result, width in zip(images, results, [3, 4, 5], strict=True):
        assert_same(result, image[:2, :width])


def test_matrices_come_one_for_each_image(noise):
    images = [noise(9, 9)] * 2
    matrices = np.array([[[1, 0, 2], [0, 1, 0]], [[1, 0, 0], [0, 1, 3]]])
    right, down = px.run("warp_affine($m)", images, each={"m": matrices})
    assert_same(right[:, 2:], images[0][:, :-2])
    assert_same(down[3:], images[0][:-3])


def test_an_image_and_its_mask_take_the_same_geometry(noise):
    images, masks = [noise(12, 20 + i, 3) for i in range(3)], [noise(12, 20 + i) for i in range(3)]
    text = """
        image = crop($x, 1, $w, 9) | flip(x, when=$mirror)
        labels = mask | crop($x, 1, $w, 9) | flip(x, when=$mirror)
        output(image, labels)
    """
    results = px.run(text, images, each={**BOXES, "mask": masks})
    for name, sources in (("image", images), ("labels", masks)):
        for source, result, x, w, mirror in zip(sources, results[name], *BOXES.values(), strict=True):
            assert_same(result, source[1:10, x : x + w][:, :: -1 if mirror else 1])


def test_several_results_are_a_dict_and_go_into_one(noise):
    image = noise(20, 30, 3)
    smooth = px.gray() | px.box(3)
    pipeline = px.output(mask=smooth | px.otsu(), counts=smooth | px.histogram())
    mask = np.zeros((20, 30), np.uint8)
    results = pipeline(image, out={"mask": mask})
    assert list(results) == pipeline.results == ["mask", "counts"]
    assert results["mask"] is mask
    for name, result in results.items():
        assert_same(result, pipeline.only(name)(image))
    with pytest.raises(px.ImageError, match="out has 'maks'"):
        pipeline(image, out={"maks": mask})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [0, 3]}, r"\$x has 2 values for 3 images"),
        ({"x": [0, float("nan"), 1]}, r"image 1: \$x = nan"),
        ({"x": [0, 0, 19]}, r"image 2: \$x = 19.*outside an image of 22x12"),
        ({"x": np.zeros((3, 2))}, r"image 0: \$x = \[0, 0\]"),
        ({"x": [0, [1, 2], 0]}, r"image 1: \$x = \[1, 2\]"),
        ({"x": [0, None, 0]}, r"image 1: \$x"),
        ({"x": 3}, r"\$x.*values="),
        ({"y": [1, 2, 3]}, "'y'.*no such variable"),
    ],
)
def test_a_mistake_names_its_variable_and_image_and_nothing_is_written(noise, change, message):
    out = np.zeros((3, 3, 6, 8), np.float32)
    with pytest.raises(px.Error, match=message):
        px.run(CROPS, [noise(10 + i, 20 + i, 3) for i in range(3)], each=BOXES | change, out=out)
    assert not out.any()


def test_a_result_that_does_not_fit_out_names_its_image(noise):
    out = np.zeros((3, 2, 4), np.uint8)
    with pytest.raises(px.ImageError, match=r"image 2: \$w = 5: .*4x2.*5x2"):
        px.run("crop(0, 0, $w, 2)", [noise(9, 9)] * 3, each={"w": [4, 4, 5]}, out=out)
    assert not out.any()
    with pytest.raises(px.ImageError, match=r"image 2: \$w = 5"):
        px.run("crop(0, 0, $w, 2)", noise(3, 9, 9), axes="nhw", each={"w": [4, 4, 5]})


def test_an_empty_batch_gives_nothing():
    assert px.run("linear($gain)", [], each={"gain": []}) == []
    assert px.run("linear($gain)", np.zeros((0, 4, 4), np.uint8), axes="nhw", values={"gain": 2}).shape == (0, 4, 4)


def test_transform_maps_positions_for_each_image():
    pipeline = px.Pipeline("crop($x, 0, 100, 50) | letterbox(200, 200)")
    assert pipeline.output_spec((60, 300, 3), values={"x": 7}) == ((200, 200, 3), "uint8")
    assert pipeline.transform((60, 300, 3), values={"x": 7}).tolist() == [[2, 0, -14], [0, 2, 50], [0, 0, 1]]
    assert pipeline.transform([(60, 300, 3), (90, 110)], each={"x": [7, 9]})[:, 0, 2].tolist() == [-14, -18]
    assert px.Pipeline("a = flip(y); output(a)").transform((8, 4), result="a")[1].tolist() == [0, -1, 8]
    with pytest.raises(px.PipelineError, match="histogram"):
        px.histogram().transform((8, 8))


def test_explain_takes_values_and_the_results_memory(noise):
    told = str(px.explain("gaussian($s)", noise(48, 64, 3), values={"s": 2}, result_memory="device"))
    assert "gaussian" in told
    assert "device" in told
