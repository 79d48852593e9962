"""Installs pixlane in each way that the manual gives, with the manual's own commands, and runs the main job from each.

Every build lies one folder below a fresh clone, as the checkout's own does, so that ccache sees the same paths.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
import formulas
from manual import ROOT, example_with

PHOTO = np.random.default_rng(1).integers(0, 256, (100, 130, 3), np.uint8)
MEDIANS = formulas.tile_median(formulas.gray(PHOTO), 32)
WERROR = f"-DPIXLANE_WERROR={os.environ.get('PIXLANE_WERROR', 'OFF')}"
STRICT_C = "-std=c99 -pedantic-errors -Wall -Wextra -Werror"
HAS_NVCC = shutil.which("nvcc") is not None


class Machine:
    """A user's empty home folder, with a photograph in it."""

    def __init__(self, home, repository):
        self.home, self.url = home, repository.as_uri()
        cache = subprocess.run(["ccache", "-k", "cache_dir"], capture_output=True, text=True, check=True).stdout.strip()
        # The tools of the checkout's own environment are not the user's.
        path = [folder for folder in os.environ["PATH"].split(":") if not folder.startswith(str(ROOT))]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
            "PATH": ":".join(path),
            "TMPDIR": str(home),
            "CCACHE_DIR": cache,
            "CCACHE_BASEDIR": str(home),
            "CMAKE_ARGS": WERROR,
            # Python's builds would call the same compiler by another name, which ccache takes for another compiler.
            "CXX": os.environ.get("CXX", "c++"),
            "CMAKE_GENERATOR": "Ninja",
            "PIXLANE_CACHE_DIR": str(home / "cache"),
        }
        # The content tells a file's format, and this one loses nothing.
        (home / "photo.jpg").write_bytes(b"P6 130 100 255\n" + PHOTO.tobytes())
        (home / "main.cpp").write_text(example_with("int main()"))

    def run(self, script, folder=".", **more):
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=self.home / folder, env=self.environment | more, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{script}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
        return done.stdout

    def clone(self):
        self.run(f"git clone -q {self.url} pixlane")

    def write_project(self, lines):
        head = "cmake_minimum_required(VERSION 3.22)\nproject(app LANGUAGES CXX)\nadd_executable(app main.cpp)\n"
        (self.home / "CMakeLists.txt").write_text(head + lines)

    def check_main_job(self, command):
        """The command writes medians.png."""
        (self.home / "medians.png").unlink(missing_ok=True)
        self.run(command)
        formulas.assert_same(np.asarray(Image.open(self.home / "medians.png")), MEDIANS)

    def check_command(self, program):
        self.check_main_job(f"{program} run 'gray | tile_median(32)' photo.jpg -o medians.png")
        assert ('"built": true' in self.run(f"{program} devices --json")) == HAS_NVCC

    def check_python(self):
        (self.home / "main.py").write_text(example_with('px.write("medians.png", pipeline('))
        self.check_main_job("venv/bin/python main.py")
        self.check_command("venv/bin/pixlane")


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree as it is now, committed."""
    folder = tmp_path_factory.mktemp("repository")
    script = f"""git -C '{ROOT}' ls-files -z --cached --others --exclude-standard |
        tar -C '{ROOT}' --null --ignore-failed-read -T - -c | tar -x
        git init -q -b main && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test"""
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True)
    return folder


@pytest.fixture
def machine(tmp_path, repository):
    yield Machine(tmp_path, repository)
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module", params=["ON", "OFF"], ids=["shared", "static"])
def shared(request):
    return request.param


@pytest.fixture(scope="module")
def installed(tmp_path_factory, repository, shared):
    """A machine with pixlane in `prefix`."""
    machine = Machine(tmp_path_factory.mktemp("installed"), repository)
    machine.clone()
    commands = example_with("cmake --install").replace(
        "-DBUILD_SHARED_LIBS=ON", f"-DBUILD_SHARED_LIBS={shared} {WERROR}"
    )
    machine.run(commands.replace("$HOME/.local", "$PWD/../first"), "pixlane")
    # Nothing may depend on the source, the build or the place of the first installation.
    machine.run("mv pixlane/build-install/*.deb . && rm -rf pixlane && mv first prefix")
    machine.environment["PKG_CONFIG_PATH"] = f"{machine.home}/prefix/lib/pkgconfig"
    yield machine
    shutil.rmtree(machine.home)


def test_an_installed_package(installed, shared):
    machine = installed
    machine.check_command("prefix/bin/pixlane")

    machine.write_project(example_with("find_package(pixlane"))
    log = machine.run("cmake -B app -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build app --verbose")
    assert "cuda" not in log.lower().replace("prefix/lib/pixlane/libcudart_static.a", "")
    machine.check_main_job("app/app")

    machine.run(example_with("g++ -std=c++20"))
    machine.check_main_job("LD_LIBRARY_PATH=prefix/lib ./app-by-hand")

    machine.run("dpkg -x pixlane_*.deb unpacked")
    machine.check_command("unpacked/usr/bin/pixlane")
    assert "libtbb" in machine.run("dpkg -f pixlane_*.deb Depends")
    if shared == "ON":
        check_exports(machine)


def check_exports(machine):
    headers = "".join(path.read_text() for path in (machine.home / "prefix/include/pixlane").iterdir())
    for library in ("libpixlane.so", "libpixlane_io.so"):
        lines = machine.run(f"nm -DC --defined-only prefix/lib/{library}").splitlines()
        symbols = [line[19:] for line in lines if line[17] != "A"]  # Those name versions.
        assert len(symbols) > 20
        for symbol in symbols:
            if symbol.endswith("@@PIXLANE_C"):
                assert f"{symbol.partition('@')[0]}(" in headers
                continue
            name = re.fullmatch(r"(?:typeinfo (?:name )?for |vtable for )?pixlane::([\w:~]+).*", symbol)
            assert name, symbol
            for part in name[1].replace("~", "").split("::"):
                assert part not in ("core", "State") and re.search(rf"\b{part}\b", headers), symbol
        assert not re.search(r"NEEDED.*(cuda|nvrtc)", machine.run(f"objdump -p prefix/lib/{library}"))


def test_the_programs_in_c(installed, shared):
    (installed.home / "main.c").write_text(example_with("int main(void)"))
    installed.run(example_with("cc -std=c99").replace("-std=c99", STRICT_C))
    installed.check_main_job("LD_LIBRARY_PATH=prefix/lib ./medians")
    installed.run(f"cc {STRICT_C} {ROOT}/apps/examples/count_objects.c $(pkg-config --cflags --libs pixlane)")
    assert installed.run("LD_LIBRARY_PATH=prefix/lib ./a.out") == "areas above 50: 100 400 900\nareas above 200: 900\n"

    languages = "C" if shared == "ON" else "C CXX"
    head = f"cmake_minimum_required(VERSION 3.22)\nproject(app LANGUAGES {languages})\nadd_executable(app main.c)\n"
    (installed.home / "CMakeLists.txt").write_text(head + example_with("find_package(pixlane"))
    installed.run("cmake -B in-c -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build in-c")
    installed.check_main_job("in-c/app")


@pytest.mark.parametrize("shared", ["ON"], indirect=True)
def test_the_program_in_rust(installed):
    if not shutil.which("rustc"):
        pytest.skip("there is no Rust compiler")
    installed.run(
        f"rustc --edition 2021 -D warnings {ROOT}/apps/examples/invert_frames.rs $(pkg-config --libs pixlane)"
    )
    printed = installed.run("LD_LIBRARY_PATH=prefix/lib ./invert_frames")
    assert printed.startswith("[254, 255, 252, 253, 235, 245, 215, 225]\nrefused: median(size=4): size must be odd")


@pytest.mark.parametrize("shared", ["ON"], indirect=True)
def test_the_c_api_keeps_its_binary_interface(installed):
    installed.run(f"{ROOT}/scripts/c-interface compare prefix")
    recorded = "".join(path.read_text() for path in ROOT.glob("tests/release/c/*.abi"))
    declared = re.findall(
        r"^PIXLANE_API .*?(\w+)\(", (ROOT / "api/include/pixlane/pixlane.h").read_text(), re.MULTILINE
    )
    assert set(declared) == set(re.findall(r"<var-decl name='PIXLANE_C_(\w+)'", recorded))


@pytest.mark.parametrize("shared", ["ON"], indirect=True)
@pytest.mark.parametrize(
    "change",
    [
        "s/enumerator name='PIXLANE_DEVICE' value='2'/enumerator name='PIXLANE_DEVICE' value='3'/",
        "s/layout-offset-in-bits='160'/layout-offset-in-bits='176'/",
        "s/pixlane_free/pixlane_gone/g",
        "s/soname='libpixlane.so.0'/soname='libpixlane.so.9'/",
    ],
)
def test_a_change_of_the_binary_interface_is_noticed(installed, change):
    installed.run(f'rm -rf changed && cp -r {ROOT}/tests/release/c changed && sed -i "{change}" changed/*.abi')
    assert "no longer" in installed.run(f"! {ROOT}/scripts/c-interface compare prefix changed 2>&1")


def test_fetch_content(machine):
    machine.write_project(example_with("FetchContent_Declare"))
    options = f"""-DPIXLANE_URL={machine.url} -DFETCHCONTENT_BASE_DIR=$PWD/fetched {WERROR}
        -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"""
    options = " ".join(options.split())
    # The first run only clones, so that the build can lie inside the clone.
    machine.run(f"cmake -B first {options} -DPIXLANE_CUDA=OFF")
    build = "fetched/pixlane-src/build-app"
    machine.run(f"cmake -B {build} {options} && cmake --build {build}")
    machine.check_main_job(f"{build}/app")

    cache = (machine.home / build / "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert "CMAKE_CXX_FLAGS:STRING=\n" in cache
    commands = re.findall(r'"command": "(.*)"', (machine.home / build / "compile_commands.json").read_text())
    (own,) = (command for command in commands if "app.dir/main.cpp" in command)
    assert [flag for flag in own.split() if re.match("-[^Ioc]", flag)] == ["-std=gnu++20"]
    assert all("-O3" in command for command in commands if command != own)
    assert any("pixlane_cuda.dir" in command for command in commands) == HAS_NVCC
    assert not any("/tests/" in command or "/apps/" in command for command in commands)
    machine.run(f"cmake --install {build} --prefix installed && test ! -e installed")


def recent_python(machine):
    """One that makes the wheel for the stable ABI, if there is any."""
    for name in ("python3", "python3.12", "python3.13", "python3.14"):
        found = machine.run(f"{name} -c 'import sys; sys.version_info < (3, 12) or print(sys.executable)' || true")
        if found:
            return found.strip()
    if shutil.which("micromamba"):
        machine.run("micromamba create -qy -p $PWD/conda -c conda-forge python=3.12")
        return f"{machine.home}/conda/bin/python"
    return None


def test_the_wheel(machine):
    python = recent_python(machine)
    machine.clone()
    machine.run(f"scripts/wheel {python or 'python3'}", "pixlane", PIXLANE_TIFF_FOLDER=f"{ROOT}/build/tiff")
    machine.run("mv pixlane/dist . && rm -rf pixlane")
    (wheel,) = (machine.home / "dist").iterdir()
    assert ("-cp312-abi3-manylinux" if python else "-cp311-cp311-manylinux") in wheel.name
    assert wheel.stat().st_size < 40e6
    assert {"LICENSE", "NOTICE", "libtbb.txt"} <= {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}

    machine.run(f"{python or 'python3'} -m venv venv && venv/bin/pip install -q {wheel}")
    assert set(machine.run("venv/bin/pip freeze | grep -oE '^[a-z]+'").split()) == {"numpy", "pixlane"}
    machine.check_python()
    loaded = machine.run("ldd venv/lib/*/site-packages/pixlane/{_native.*.so,bin/pixlane}")
    outside = {line.split(".so")[0].strip() for line in loaded.splitlines() if "=>" in line and "/venv/" not in line}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s", "libz"}

    machine.run("venv/bin/pip install -q pytest")
    suites = " ".join(f"{ROOT}/tests/python/test_{name}.py" for name in ("arrays", "files", "pipelines"))
    machine.run(f"PATH=$PWD/venv/bin:$PATH python -B -m pytest -q {suites}")
    if HAS_NVCC:
        machine.run(f"venv/bin/pip install -q '{wheel}[cuda]'")
        assert "/venv/" in machine.run("LD_DEBUG=libs venv/bin/pixlane devices 2>&1 | grep 'calling init.*libnvrtc'")


def test_pip_installs_from_git(machine):
    machine.run("python3 -m venv venv")
    machine.run(f"source venv/bin/activate\n{example_with('pip install git+')}", PIXLANE_URL=machine.url)
    machine.check_python()
