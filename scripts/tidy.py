"""Runs clang-tidy on sources: `tidy.py BUILD_FOLDER FILE...`, from the project's root.

Most of its time goes on headers, so the sources of a folder are checked as one text. If that has a finding, they are
checked again one by one, which gives true places and no finding that only comes of joining them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Command = tuple[str, ...]


def commands_in(build: Path) -> dict[Path, Command]:
    """The compiler and flags of each source, once, however many targets build it."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        commands[Path(entry["file"]).resolve()] = tuple(words[: words.index("-o")])
    return commands


def units_of(sources: list[Path], commands: dict[Path, Command]) -> list[list[Path]]:
    """The largest come first, so that the processors finish together."""
    alone = re.findall(r"^[^#\n].*", Path("cmake/compiled_alone.txt").read_text(), re.MULTILINE)
    units: dict[tuple[Path, Command], list[Path]] = defaultdict(list)
    for source in sources:
        if (command := commands.get(source.resolve())) is None:
            print(f"clang-tidy skips {source}, which this configuration does not build", file=sys.stderr)
            continue
        is_alone = any(re.search(pattern, str(source)) for pattern in alone)
        units[source if is_alone else source.parent, command].append(source)
    return sorted(units.values(), key=len, reverse=True)


def findings_in(source: Path, command: Command) -> str:
    tidy = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", str(source), "--", *command[1:]]
    done = subprocess.run(tidy, capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}clang-tidy failed on {source}\n" if done.returncode else ""


def check(unit: list[Path], command: Command, scratch: Path) -> str:
    if len(unit) > 1:
        # Some checks look at the main file alone, so the sources are copied into it rather than included.
        joined = scratch / unit[0]
        joined.parent.mkdir(parents=True, exist_ok=True)
        joined.write_bytes(b"".join(source.read_bytes() for source in unit))
        if not findings_in(joined, command):
            return ""
        print(f"clang-tidy checks the files in {unit[0].parent} one by one", file=sys.stderr)
    return "".join(findings_in(source, command) for source in unit)


def main(build: Path, sources: list[Path]) -> int:
    commands = commands_in(build)
    units = units_of(sources, commands)
    failed = not units
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(lambda unit: check(unit, commands[unit[0].resolve()], build / "lint"), units):
            print(findings, end="", flush=True)
            failed |= bool(findings)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
