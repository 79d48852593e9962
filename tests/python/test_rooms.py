"""The tree's includes point one way, and the Python package's imports make no circle."""

import ast
import graphlib
import re

import pytest
from manual import ROOT

PUBLIC = "api/include"
# A room may include itself, the public headers, and the rooms on the floors before its own.
FLOORS = [
    ["support"],
    ["api/ops"],
    ["api/image"],
    ["api/jpeg", "api/objects"],
    ["api/program"],
    ["api/language"],
    ["api/stages"],
    ["api/planner"],
    ["backends/interface"],
    ["backends/reference", "backends/cpu", "backends/cuda"],
    ["engine"],
    ["io"],
    ["apps", "c", "python"],
    ["tests", "bench"],
]
FLOOR_OF = {room: number for number, rooms in enumerate(FLOORS) for room in rooms}
# These may include only themselves, and what starts like this.
ONLY = {
    PUBLIC: (),
    "support": (f"{PUBLIC}/pixlane/error.hpp",),
    "api/ops": (f"{PUBLIC}/pixlane/window.hpp",),
    "io": (PUBLIC, "support"),
    "apps": (PUBLIC, "support"),
    "c": (PUBLIC, "support"),
    "python": (PUBLIC, "support"),
}


def room_of(path):
    return next((room for room in (PUBLIC, *FLOOR_OF) if path.startswith(f"{room}/")), None)


def may_include(path, header):
    own, other = room_of(path), room_of(header)
    if own is None or other is None or own == other:
        return own is not None and own == other
    if own in ONLY:
        return header.startswith(ONLY[own])
    return other == PUBLIC or FLOOR_OF[other] < FLOOR_OF[own] or {own, other} == set(FLOORS[-1])


def includes():
    for top in {room.split("/")[0] for room in FLOOR_OF}:
        for file in (ROOT / top).rglob("*"):
            if file.suffix not in (".cpp", ".hpp", ".cu", ".cuh"):
                continue
            for opener, name in re.findall(r'^\s*#\s*include (["<])([^">]+)', file.read_text(), re.MULTILINE):
                if name.startswith("pixlane/"):
                    yield str(file.relative_to(ROOT)), f"{PUBLIC}/{name}"
                elif opener == '"' or (ROOT / name).is_file():
                    yield str(file.relative_to(ROOT)), name


def test_includes_point_one_way():
    found = list(includes())
    assert {room_of(path) for path, _ in found} == {PUBLIC, *FLOOR_OF}
    assert [pair for pair in found if not may_include(*pair)] == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("api/program/a.cpp", "api/language/call.hpp"),
        ("api/planner/a.hpp", "backends/interface/backend.hpp"),
        ("backends/cpu/a.cpp", "backends/cuda/backend.hpp"),
        ("io/a.cpp", "api/image/views.hpp"),
        ("apps/cli/a.cpp", "io/codecs/codec.hpp"),
        ("support/a.hpp", f"{PUBLIC}/pixlane/image.hpp"),
        (f"{PUBLIC}/pixlane/a.hpp", "support/words.hpp"),
        ("engine/a.cpp", "../io/sink.hpp"),
        ("api/src/a.cpp", "support/words.hpp"),
    ],
)
def test_an_include_against_the_direction_is_noticed(path, header):
    assert not may_include(path, header)


def test_the_python_package_has_no_import_circle():
    package = ROOT / "python/pixlane"
    imports = {}
    for file in package.rglob("*.py"):
        imports[file] = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level > 0:
                names = [node.module] if node.module else [alias.name for alias in node.names]
                imports[file] |= {file.parents[node.level - 1] / f"{name.replace('.', '/')}.py" for name in names}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index(package / "_run.py") < order.index(package / "_pipeline.py")
