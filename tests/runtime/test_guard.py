"""The emulator's guard on device memory, which conftest.py turns on for the suite."""

import signal
import unittest

from tests.support.device import native, run_python


@unittest.skipUnless(native.emulated, "a GPU needs no guard")
class TestGuard(unittest.TestCase):
    def test_only_kernels_and_copies_touch_device_memory(self):
        program = """
            import ctypes, paddle
            from paddle_nvgpu import _backend
            guard = ctypes.CDLL(_backend.native().__file__).nvgpu_emulator_guard_memory
            guard.restype = ctypes.c_bool
            if guard():
                x = paddle.to_tensor([1.0]) * 2
                print(x.item(), flush=True)
                ctypes.string_at(x.data_ptr(), 4)
        """
        done = run_python(program)
        if (done.returncode, done.stdout) == (0, ""):
            self.skipTest("this machine has no memory protection keys")
        self.assertEqual(done.returncode, -signal.SIGSEGV, done.stderr)
        self.assertEqual(done.stdout.splitlines()[0], "2.0")
