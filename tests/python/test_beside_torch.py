"""pixlane and PyTorch in one process, whichever is imported and used first."""

import importlib.util
import subprocess
import sys

import pytest

USES = {
    "pixlane": """
import numpy, pixlane as px
found = px.devices()
assert px.run("invert", numpy.ones((9, 9), "uint8"), backend="cuda" if found.cuda_usable else "cpu").sum() == 81 * 254
""",
    "torch": """
import torch
ones = torch.ones(64, 64, device="cuda" if torch.cuda.is_available() else "cpu")
assert (ones @ ones).sum() == 64**3
# On a GPU this compiles a kernel with PyTorch's NVRTC.
assert torch.special.i0e(ones).isfinite().all()
""",
}
TOGETHER = """
assert bool((px.run("linear(2, 1)", ones) == 3).all())
try:
    px.run("median(4)", ones)
except px.PipelineError:
    pass
else:
    raise AssertionError("no exception came through")
# PyTorch for CUDA brings an NVRTC.
if torch.version.cuda and "no CUDA backend" not in found.cuda_problem:
    assert found.nvrtc_problem == ""
"""


@pytest.mark.parametrize("order", [("pixlane", "torch"), ("torch", "pixlane")], ids="-then-".join)
def test_both_work(without_cuda, order):
    if not importlib.util.find_spec("torch"):
        without_cuda("no PyTorch")
    script = "".join(USES[name] for name in order) + TOGETHER
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
