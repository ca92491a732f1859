"""The emulator's guard on device memory, which conftest.py turns on for the suite."""

import signal
import unittest

from tests.support.device import native, run_python


@unittest.skipUnless(native.emulated, "a GPU needs no guard")
class TestGuard(unittest.TestCase):
    def test_only_kernels_and_copies_touch_device_memory(self):
        program = """
            import concurrent.futures, ctypes, paddle
            from paddle_nvgpu import _backend
            guard = ctypes.CDLL(_backend.native().__file__).nvgpu_emulator_guard_memory
            guard.restype = ctypes.c_bool
            assert guard()
            paddle.disable_signal_handler()
            x = paddle.to_tensor([1.0]) * 2
            with concurrent.futures.ThreadPoolExecutor(3) as pool:
                sums = pool.map(lambda n: int(x.tile([n]).sum()), (1, 300_000, 1000))
                print(*sums, x.item(), flush=True)
            ctypes.string_at(x.data_ptr(), 4)
        """
        for no_keys in "01":
            with self.subTest(no_keys=no_keys):
                done = run_python(program, NVGPU_EMULATE_NO_KEYS=no_keys)
                self.assertEqual(done.returncode, -signal.SIGSEGV, done.stderr)
                self.assertEqual(done.stdout, "2 600000 2000 2.0\n")
