"""A suite counts as skipped only if none of its tests ran."""

import subprocess
import sys

import pytest

SUITE = """
import unittest
from helpers.exit_status import run_tests

class Suite(unittest.TestCase):
    def test_passes(self): self.assertEqual(1, 1)
    def test_fails(self): self.assertEqual(1, 2)
    def test_skips(self): self.skipTest("on purpose")

run_tests()
"""


@pytest.mark.parametrize(("tests", "status"), [("fails skips", 1), ("passes skips", 0), ("skips", 77)])
def test_the_status_tells_a_skip_from_a_failure(tests, status):
    names = [f"Suite.test_{name}" for name in tests.split()]
    assert subprocess.run([sys.executable, "-Bc", SUITE, *names], cwd="tests", check=False).returncode == status
