"""Times formulas and measured values on 8K images: on one CPU thread beside NumPy, numexpr, albumentations and a C++
loop, or with --gpu beside a copy, a CuPy kernel and the prebuilt kernels. Each side has a process of its own."""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from timing import rows_of_map, seconds_of

HEIGHT, WIDTH = 4320, 7680
Array = Any  # NumPy's or CuPy's.
Job = Callable[[], object]


@dataclass(frozen=True)
class Case:
    pipeline: str  # `other` is a second image.
    dtype: str
    channels: int = 1
    kernel: str = ""  # The same in CUDA C, for one sample.
    limits: dict[str, float] = field(default_factory=dict)  # The most that ours may take, in units of each peer's time.

    @property
    def format(self) -> str:
        return ("gray" if self.channels == 1 else "rgb") + {"uint8": "8", "uint16": "16", "float32": "32f"}[self.dtype]


BRANCHES = "formula(if(v > 0.5, (v - other) / (v + other + 0.001), sqrt(v * v + other * other) * 0.5))"
BRANCHES_IN_C = "v > 0.5f ? (v - other) / (v + other + 0.001f) : sqrtf(v * v + other * other) * 0.5f"
POLYNOMIAL = "(" * 9 + "v" + "".join(f" * v + 0.{n}5)" for n in range(1, 10)) + " * v - v"
ADJUST = "adjust(brightness=1.2, contrast=0.8, saturation=1.4, hue=0.1)"
MEASURED = ("measure(percentile, percent=99)", "stretch")
FORMATS = (("uint8", 1), ("uint8", 3), ("uint16", 1), ("float32", 1))
AT_COPY_SPEED = {"copy": 1.25}

CPU_CASES = [
    Case(BRANCHES, "float32", limits={"numpy": 0.2, "numexpr": 0.2, "loop": 2}),
    Case(ADJUST, "uint8", 3, limits={"albumentations": 0.5}),
    *(Case(text, *form, limits={"percentile": 0.2}) for text in MEASURED for form in FORMATS),
]
GPU_CASES = [
    Case(f"formula({POLYNOMIAL})", "float32", 1, POLYNOMIAL.replace("5)", "5f)"), AT_COPY_SPEED),
    Case(BRANCHES, "float32", 1, BRANCHES_IN_C),
    *(
        Case(
            "formula(min(abs(v - other) * 1.5 + v * 0.25, other + 9) - 3)",
            "uint8",
            channels,
            "fminf(fabsf(v - other) * 1.5f + v * 0.25f, other + 9) - 3",
            AT_COPY_SPEED,
        )
        for channels in (1, 3)
    ),
    Case("formula([r, g, b, clamp(255 - 6 * (g - max(r, b)), 0, 255)])", "uint8", 3, limits=AT_COPY_SPEED),
    Case("formula((g - r) / (g + r), type=f32)", "uint8", 3, limits=AT_COPY_SPEED),
    Case(
        "formula(pow(v, other) + sin(v) * exp(other) - log(v))",
        "float32",
        1,
        "powf(v, other) + sinf(v) * expf(other) - logf(v)",
    ),
    Case("formula(v * (1 - hypot(x, y) / width / 2))", "uint8", 3, "v * (1 - hypotf(x, y) / W / 2)"),
    *(
        Case(
            "formula(abs(v[1, 0] - v[-1, 0]) + abs(v[0, 1] - v[0, -1]))",
            *form,
            "fabsf(at(1, 0) - at(-1, 0)) + fabsf(at(0, 1) - at(0, -1))",
        )
        for form in FORMATS
    ),
    Case("formula(v[100, -127] * 0.5 + v[-9, 77] * 0.5)", "float32", 1, "at(100, -127) * 0.5f + at(-9, 77) * 0.5f"),
    Case(ADJUST, "uint8", 3, limits={"copy": 5}),
    *(Case(text, *form, limits={"copy": 5}) for text in ("measure(deviation)", *MEASURED) for form in FORMATS),
]


def noise(case: Case, library: ModuleType) -> list[Array]:
    full = 1 if case.dtype == "float32" else np.iinfo(case.dtype).max + 1
    generator = library.random.default_rng(1)
    return [(generator.random((HEIGHT, WIDTH, case.channels), "float32") * full).astype(case.dtype) for _ in "vq"]


def ours(case: Case, v: Array, other: Array) -> Job:
    pipeline = import_module("pixlane").Pipeline(case.pipeline)
    call = partial(pipeline, v, inputs={"other": other} if "other" in case.pipeline else None, backend="cpu", threads=1)
    return partial(call, out=call())


def fused_loop(v: Array, q: Array) -> Job:
    source = f"""#include <math.h>
        extern "C" void loop(const float* vs, const float* qs, float* __restrict out) {{
          for (int i = 0; i < {v.size}; ++i) {{ const float v = vs[i], other = qs[i]; out[i] = {BRANCHES_IN_C}; }} }}"""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-shared", "-fPIC"]
        subprocess.run(["c++", *flags, "-xc++", "-", "-o", f"{folder}/loop.so"], input=source, text=True, check=True)
        loop = ctypes.CDLL(f"{folder}/loop.so").loop
    out = np.empty_like(v)
    return lambda: loop(*(ctypes.c_void_p(array.ctypes.data) for array in (v, q, out)))


def cpu_job(side: str, case: Case) -> Job:
    v, q = noise(case, np)
    if side == "numpy":
        return lambda: np.where(v > 0.5, (v - q) / (v + q + 0.001), np.sqrt(v * v + q * q) * 0.5)
    if side == "numexpr":
        names = {"v": v, "q": q, "half": np.float32(0.5), "tiny": np.float32(0.001)}
        text = "where(v > half, (v - q) / (v + q + tiny), sqrt(v * v + q * q) * half)"
        return partial(import_module(side).evaluate, text, names, out=np.empty_like(v))
    if side == "albumentations":
        import_module("cv2").setNumThreads(1)
        jitter = import_module(side).ColorJitter((1.2, 1.2), (0.8, 0.8), (1.4, 1.4), (0.1, 0.1), p=1)
        return partial(jitter, image=v)
    if side == "percentile":
        return partial(np.percentile, v, [1, 99] if case.pipeline == "stretch" else 99, axis=(0, 1))
    return fused_loop(v, q) if side == "loop" else ours(case, v, q)


def cpu_time(side: str, case: Case) -> float:
    job = cpu_job(side, case)
    return 1e3 * statistics.median(seconds_of(job) for _ in range(5))


def cupy_job(case: Case, cupy: ModuleType) -> Job:
    v, other = noise(case, cupy)
    preamble = f"""constexpr int W = {WIDTH}, H = {HEIGHT}, C = {case.channels};
        #define at(dx, dy) float(vs[(min(max(y + (dy), 0), H - 1) * W + min(max(x + (dx), 0), W - 1)) * C + c])"""
    stored = "value" if case.dtype == "float32" else f"fminf(fmaxf(value + 0.5f, 0), {np.iinfo(case.dtype).max})"
    body = f"""const int n = i, c = n % C, x = n / C % W, y = n / C / W;
        const float v = vs[n], other = others[n], value = {case.kernel};
        out = {stored};"""
    kernel = cupy.ElementwiseKernel("raw T vs, raw T others", "T out", body, "peer", preamble=preamble)
    return partial(kernel, v.ravel(), other.ravel(), cupy.empty(v.size, v.dtype))


def cupy_time(case: Case) -> float:
    cupy = import_module("cupy")
    # The L2 cache holds none of a job's images when its turn comes again.
    jobs = [cupy_job(case, cupy) for _ in range(4)]
    start, end, times = cupy.cuda.Event(), cupy.cuda.Event(), []
    for _ in range(5):
        start.record()
        for job in jobs * 4:
            job()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) / 16)
    return float(statistics.median(times))


def times_from_map(program: str, cases: list[Case]) -> dict[str, list[float]]:
    rows = rows_of_map(program, (f"{case.format} {WIDTH}x{HEIGHT} {case.pipeline}" for case in cases), quiet=True)
    columns = {"pixlane": "us", "copy": "copy_us", "prebuilt": "without_nvrtc_us"}
    return {side: [float(row[column]) / 1e3 for row in rows] for side, column in columns.items()}


def times_in_own_process(side: str) -> list[float]:
    settings = {"NUMEXPR_NUM_THREADS": "1", "NO_ALBUMENTATIONS_UPDATE": "1"}
    printed = subprocess.check_output([sys.executable, *sys.argv, f"--side={side}"], env=os.environ | settings)
    return [float(word) for word in printed.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="needs CuPy")
    parser.add_argument("--map", default="build/bin/pixlane-bench-map", help="the program that times the GPU")
    parser.add_argument("--only", default="", help="the cases whose pipeline holds this text")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    cases = [case for case in (GPU_CASES if arguments.gpu else CPU_CASES) if arguments.only in case.pipeline]
    limits = [case.limits | ({"cupy": 1.3} if case.kernel else {}) for case in cases]
    if side := arguments.side:
        timed = cupy_time if arguments.gpu else partial(cpu_time, side)
        print(*(timed(case) if side in (*own, "pixlane") else 0 for case, own in zip(cases, limits, strict=True)))
        return
    times = times_from_map(arguments.map, cases) if arguments.gpu else {}
    times |= {side: times_in_own_process(side) for side in {"pixlane"}.union(*limits) - set(times)}
    for index, case in enumerate(cases):
        mine = times["pixlane"][index]
        print(f"{mine:9.3f} ms  {case.format} {case.pipeline}")
        for side, most in (limits[index] | ({"prebuilt": 4} if arguments.gpu else {})).items():
            theirs = times[side][index]
            ratio = theirs / mine if side == "prebuilt" else mine / theirs
            print(f"{theirs:9.3f}     {side:15}{ratio:6.2f}, {'within' if ratio <= most else 'MISSES'} {most}")


if __name__ == "__main__":
    main()
