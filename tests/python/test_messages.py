"""Errors speak of Python's own functions and arguments, and their advice works."""

import json
import re

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

IMAGE = np.zeros((4, 4), np.uint8)
ODD_VALUES = [None, 1.5, -1, 2**70, "text", "\udc80", "a\0.png", b"bytes", object(), (1,), {1: IMAGE}, np.int64(1)]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    px.write("a.png", IMAGE)


def refusal(call):
    with pytest.raises(px.Error) as caught:
        call()
    assert "--" not in str(caught.value)
    return str(caught.value)


def test_advice_on_pages_and_limits_can_be_followed():
    px.write("a.tif", [IMAGE, IMAGE + 1])
    assert re.search(r"page=.*read_pages$", refusal(lambda: px.read("a.tif")))
    assert_same(px.read("a.tif", page=1), px.read_pages("a.tif")[1])
    assert "max_pixels=" in refusal(lambda: px.read("a.png", max_pixels=3))
    assert "{page}" not in refusal(lambda: px.write("b.png", [IMAGE, IMAGE]))


def test_advice_on_a_missing_input_can_be_followed():
    advice = re.search(r"supply it \((.*)\)", refusal(lambda: px.run("subtract(dark)", IMAGE)))
    assert_same(eval(f"px.run('subtract(dark)', array, {advice[1]})", {"px": px, "array": IMAGE}), IMAGE)


def test_a_missing_function_suggests_a_stage():
    with pytest.raises(AttributeError, match="did you mean 'unsharp'"):
        px.sharpen  # noqa: B018
    assert not hasattr(px, "sepia")


def test_mixing_scales_is_a_notice():
    with pytest.warns(px.Notice, match="rescaled"):
        px.run("convert(f32) | absdiff(dark)", IMAGE, inputs={"dark": IMAGE})


def test_tables_are_written(noise):
    image = noise(9, 7, 3)
    px.write("a.json", px.run("statistics", image), color="bgr")
    assert json.loads(open("a.json").read())["blue"]["maximum"] == image[..., 0].max()  # noqa: SIM115
    for pipeline in ("histogram(5)", "gray | histogram", "statistics", "gray | statistics"):
        table = px.run(pipeline, image)
        px.write("a.npy", table)
        assert_same(np.load("a.npy"), table)
        px.write("a.csv", table)
        columns = np.genfromtxt("a.csv", delimiter=",", skip_header=1)[:, 1:]
        np.testing.assert_array_equal(columns, table.reshape(len(table), -1))
    assert "write .csv" in refusal(lambda: px.write("a.png", px.run("histogram", image)))


CALLS = {
    px.run: {"pipeline": "invert", "images": IMAGE},
    px.invert(): {"images": IMAGE},
    px.explain: {"pipeline": "invert", "image": IMAGE},
    px.read: {"path": "a.png"},
    px.read_pages: {"path": "a.png"},
    px.write: {"path": "b.png", "image": IMAGE},
    px.Pipeline: {"text": "invert"},
    px.input: {"name": "dark"},
    px.gaussian: {"sigma": 1},
    (lambda name: px.stage(name)): {"name": "invert"},
}
OPTIONS = "backend color axes inputs out threads device images memory profile page orient max_pixels quality border"


@pytest.mark.parametrize("call", CALLS)
def test_no_error_of_the_binding_gets_through(call):
    messages = []
    for name in {*CALLS[call], *OPTIONS.split(), "compression", "\udc80"}:
        for value in ODD_VALUES:
            try:
                call(**{**CALLS[call], name: value})
            except (TypeError, px.Error) as error:
                messages.append(str(error))
    assert messages
    assert not [message for message in messages if re.search("incompatible|_native|std::", message)]
