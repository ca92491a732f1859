import unittest
from unittest import mock

import paddle
from paddle_nvgpu import _backend, _compat, _doctor

from tests.support.device import run_python

from .command import ROOT, run_command

DOCTOR = "import sys; from paddle_nvgpu.cli import main; sys.exit(main(['doctor']))"
RELEASE = _backend.cuda_release()
CUBLAS, OTHER_CUDNN = {
    12: ("nvidia-cublas-cu12", "nvidia-cudnn-cu13"),
    13: ("nvidia-cublas", "nvidia-cudnn-cu12"),
}[RELEASE]


def with_versions(versions):
    """The report, as if pip had installed these."""
    installed = _doctor.installed_version

    def version(name):
        return versions.get(name, installed(name))

    with mock.patch.object(_doctor, "installed_version", version):
        return run_command("doctor")[:2]


class TestDoctor(unittest.TestCase):
    def test_a_healthy_installation(self):
        status, report, _ = run_command("doctor")
        self.assertEqual(status, 0, report)
        for line in (r"Paddle +3\.3\.1", rf"{CUBLAS} +{RELEASE}", r"nvgpu:0 .*sm_"):
            self.assertRegex(report, line)
        for op in ("kernel", "matrix product", "convolution", "Cholesky", "FFT", "attention"):
            self.assertRegex(report, f"{op} +ok")
        self.assertRegex(report, r"(?s)fixes +on: .*linear,")

    def test_fixes_that_are_off_or_have_failed(self):
        states = {"linear": "switched off", "variance": "FAILED: KeyError('var')"}
        with mock.patch.dict(_compat.fixes().states, states):
            status, report, _ = run_command("doctor")
        self.assertEqual(status, 1)
        self.assertRegex(report, r"fixes +switched off: linear\n")
        self.assertRegex(report, r"fixes +variance FAILED: KeyError\('var'\)\n +-> Reinstall")

    def test_a_self_check_that_fails(self):
        tricks = [("nan_checks", "reads tensors", False), ("allocators", "makes pools", True)]
        with mock.patch.object(_backend.native(), "tricks", lambda: tricks):
            status, report, _ = run_command("doctor")
        self.assertEqual(status, 1)
        self.assertRegex(report, r"self-checks +passed: allocators\n")
        self.assertRegex(report, r"self-checks +nan_checks FAILED: it reads tensors\n +-> Install")

    def test_the_version_is_also_an_option(self):
        status, out, _ = run_command("--version")
        self.assertEqual(status, 0)
        self.assertRegex(out, r"^paddle-nvgpu \d+\.\d+")

    def test_faulty_packages(self):
        cases = {
            r"not installed\n +-> Run: pip install 'nvidia-cublas": {CUBLAS: None},
            r"too old\n +-> Run: pip install 'nvidia-cublas": {CUBLAS: "9.2.0"},
            f"{OTHER_CUDNN} overwrite": {OTHER_CUDNN: "9.10.2"},
        }
        for complaint, versions in cases.items():
            status, report = with_versions(versions)
            self.assertEqual(status, 1)
            self.assertRegex(report, complaint)

    def test_a_library_that_fails_or_computes_wrongly(self):
        with (
            mock.patch.object(paddle.linalg, "cholesky", side_effect=OSError("cannot\nopen")),
            mock.patch.object(paddle.fft, "fft", lambda x: x),
        ):
            status, report, _ = run_command("doctor")
        self.assertEqual(status, 1)
        self.assertRegex(report, r"Cholesky +cannot open\n +-> Reinstall nvidia-cusolver")
        self.assertRegex(report, r"FFT +wrong result\n +-> Reinstall nvidia-cufft")

    def test_no_gpu_comes_with_a_remedy(self):
        done = run_python(DOCTOR, NVGPU_EMULATE=None, CUDA_VISIBLE_DEVICES="")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"absent: .*\n +-> .*(NVGPU_EMULATE=1|CUDA_VISIBLE_DEVICES)")

    def test_paddle_looking_elsewhere(self):
        done = run_python(DOCTOR, CUSTOM_DEVICE_ROOT="")
        self.assertEqual(done.returncode, 1)
        self.assertIn("-> Unset CUSTOM_DEVICE_ROOT", done.stdout)

    def test_each_remedy_answers_a_reason_that_is_given(self):
        sources = ("backends/gpu/loader/loader.cc", "python/paddle_nvgpu/_backend.py")
        reasons = "".join((ROOT / source).read_text() for source in sources)
        self.assertEqual([cause for cause in _doctor.REMEDIES if cause not in reasons], [])
