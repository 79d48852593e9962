"""Times 256 random crops from Python, made into a network's input, beside OpenCV and PyTorch.

Each contestant runs in a process of its own, and every call has new boxes. Those on the GPU need PyTorch with CUDA.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from timing import seconds_of

import pixlane as px

COUNT = 256
SIDE = 224
MEAN = [0.485, 0.456, 0.406]
DEVIATION = [0.229, 0.224, 0.225]
STEPS = (
    f"crop($x, $y, $w, $h) | resize({SIDE}, {SIDE}) | flip(x, when=$mirror) | "
    f"normalize({MEAN}, {DEVIATION}) | layout(planar)"
)
THREADS = len(os.sched_getaffinity(0))

Boxes = dict[str, Any]
Call = Callable[[Boxes], object]

random = np.random.default_rng(1)
widths, heights = random.integers(400, 601, COUNT), random.integers(300, 451, COUNT)
photographs = [random.integers(256, size=(h, w, 3), dtype=np.uint8) for w, h in zip(widths, heights, strict=True)]


def draw_boxes() -> Boxes:
    w, h = random.integers(widths // 3, widths + 1), random.integers(heights // 3, heights + 1)
    x, y = random.integers(widths - w + 1), random.integers(heights - h + 1)
    return {"x": x, "y": y, "w": w, "h": h, "mirror": random.integers(2, size=COUNT)}


def cut(images: list[Any], boxes: Boxes) -> list[tuple[Any, int]]:
    rows = zip(images, *(column.tolist() for column in boxes.values()), strict=True)
    return [(image[y : y + h, x : x + w], mirror) for image, x, y, w, h, mirror in rows]


def pixlane_cpu() -> Call:
    pipeline, out = px.Pipeline(STEPS), np.zeros((COUNT, 3, SIDE, SIDE), np.float32)
    return lambda boxes: pipeline(photographs, each=boxes, out=out, backend="cpu")


def opencv(pooled: bool) -> Call:
    """It neither antialiases nor mirrors, and divides by one deviation, so it does less."""
    cv2: Any = importlib.import_module("cv2")
    cv2.setNumThreads(1 if pooled else THREADS)
    settings = (1 / 255 / DEVIATION[0], (SIDE, SIDE), [255 * mean for mean in MEAN])
    if not pooled:
        return lambda boxes: cv2.dnn.blobFromImages([crop for crop, _ in cut(photographs, boxes)], *settings)
    pool, out = ThreadPoolExecutor(THREADS), np.zeros((COUNT, 3, SIDE, SIDE), np.float32)

    def call(boxes: Boxes) -> object:
        crops = cut(photographs, boxes)

        def share(first: int) -> None:
            for index in range(first, COUNT, THREADS):
                out[index] = cv2.dnn.blobFromImage(crops[index][0], *settings)[0]

        return list(pool.map(share, range(THREADS)))

    return call


def on_gpu(name: str) -> Call:
    torch: Any = importlib.import_module("torch")
    if not torch.cuda.is_available():
        raise ImportError("PyTorch has no GPU")
    tensors = [torch.from_numpy(image).cuda() for image in photographs]
    pipeline, out = px.Pipeline(STEPS), torch.empty((COUNT, 3, SIDE, SIDE), device="cuda")
    mean, deviation = (255 * torch.tensor(each, device="cuda").view(3, 1, 1) for each in (MEAN, DEVIATION))
    pinned = torch.empty(sum(image.size for image in photographs), dtype=torch.uint8).pin_memory()
    uploaded = pinned.cuda()
    stack = torch.randint(256, (4096, 64, 64, 3), dtype=torch.uint8, device="cuda")
    blur, blurred = px.Pipeline("gaussian(1, 5)"), torch.empty_like(stack)

    def in_torch(boxes: Boxes) -> object:
        for index, (crop, mirror) in enumerate(cut(tensors, boxes)):
            planes = crop.permute(2, 0, 1)[None].float()
            small = torch.nn.functional.interpolate(planes, (SIDE, SIDE), mode="bilinear", antialias=True)[0]
            out[index] = small.flip(2) if mirror else small
        return out.sub_(mean).div_(deviation)

    calls: dict[str, Call] = {
        "list": lambda boxes: pipeline(tensors, each=boxes, out=out),
        "pageable": lambda boxes: pipeline(photographs, each=boxes, out=out),
        "upload": lambda _: uploaded.copy_(pinned, non_blocking=True),
        "torch": in_torch,
        "stack": lambda _: blur(stack, axes="nhwc", out=blurred),
    }
    return lambda boxes: (calls[name](boxes), torch.cuda.synchronize())


CONTESTANTS: dict[str, Callable[[], Call]] = {
    "pixlane on the CPU (target: twice as fast as OpenCV)": pixlane_cpu,
    "OpenCV's blobFromImages": lambda: opencv(False),
    "OpenCV's blobFromImage on a pool of threads": lambda: opencv(True),
    "pixlane, from a list of GPU tensors (target: 2)": lambda: on_gpu("list"),
    "PyTorch, from a list of GPU tensors": lambda: on_gpu("torch"),
    "pixlane, from pageable memory (target: 1.5 uploads)": lambda: on_gpu("pageable"),
    "a plain upload of the images, from pinned memory": lambda: on_gpu("upload"),
    "pixlane, gaussian(1, 5) on a stack of 4096 (target: 0.15)": lambda: on_gpu("stack"),
}


def milliseconds(call: Call) -> float:
    # Meanwhile, the kernels compile.
    for seconds in (2, 0.5):
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < 5 or time.perf_counter() < end:
            times.append(1e3 * seconds_of(partial(call, draw_boxes())))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=int, help="the number of one contestant, which then runs in this process")
    only = parser.parse_args().only
    if only is None:
        print(f"{THREADS} threads", flush=True)
        for index in range(len(CONTESTANTS)):
            subprocess.run([sys.executable, __file__, "--only", str(index)], check=True)
        return
    name, make = list(CONTESTANTS.items())[only]
    try:
        print(f"{name:<60} {milliseconds(make()):9.3f} ms")
    except ImportError as error:
        print(f"{name:<60} skipped: {error}")


if __name__ == "__main__":
    main()
