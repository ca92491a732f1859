"""The build's choice of GPU architectures."""

import subprocess
import sys
import unittest

from .command import ROOT

PROBE = ROOT / "cmake" / "probe.py"


def architectures(setting):
    command = [sys.executable, PROBE, "architectures", setting]
    return subprocess.run(command, capture_output=True, text=True)


class TestArchitectures(unittest.TestCase):
    def test_the_usual_spellings(self):
        self.assertEqual(architectures("12.0, sm_75;86 86").stdout, "75;86;120\n")

    def test_one_that_cuda_13_dropped(self):
        done = architectures("70")
        self.assertEqual(done.returncode, 1)
        self.assertIn("'70', which is not one of 75,", done.stderr)
