"""`import paddle` survives every reason for the device to be absent, and says which it is."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import paddle
from paddle_nvgpu import _backend

from tests.support.device import run_python
from tests.support.driver import fake_driver

ON_THE_CPU = """
    import paddle
    print(paddle.get_device(), (paddle.ones([2]) * 3).tolist())
"""


def own_lines(stderr):
    """Paddle itself warns when ccache is missing."""
    return [line for line in stderr.splitlines() if "ccache" not in line and "warn(" not in line]


class TestLoader(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def assert_declines(self, reason, **environment):
        done = run_python(ON_THE_CPU, **{"NVGPU_EMULATE": None, **environment})
        self.assertEqual((done.returncode, done.stdout), (0, "cpu [3.0, 3.0]\n"), done.stderr)
        [line] = own_lines(done.stderr)
        self.assertRegex(line, f"^paddle-nvgpu: the nvgpu device is absent: .*{reason}")

    def with_driver(self, **answers):
        return fake_driver(self.folder, **answers)

    def test_no_driver(self):
        (self.folder / "libcuda.so.1").write_text("not a library")
        self.assert_declines("no NVIDIA driver", LD_LIBRARY_PATH=str(self.folder))

    def test_an_old_driver(self):
        self.assert_declines(r"CUDA 11\.8, .* is needed\.", **self.with_driver(version=11080))

    @unittest.skipIf(_backend.cuda_release() == 12, "this edition runs there")
    def test_the_edition_that_fits_is_named(self):
        self.assert_declines(r"CUDA 12\.4.*CUDA 12 edition", **self.with_driver(version=12040))
        self.assert_declines("sm_70.*CUDA 12 edition", **self.with_driver(digit=7, minor=0))

    def test_no_gpu(self):
        self.assert_declines("sees no GPU", **self.with_driver(status=100))

    def test_an_old_gpu(self):
        self.assert_declines("sm_66", **self.with_driver(digit=6))

    def test_a_misspelt_setting(self):
        self.assert_declines("'yes'", NVGPU_EMULATE="yes")

    def test_a_missing_backend(self):
        (self.folder / "plugins").mkdir()
        shutil.copy(_backend.LOADER, self.folder / "plugins")
        root = str(self.folder / "plugins")
        self.assert_declines("_emulator", NVGPU_EMULATE="1", CUSTOM_DEVICE_ROOT=root)

    def test_another_paddle_version(self):
        installed, copy = Path(paddle.__file__).parent, self.folder / "paddle"
        copy.mkdir()
        for entry in installed.iterdir():
            if entry.name != "version":
                (copy / entry.name).symlink_to(entry)
        (copy / "version").mkdir()
        text = (installed / "version" / "__init__.py").read_text()
        (copy / "version" / "__init__.py").write_text(text.replace("'3.3.1'", "'3.4.0'"))
        self.assert_declines(r"3\.3\.1.*3\.4\.0", NVGPU_EMULATE="1", PYTHONPATH=str(self.folder))

        probe = [sys.executable, Path(__file__).parents[2] / "cmake" / "probe.py", "paddle-dir"]
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        done = subprocess.run(probe, env=environment, capture_output=True, text=True)
        self.assertIn("needs Paddle 3.3.1, but found paddlepaddle 3.4.0", done.stderr)

    def test_loading_the_device_is_quiet(self):
        done = run_python(ON_THE_CPU, NVGPU_ALIAS_GPU=None)
        self.assertEqual((done.stdout, own_lines(done.stderr)), ("nvgpu:0 [3.0, 3.0]\n", []))

    def test_the_cuda_build_has_the_same_kernels_and_bindings(self):
        """It loads with no GPU, so this runs wherever nvcc has."""
        program = """
            import paddle
            from paddle_nvgpu import _cuda
            print(_cuda.emulated, sorted(_cuda.kernel_calls()), dir(_cuda))
        """
        done = run_python(program, NVGPU_EMULATE=None)
        native = _backend.native()
        self.assertIn("logit", native.kernel_calls())
        self.assertEqual(done.stdout, f"False {sorted(native.kernel_calls())} {dir(native)}\n")
