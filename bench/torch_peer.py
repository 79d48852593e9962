"""Times PyTorch beside bench/batch.cpp: 256 images of mixed sizes on the GPU, made into a network's input.

Needs PyTorch with CUDA. The steps are those that torchvision takes for a tensor, and results are left unstacked.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import time
from typing import Any

PHOTOGRAPHS = 256
SHORTER = 256
CROP = 224
RUNS = 15
TARGET = 5

# It is too large to install for the linters' sake.
torch: Any = importlib.import_module("torch")


def shape_of(index: int) -> tuple[int, int]:
    longer = 500 + index * 97 % PHOTOGRAPHS * 6
    shorter = longer * 3 // 4 if index % 2 == 0 else longer * 2 // 3
    return (longer, shorter) if index % 3 == 0 else (shorter, longer)


def torch_ms() -> float:
    images = [torch.randint(256, (*shape_of(i), 3), dtype=torch.uint8, device="cuda") for i in range(PHOTOGRAPHS)]
    mean = torch.tensor([0.485, 0.456, 0.406], device="cuda").view(3, 1, 1) * 255
    deviation = torch.tensor([0.229, 0.224, 0.225], device="cuda").view(3, 1, 1) * 255

    def prepare(image: object) -> object:
        planes = torch.permute(image, (2, 0, 1))[None].float()
        height, width = (SHORTER * side // min(planes.shape[2:]) for side in planes.shape[2:])
        small = torch.nn.functional.interpolate(planes, (height, width), mode="bilinear", antialias=True)
        top, left = round((height - CROP) / 2), round((width - CROP) / 2)
        return (small[0, :, top : top + CROP, left : left + CROP] - mean).div_(deviation).contiguous()

    times = []
    for _ in range(RUNS + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        results = [prepare(image) for image in images]
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
        del results
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="the path of pixlane-bench")
    command = [parser.parse_args().bench, "--benchmark_filter=photographs/", "--benchmark_format=json"]
    ours = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["benchmarks"]
    for each in ours:
        if "error_message" in each:
            raise SystemExit(f"{each['name']}: {each['error_message']}")
    peer = torch_ms()
    print(f"PyTorch {torch.__version__}: {peer:.2f} ms; the target is {TARGET} times as fast")
    for each in ours:
        own = each["median_us"] / 1e3
        print(f"pixlane, {each['name'].split('/')[1]}: {own:.2f} ms, {peer / own:.2f} times as fast")


if __name__ == "__main__":
    main()
