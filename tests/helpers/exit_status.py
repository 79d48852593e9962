"""Runs unittest with an exit status from which CTest can tell a skip from a failure."""

import sys
import unittest

SKIPPED = 77


def run_tests() -> None:
    result = unittest.main(exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) >= result.testsRun else 0)
