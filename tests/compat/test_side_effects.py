"""The fixes and the alias change nothing but what they are for. side_effects.py looks for it."""

import json
import unittest
from pathlib import Path

from tests.support.device import run_python

SCRIPT = Path(__file__).with_name("side_effects.py")
PROGRAM = "import os, runpy; runpy.run_path(os.environ['SCRIPT'], run_name='__main__')"


class TestSideEffects(unittest.TestCase):
    def test_there_are_none(self):
        """One process serves all the questions, so they are one test."""
        done = run_python(PROGRAM, SCRIPT=str(SCRIPT), NVGPU_COMPAT="0", NVGPU_ALIAS_GPU=None)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        found = json.loads(done.stdout.splitlines()[-1])
        self.assertGreater(found.pop("calls"), 50)
        self.assertGreater(found.pop("differentiable"), 25)
        self.assertFalse({kind: each for kind, each in found.items() if each})
