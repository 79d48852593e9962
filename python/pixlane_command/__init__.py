"""Starts the `pixlane` command that the wheel holds. It stands outside the package, whose import takes longer."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "pixlane", "bin", "pixlane")
    # Python ignores this, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["pixlane", *sys.argv[1:]])
