"""Pillow's images are taken for what their mode says."""

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

Image = pytest.importorskip("PIL.Image")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def picture(noise):
    return Image.fromarray(noise(6, 8, 3))


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "HSV"])
def test_other_colour_models_become_rgb(mode, picture, tmp_path):
    image = picture.convert(mode)
    expected = np.asarray(image.convert("RGB"))
    assert_same(px.run("input", image), expected)
    assert px.run("absdiff(other)", expected, inputs={"other": image}).max() == 0
    px.write(tmp_path / "a.png", image)
    assert_same(px.read(tmp_path / "a.png"), expected)


@pytest.mark.parametrize(("mode", "color"), [("CMYK", "bands"), ("YCbCr", "ycbcr")])
def test_color_says_what_the_samples_are_whatever_the_mode(mode, color, picture):
    image = picture.convert(mode)
    assert_same(px.run("invert", image, color=color), 255 - np.asarray(image))


@pytest.mark.parametrize(
    ("pipeline", "color"), [("invert", "rgb"), ("gray", None), ("color(bgr)", None), ("resize(4, 4) | gray", None)]
)
def test_a_palette_expands_where_a_picture_is_meant(pipeline, color, picture):
    image = picture.quantize(16)
    assert_same(px.run(pipeline, image, color=color), px.run(pipeline, np.asarray(image.convert("RGB"))))


def test_a_palette_with_transparency_expands_to_rgba(picture):
    image = picture.quantize(16)
    image.info["transparency"] = 3
    assert_same(px.run("input", image, color="rgb"), np.asarray(image.convert("RGBA")))


def test_a_palette_otherwise_keeps_its_indices(picture):
    image = picture.quantize(16)
    assert_same(px.run("gray", image, color="gray"), np.asarray(image))
    with pytest.warns(px.Notice, match=r'color="rgb".*color="gray"'):
        assert_same(px.run("flip(x)", image), np.asarray(image)[:, ::-1])


def test_one_bit_is_black_and_white(picture):
    image = picture.convert("1")
    assert_same(px.run("input", image), np.asarray(image.convert("L")))
