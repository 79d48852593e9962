"""Sends 4K frames through the frame queue at 60 a second, on each backend that is there, and judges their delay."""

import argparse
import json
import subprocess

PIPELINE = "gaussian(2) | unsharp | gamma(0.8)"
MOST_P99_MS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixlane", required=True)
    parser.add_argument("--frames", default="2000")
    arguments = parser.parse_args()

    def ask(*words: str) -> bytes:
        return subprocess.check_output([arguments.pixlane, *words, "--json"])

    stream = ("--size", "3840x2160", "--fps", "60", "--frames", arguments.frames)
    for backend in ("cpu", "cuda") if json.loads(ask("devices"))["cuda"]["available"] else ("cpu",):
        found = json.loads(ask("bench", PIPELINE, "--backend", backend, *stream))
        verdict = "within" if found["p99_ms"] <= MOST_P99_MS else "MISSES"
        print(f"{backend}: median {found['median_ms']:.1f} ms, p99 {found['p99_ms']:.1f} ms, {verdict} {MOST_P99_MS}")


if __name__ == "__main__":
    main()
