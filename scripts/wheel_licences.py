"""Adds to an unpacked wheel the licence of all that it bundles: `wheel_licences.py WHEEL_FOLDER BUILD_FOLDER`.

It fails if the wheel bundles a library that NOTICE does not name.
"""

import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

# What is compiled in from headers, under Debian's name and conda-forge's.
HEADER_PACKAGES = {"libeigen3-dev": "eigen", "nlohmann-json3-dev": "nlohmann_json", "libcli11-dev": "cli11"}


def debian_licence(package: str) -> list[Path]:
    return [Path("/usr/share/doc", package, "copyright")]


def debian_package_of(library: str) -> str:
    owners = subprocess.run(["dpkg", "-S", f"*/{library}.so.*"], capture_output=True, text=True, check=True).stdout
    return owners.partition(":")[0]


class CondaFolder:
    """Where conda-forge's packages are installed. Anywhere else it has none."""

    def __init__(self, program: Path) -> None:
        self.root = program.parents[1]
        records = (json.loads(path.read_text()) for path in self.root.glob("conda-meta/*.json"))
        self.packages = {record["name"]: record for record in records}

    def licence(self, package: str) -> list[Path]:
        folder = Path(self.packages[package]["extracted_package_dir"], "info/licenses")
        return sorted(path for path in folder.rglob("*") if path.is_file())

    def package_of(self, library: str) -> str | None:
        start = f"lib/{library}.so."
        owners = (name for name, record in self.packages.items() if any(f.startswith(start) for f in record["files"]))
        return next(owners, None)


def compiler_of(build: Path, language: str) -> Path | None:
    found = re.search(rf"^CMAKE_{language}_COMPILER:\w+=(.+)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return Path(found[1]).resolve() if found else None


def cuda_licence(nvcc: Path) -> list[Path]:
    """It also covers the toolkit's CCCL."""
    if (conda := CondaFolder(nvcc)).packages:
        return conda.licence("cuda-cudart-static_linux-64")
    toolkit = nvcc.parents[1]
    # Where NVIDIA's installer, its wheels and its Debian packages put it.
    return [
        *toolkit.glob("EULA.txt"),
        *toolkit.glob("**/nvidia_cuda_runtime-*.dist-info/licenses/License.txt"),
        *Path("/usr/share/doc").glob("cuda-cudart*/copyright"),
    ][:1]


def main(wheel: Path, build: Path) -> None:
    folder = next(wheel.glob("*.dist-info")) / "licenses"
    notice = (folder / "NOTICE").read_text()
    conda = CondaFolder(compiler_of(build, "CXX") or sys.exit(f"error: {build} names no compiler"))
    licences = {
        name: conda.licence(name) if conda.packages else debian_licence(debian)
        for debian, name in HEADER_PACKAGES.items()
    }
    if conda.packages:
        licences["libstdc++"] = list(conda.root.glob("share/licenses/gcc/*"))
    if nvcc := compiler_of(build, "CUDA"):
        licences["cuda-runtime"] = cuda_licence(nvcc)
    nanobind = {file.name: Path(str(file.locate())) for file in distribution("nanobind").files or ()}
    licences["nanobind"] = [nanobind["LICENSE"]]
    (folder / "robin-map.txt").write_text(nanobind["robin_map.h"].read_text().partition("*/")[0].removeprefix("/**"))
    for bundled in wheel.glob("pixlane.libs/*"):
        library = bundled.name.rpartition("-")[0]
        if not re.search(rf"\b{library.partition('_')[0]}\b", notice):
            sys.exit(f"error: the wheel bundles {library}, which NOTICE does not name")
        package = conda.package_of(library)
        licences[library] = conda.licence(package) if package else debian_licence(debian_package_of(library))
    for name, sources in licences.items():
        if not sources:
            sys.exit(f"error: the licence of {name} was not found")
        (folder / f"{name}.txt").write_bytes(b"\n\n".join(source.read_bytes() for source in sources))
    # Debian's files refer to these rather than quote them.
    for name in ("MPL-2.0", "Apache-2.0"):
        shutil.copyfile(Path("/usr/share/common-licenses", name), folder / f"{name}.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
