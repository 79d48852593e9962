"""The manual's recipe for several GPUs, with two workers on this machine, which share its GPU if it has one."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from formulas import assert_same
from manual import example_with

import pixlane as px

distributed = pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")


@contextmanager
def running(script):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "ADDRESS": "127.0.0.1", "GPUS": "0 0"}
    with subprocess.Popen(["bash", "-euc", script], env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("backend", ["cpu", "cuda"], indirect=True)
def test_two_workers_share_an_array_and_a_folder(in_scratch, noise, backend):
    slide = noise(1000, 1200, 3)
    zarr.create_array("slide.zarr", data=slide, chunks=(256, 256, 3))
    for index in range(12):
        Path(f"photos/{index % 2}").mkdir(parents=True, exist_ok=True)
        px.write(f"photos/{index % 2}/{index}.jpg", slide[50 * index :][:300])
    client_script = example_with("Client(scheduler_file").replace('"cuda"', repr(backend))

    with (
        running(example_with("dask scheduler")),
        running(example_with("dask worker")),
        distributed.Client(scheduler_file="cluster.json", timeout=120) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        done = subprocess.run([sys.executable, "-c", client_script], capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        # The workers cannot import this file, so a named function would not reach them.
        states = list(
            client.run(
                lambda dask_worker: (dask_worker.state.executed_count, os.environ["CUDA_VISIBLE_DEVICES"])
            ).values()
        )
    assert [(tasks > 0, gpu) for tasks, gpu in states] == [(True, "0"), (True, "0")]
    assert_same(zarr.open_array("clean.zarr")[:], px.run("median(7) | gaussian(2)", slide, backend="cpu"))
    for index in range(12):
        expected = px.run("resize(width=160)", f"photos/{index % 2}/{index}.jpg", backend="cpu")
        assert_same(px.read(f"out/{index % 2}/{index}.png"), expected)
