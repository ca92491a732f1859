import re
import unittest
from pathlib import Path

from tests.support.device import run_python

DEMO = Path(__file__).parents[1] / "examples" / "distill_digits.py"


class TestDemo(unittest.TestCase):
    def test_both_models_read_95_percent_of_the_digits(self):
        done = run_python(f"import runpy; runpy.run_path({str(DEMO)!r}, run_name='__main__')")
        accuracies = re.findall(r"test accuracy: ([\d.]+)%", done.stdout)
        self.assertEqual(len(accuracies), 2, done.stderr)
        self.assertGreaterEqual(min(map(float, accuracies)), 95)
