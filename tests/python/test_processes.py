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


def run_python(code, *arguments):
    head = "import os, signal, sys, threading, time, numpy as np, pixlane as px\n"
    command = [sys.executable, "-c", head + code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)


@pytest.mark.parametrize(
    "call",
    ["px.run('median(5)', a)", "px.run('gray | clahe', [a, a[9:]])", "px.write(sys.argv[1], a); px.read(sys.argv[1])"],
)
def test_python_exits_cleanly_while_daemon_threads_are_inside_a_call(call, tmp_path):
    code = f"""
a = np.zeros((300, 300), np.uint8)
def work():
    while True:
        {call}
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)"""
    for _ in range(3):
        done = run_python(code, str(tmp_path / "a.png"))
        assert (done.returncode, done.stderr) == (0, "")


def test_python_exits_cleanly_while_daemon_threads_use_the_gpu(without_cuda):
    if problem := px.devices().cuda_problem:
        without_cuda(problem)
    code = """
a = np.zeros((2000, 2000), np.uint8)
def work():
    while True:
        px.run('gaussian(9) | clahe', a, backend='cuda')
px.run('invert', a, backend='cuda')
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(float(sys.argv[1]))"""
    for seconds in ("0", "0.05", "0.5", "2"):
        done = run_python(code, seconds)
        assert (done.returncode, done.stderr) == (0, "")


def test_ctrl_c_stops_one_call_that_would_take_an_hour():
    done = run_python("""
signal.signal(signal.SIGINT, signal.default_int_handler)
a = np.zeros((2000, 2000), np.uint8)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    px.run('bilateral(300, 25)', a, backend='cpu')
except KeyboardInterrupt:
    print(px.run('invert', a, backend='cpu').min(), signal.getsignal(signal.SIGINT) is signal.default_int_handler)""")
    assert done.stdout == "255 True\n", done.stderr


@pytest.mark.parametrize("handler", ["lambda *_: print('heard')", "signal.SIG_IGN"])
def test_a_call_finishes_if_ctrl_c_raises_nothing(handler):
    done = run_python(f"""
signal.signal(signal.SIGINT, {handler})
timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
timer.start()
result = px.run('bilateral(6, 25)', np.full((1000, 1000), 7, np.uint8), backend='cpu', threads=1)
timer.join()
print(np.unique(result))""")
    assert done.stdout == ("heard\n" if "print" in handler else "") + "[7]\n", done.stderr


@pytest.mark.parametrize(
    "call",
    [
        "px.lut(np.minimum(table + i, 65535))(a)",
        "px.run(f'lut({np.minimum(table + i, 65535).tolist()})', a)",
        "px.run('resize(3000, 3000) | statistics', [wide[:, : 2 * i + 1], wide[:, : 2 * i + 2]] * 2, **one_core)",
    ],
)
def test_the_caches_stay_bounded_in_bytes(call):
    done = run_python(f"""
a, wide, table = np.zeros((8, 8), np.uint16), np.zeros((8, 200), np.uint16), np.arange(65536)
one_core = dict(backend='cpu', threads=1)  # CUDA's own memory would count too.
for i in range(60):
    {call}
import ctypes
ctypes.CDLL(None).malloc_trim(0)  # malloc keeps up to 200 MB of what was freed, and not the same each time.
print(int(open('/proc/self/statm').read().split()[1]) * os.sysconf('SC_PAGESIZE') >> 20)""")
    assert int(done.stdout) < 350, done.stderr
