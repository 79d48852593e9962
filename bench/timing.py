"""What the Python benchmarks share: timing a call, and having pixlane-bench-map time a list of cases."""

import csv
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def rows_of_map(program: str, cases: Iterable[str], *, quiet: bool) -> list[dict[str, str]]:
    """A case is `FORMAT WxH PIPELINE`. Its row has the columns of the map's --csv, with times in microseconds."""
    lines = "".join(f"{case}\n" for case in cases)
    with tempfile.NamedTemporaryFile("r") as file:
        command = [program, "--list", "-", "--worst", "0", "--csv", file.name]
        subprocess.run(command, input=lines, text=True, stdout=subprocess.DEVNULL if quiet else None, check=True)
        return list(csv.DictReader(file))
