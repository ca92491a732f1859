import unittest

from tests.support.device import run_python

DOCTOR = "import sys; from paddle_nvgpu.cli import main; sys.exit(main(['doctor']))"


class TestDoctor(unittest.TestCase):
    def test_a_healthy_installation(self):
        done = run_python(DOCTOR)
        self.assertEqual(done.returncode, 0, done.stdout)
        for line in (r"Paddle +3\.3\.1", r"nvidia-cublas +13", r"nvgpu:0 .*sm_", r"kernel +ok"):
            self.assertRegex(done.stdout, line)

    def test_no_gpu_comes_with_a_remedy(self):
        done = run_python(DOCTOR, NVGPU_EMULATE=None, CUDA_VISIBLE_DEVICES="")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"absent: .*\n +-> .*(NVGPU_EMULATE=1|CUDA_VISIBLE_DEVICES)")

    def test_paddle_looking_elsewhere(self):
        done = run_python(DOCTOR, CUSTOM_DEVICE_ROOT="")
        self.assertEqual(done.returncode, 1)
        self.assertIn("-> Unset CUSTOM_DEVICE_ROOT", done.stdout)
