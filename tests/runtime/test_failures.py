"""What happens when CUDA itself fails. The emulator's calls can be made to."""

import ctypes
import unittest

import numpy as np
import paddle

from tests.support.device import DeviceCase, native, run_python, to_device

OUT_OF_MEMORY, ILLEGAL_ADDRESS = 2, 700


def plan_failures(status, first=0, last=2**62):
    """Returns how many calls were made under the previous plan."""
    plan = ctypes.CDLL(native.__file__).nvgpu_emulator_plan_failures
    plan.argtypes, plan.restype = (ctypes.c_int, ctypes.c_int64, ctypes.c_int64), ctypes.c_int64
    return plan(status, first, last)


def work():
    """Allocates, copies both ways, launches and waits, on two streams."""
    x = to_device(np.arange(1.0, 301.0), grad=True)
    side = paddle.device.Stream()
    side.wait_stream(paddle.device.current_stream())
    with paddle.device.stream_guard(side):
        (x * x).sum().backward()
        count = len(x.grad.nonzero())
        done = side.record_event()
    done.synchronize()
    assert done.query() and side.query()
    paddle.device.synchronize()
    del done
    return count, x.grad.sum().item()


@unittest.skipUnless(native.emulated, "a GPU cannot be told to fail")
class TestInjectedFailures(DeviceCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(plan_failures, 0)

    def test_no_failed_call_goes_unnoticed(self):
        for call in range(1000):
            paddle.device.empty_cache()
            plan_failures(ILLEGAL_ADDRESS, call, call)
            try:
                result = work()
            except OSError as error:
                plan_failures(0)
                self.assertRegex(str(error), "CUDA could not .*: an illegal memory access")
                self.assertEqual(work(), (300, 300 * 301))
            else:
                self.assertLessEqual(plan_failures(0), call, f"call {call} failed unnoticed")
                break
        self.assertEqual(result, (300, 300 * 301))
        self.assertGreater(call, 20)

    def test_a_launch_that_finds_no_memory_releases_the_cache_and_tries_again(self):
        x = paddle.ones([3])
        paddle.empty([1 << 24], "uint8")
        reserved = paddle.device.memory_reserved()
        plan_failures(OUT_OF_MEMORY, last=0)
        self.assert_close(x.sin_(), np.sin([1, 1, 1]))
        self.assertLessEqual(paddle.device.memory_reserved(), reserved - (1 << 24))

    def test_with_nothing_to_release_it_raises(self):
        x = paddle.ones([3])
        paddle.device.empty_cache()
        plan_failures(OUT_OF_MEMORY, last=0)
        with self.assertRaisesRegex(MemoryError, r"sin: .*launch.* \d+ of 16384 MiB are free"):
            x.sin_()
        self.assert_close(x.sin(), np.sin([1, 1, 1]))

    def test_a_device_that_is_lost_for_good_still_lets_the_program_end(self):
        program = """
            import paddle
            from tests.runtime.test_failures import ILLEGAL_ADDRESS, plan_failures, work
            work()
            kept = paddle.ones([3]), paddle.device.Stream(), paddle.device.Event()
            plan_failures(ILLEGAL_ADDRESS)
            work()
        """
        done = run_python(program)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr.strip().splitlines()[-1], "OSError.*restart the process")


class TestFork(DeviceCase):
    def test_a_forked_process_is_told_why_it_has_no_device(self):
        program = """
            import os
            import paddle
            x = paddle.ones([3])
            if os.fork() == 0:
                try:
                    (x + x).numpy()
                except OSError as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
            print(x.sum().item())
        """
        self.assertRegex(run_python(program).stdout, r"(?s)forked.*spawn.*\n3.0\n$")
