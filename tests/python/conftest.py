"""What the tests of the Python package share."""

import importlib
import importlib.util
import os
import subprocess

import numpy as np
import pytest

import pixlane as px

_outcomes = set()


def pytest_runtest_logreport(report):
    if report.when == "call" or report.skipped:
        _outcomes.add(report.outcome)


def pytest_sessionfinish(session):
    """Lets CTest show a file as skipped if none of its tests ran."""
    if session.exitstatus == pytest.ExitCode.OK and _outcomes == {"skipped"}:
        session.exitstatus = 77


@pytest.fixture
def without_cuda():
    """Skips a test with the reason or, under PIXLANE_REQUIRE_CUDA=1, fails it."""
    return pytest.fail if os.environ.get("PIXLANE_REQUIRE_CUDA") == "1" else pytest.skip


@pytest.fixture
def gpu(without_cuda):
    if problem := px.devices().cuda_problem:
        without_cuda(problem)


@pytest.fixture
def library(without_cuda):
    """Imports a library that a run on a GPU must have."""
    return lambda name: importlib.import_module(name) if importlib.util.find_spec(name) else without_cuda(f"no {name}")


@pytest.fixture(params=["reference", "cpu", "cuda"])
def backend(request, without_cuda):
    if request.param == "cuda" and (problem := px.devices().cuda_problem):
        without_cuda(problem)
    return request.param


@pytest.fixture
def noise():
    generator = np.random.default_rng(1)
    return lambda *shape, dtype=np.uint8: generator.integers(0, 256, shape).astype(dtype)


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pixlane(tmp_path):
    """`pixlane run` in the test's folder. It gives what was printed, which for a failure is its message."""

    def run(*arguments, status=0):
        done = subprocess.run(["pixlane", "run", *arguments], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
