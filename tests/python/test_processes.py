"""Threads, signals and child processes."""

import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import formulas
import numpy as np
import pytest
from formulas import assert_same

import pixlane as px


def test_python_goes_on_while_a_pipeline_runs():
    # With the GIL held throughout, no thread could see the result half written.
    image = np.full((2000, 2000), 7, np.uint8)
    out = np.zeros_like(image)
    worker = threading.Thread(
        target=px.run, args=("median(31)", image), kwargs={"out": out, "backend": "cpu", "threads": 1}
    )
    seen = set()
    worker.start()
    while worker.is_alive():
        seen.add((int(out[0, 0]), int(out[-1, -1])))
        time.sleep(0.001)
    assert (7, 0) in seen


def test_threads_share_the_engine(noise):
    images = [noise(50 + i % 5, 60, 3) for i in range(100)]
    with ThreadPoolExecutor(8) as pool:
        for image, result in zip(images, pool.map(px.dilate(3), images), strict=True):
            assert_same(result, formulas.dilate3(image))


INTERRUPTED = """
import numpy as np, pixlane as px, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
stack = np.broadcast_to(np.full((400, 400), 7, np.uint8), (5000, 400, 400))
out = np.zeros((5000, 1, 1), np.uint8)
def announce():
    while not out[0].any():
        pass
    print("started", flush=True)
threading.Thread(target=announce, daemon=True).start()
try:
    px.run("median(31) | tile_max(400)", stack, axes="nhw", out=out, backend="cpu", threads=1)
except KeyboardInterrupt:
    print(np.count_nonzero(out), px.run("invert", stack[0])[0, 0])
"""


def test_ctrl_c_stops_a_batch_and_leaves_the_engine_usable():
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "started\n"
        child.send_signal(signal.SIGINT)
        finished, inverted = map(int, child.communicate(timeout=120)[0].split())
    assert 0 < finished < 5000
    assert inverted == 248


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_pools_work_after_the_parent_has_run(noise, method):
    images = [noise(600, 700, 3) for _ in range(6)]
    pipeline = px.dilate(3)
    px.devices()
    pipeline(images)
    with multiprocessing.get_context(method).Pool(2) as pool:
        for image, result in zip(images, pool.map_async(pipeline, images).get(120), strict=True):
            assert_same(result, formulas.dilate3(image))
        with pytest.raises(px.PipelineError, match="crop"):
            pool.apply_async(px.run, ("crop(0, 0, 9999, 1)", images[0])).get(120)
