"""The build's choice of GPU architectures."""

import os
import subprocess
import sys
import tempfile
import unittest

from tests.support.driver import fake_driver

from .command import ROOT

PROBE = ROOT / "cmake" / "probe.py"


def ask(*question, settings=None, **driver):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | fake_driver(folder, **driver) | (settings or {})
        command = [sys.executable, PROBE, *question]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


def architectures(setting, release="", **driver):
    settings = {"NVGPU_ARCHS": setting, "NVGPU_CUDA": release}
    return ask("architectures", setting, settings=settings, **driver)


class TestArchitectures(unittest.TestCase):
    def test_the_usual_spellings(self):
        self.assertEqual(architectures("12.0, sm_75;86 86").stdout, "75;86;120\n")

    def test_one_that_cuda_13_dropped(self):
        done = architectures("70")
        self.assertEqual(done.returncode, 1)
        self.assertIn("'70', which is not one of 75,", done.stderr)
        self.assertIn("NVGPU_CUDA=12", done.stderr)
        self.assertEqual(architectures("70", "12").stdout, "70\n")

    def test_with_no_gpu_every_card_is_served(self):
        self.assertEqual(architectures("", status=100).stdout, "75;80;90\n")

    def test_the_local_card_gets_the_newest_code_that_it_runs(self):
        self.assertEqual(architectures("", digit=7).stdout, "75\n")

    def test_a_build_that_could_not_run_here_stops_unless_it_names_its_cards(self):
        for driver, cause in (({"digit": 6}, "sm_66"), ({"version": 11080}, "supports CUDA 11.8")):
            done = architectures("", **driver)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)
            self.assertEqual(architectures("80", **driver).stdout, "80\n")


class TestEditions(unittest.TestCase):
    def test_an_older_driver_or_a_v100_gets_cuda_12(self):
        for driver, release in (({}, 13), ({"version": 12040}, 12), ({"digit": 7, "minor": 0}, 12)):
            self.assertIn(f"nvidia-cudnn-cu{release}==", ask("oldest-libraries", **driver).stdout)

    def test_an_edition_that_was_asked_for_and_could_not_run_here(self):
        self.assertIn("driver 580", architectures("", "13", version=12040).stderr)
        self.assertIn("must be 12 or 13", architectures("", "11").stderr)

    def test_cuda_12_with_another_nvcc_stops(self):
        done = ask("cuda-dir", settings={"NVGPU_CUDA": "12", "CUDACXX": "true"})
        self.assertIn("not the nvcc of CUDA 12.8 or 12.9", done.stderr)
