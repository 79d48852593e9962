"""Building pipelines from the stage functions, and the types that they declare."""

import ast
import inspect
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixlane as px


def test_every_stage_has_a_function_with_help_and_a_stub():
    listed = json.loads(subprocess.run(["pixlane", "stages", "--json"], capture_output=True, check=True).stdout)
    stub = ast.parse((Path(px.__file__).parent / "_stages.pyi").read_text())
    stubs = {each.name: each for each in stub.body if isinstance(each, ast.FunctionDef)}
    assert list(px.stages()) == [stage["name"] for stage in listed]
    for stage in listed:
        function, names = getattr(px, stage["name"]), [*(each["name"] for each in stage["parameters"]), "when"]
        arguments = stubs[stage["name"]].args
        assert " ".join(function.__doc__.split()).startswith(stage["help"])
        assert list(inspect.signature(function).parameters) == names
        assert [each.arg for each in arguments.args + arguments.kwonlyargs] == names


@pytest.mark.parametrize(
    ("built", "text"),
    [
        (lambda: px.gray() | px.tile_median(size=32), "gray | tile_median(32)"),
        (lambda: "gray" | px.threshold("50%") | "invert", "gray | threshold(50%) | invert"),
        (lambda: px.box((5, np.int64(3)), border="Wrap"), "box([5, 3], border=wrap)"),
        (lambda: px.correlate(np.eye(3)), "correlate([[1, 0, 0], [0, 1, 0], [0, 0, 1]])"),
        (lambda: px.rotate(np.float32(90), expand=True), "rotate(90, expand=true)"),
        (lambda: px.resize(width=640, height=None), "resize(width=640)"),
        (lambda: px.pad(10), "pad(10)"),
        (lambda: px.pad(left=10), "pad(left=10)"),
        (lambda: px.subtract(px.gaussian(2)), "soft = gaussian(2); subtract(soft)"),
        (lambda: px.gray().then(px.add(px.invert())), "g = gray; i = g | invert; g | add(i)"),
        (lambda: px.input("gray") | px.add(px.input()), "input(gray) | add(input)"),
        (lambda: px.stage("median", 5), "median(5)"),
    ],
)
def test_functions_build_what_text_does(built, text):
    assert built() == px.Pipeline(text)
    assert hash(built()) == hash(px.Pipeline(text))
    assert pickle.loads(pickle.dumps(built())) == built()


def test_a_pickle_keeps_an_input_that_hides_a_stage():
    for pipeline in (px.subtract(px.input("gray")), px.input("other") | px.invert()):
        assert pickle.loads(pickle.dumps(pipeline)).inputs == pipeline.inputs != []


@pytest.mark.parametrize(
    ("built", "error", "cause"),
    [
        (lambda: px.median(4), px.PipelineError, "odd"),
        (lambda: px.gaussian(sigm=1), px.PipelineError, "did you mean 'sigma'"),
        (lambda: px.gamma(float("nan")), px.PipelineError, "gamma"),
        (lambda: px.threshold("half%"), px.PipelineError, "not a percentage"),
        (lambda: px.add(np.zeros((4, 4, 3))), px.PipelineError, "inputs="),
        (lambda: px.gamma({}), TypeError, "not dict"),
        (lambda: px.gray() | px.invert, TypeError, r"invert\(\)"),
        (lambda: px.Pipeline("gray | blur"), ValueError, r"gray \| blur\n +\^"),
    ],
)
def test_a_mistake_is_refused_at_once(built, error, cause):
    with pytest.raises(error, match=cause):
        built()


def test_a_type_checker_knows_the_stages(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(
        "import numpy as np\n"
        "import pixlane as px\n"
        "pipeline: px.Pipeline = px.resize(width=640, filter='lanczos') | px.threshold('50%')\n"
        "pipeline(np.zeros((4, 4), np.uint8), backend='cpu').sum()\n"
        "px.resize(width=640, filter='sharpest')\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(px.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert [line.split(": ")[0] for line in output.splitlines() if ": error" in line] == ["user.py:5"], output


def test_a_supplied_input_hides_a_new_stage_whenever_the_text_is_parsed(noise):
    image, other = noise(5, 6), noise(5, 6)
    text = "moved = roll | invert; minimum(moved)"
    for pipeline in (text, px.Pipeline(text), pickle.loads(pickle.dumps(px.Pipeline(text)))):
        assert np.array_equal(px.run(pipeline, image, inputs={"roll": other}), np.minimum(image, 255 - other))
        assert np.array_equal(px.run(pipeline, image), np.minimum(image, 255 - image))
