"""Adds to an unpacked wheel the licence of all that it bundles: `wheel_licences.py WHEEL_FOLDER BUILD_FOLDER`.

It fails if the wheel bundles a library that NOTICE does not name.
"""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

HEADER_PACKAGES = ("libeigen3-dev", "nlohmann-json3-dev", "libcli11-dev")


def debian_licence(package: str) -> Path:
    return Path("/usr/share/doc", package, "copyright")


def package_of(library: str) -> str:
    owners = subprocess.run(["dpkg", "-S", f"*/{library}.so.*"], capture_output=True, text=True, check=True).stdout
    return owners.partition(":")[0]


def cuda_licences(build: Path) -> dict[str, Path]:
    found = re.search(r"^CMAKE_CUDA_COMPILER:\w+=(.+)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    if not found:
        return {}
    toolkit = Path(found[1]).resolve().parents[1]
    # Where NVIDIA's installer, its wheels and its Debian packages put it.
    places = [
        *toolkit.glob("EULA.txt"),
        *toolkit.glob("**/nvidia_cuda_runtime-*.dist-info/licenses/License.txt"),
        *Path("/usr/share/doc").glob("cuda-cudart*/copyright"),
    ]
    if not places:
        sys.exit(f"error: the licence of the CUDA runtime is not in {toolkit}")
    # A CCCL that came with the toolkit is covered by the toolkit's file.
    return {"cuda-runtime": places[0], "cccl": next(build.glob("cccl-*/*.dist-info/licenses/License.txt"), places[0])}


def main(wheel: Path, build: Path) -> None:
    folder = next(wheel.glob("*.dist-info")) / "licenses"
    notice = (folder / "NOTICE").read_text()
    licences = {package: debian_licence(package) for package in HEADER_PACKAGES} | cuda_licences(build)
    nanobind = {file.name: Path(str(file.locate())) for file in distribution("nanobind").files or ()}
    licences["nanobind"] = nanobind["LICENSE"]
    (folder / "robin-map.txt").write_text(nanobind["robin_map.h"].read_text().partition("*/")[0].removeprefix("/**"))
    for bundled in wheel.glob("pixlane.libs/*"):
        library = bundled.name.rpartition("-")[0]
        if not re.search(rf"\b{library.partition('_')[0]}\b", notice):
            sys.exit(f"error: the wheel bundles {library}, which NOTICE does not name")
        licences[library] = debian_licence(package_of(library))
    for name, source in licences.items():
        shutil.copyfile(source, folder / f"{name}.txt")
    # Debian's files refer to these rather than quote them.
    for name in ("MPL-2.0", "Apache-2.0"):
        shutil.copyfile(Path("/usr/share/common-licenses", name), folder / f"{name}.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
