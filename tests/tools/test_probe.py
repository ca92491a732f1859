"""The build's choice of GPU architectures."""

import os
import subprocess
import sys
import tempfile
import unittest

from tests.support.driver import fake_driver

from .command import ROOT

PROBE = ROOT / "cmake" / "probe.py"


def architectures(setting, **driver):
    command = [sys.executable, PROBE, "architectures", setting]
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | fake_driver(folder, **driver)
        return subprocess.run(command, env=environment, capture_output=True, text=True)


class TestArchitectures(unittest.TestCase):
    def test_the_usual_spellings(self):
        self.assertEqual(architectures("12.0, sm_75;86 86").stdout, "75;86;120\n")

    def test_one_that_cuda_13_dropped(self):
        done = architectures("70")
        self.assertEqual(done.returncode, 1)
        self.assertIn("'70', which is not one of 75,", done.stderr)

    def test_with_no_gpu_every_card_is_served(self):
        self.assertEqual(architectures("", status=100).stdout, "75;80;90\n")

    def test_the_local_card_gets_the_newest_code_that_it_runs(self):
        self.assertEqual(architectures("", digit=7).stdout, "75\n")

    def test_a_build_that_could_not_run_here_stops_unless_it_names_its_cards(self):
        for driver, cause in (({"digit": 6}, "sm_66"), ({"version": 12040}, "supports CUDA 12.4")):
            done = architectures("", **driver)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)
            self.assertEqual(architectures("80", **driver).stdout, "80\n")
