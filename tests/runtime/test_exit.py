"""However a program ends, it ends promptly, with its own status and no crash report."""

import signal
import subprocess
import sys
import textwrap
import unittest

from tests.support.device import run_python

# Leaves kernels queued on two streams, and DataLoader workers with batches
# in hand. The workers make tensors, as vision transforms do.
BUSY = """
    import numpy as np
    import paddle
    from paddle_nvgpu import _backend

    class Numbers(paddle.io.Dataset):
        def __len__(self):
            return 1000

        def __getitem__(self, i):
            return paddle.to_tensor(np.full(3, i, "float32")) * 2

    x = paddle.ones([64 if _backend.native().emulated else 1 << 24])
    batches = iter(paddle.io.DataLoader(Numbers(), batch_size=2, num_workers=2))
    batch = next(batches)
    print(batch.place, batch.sum().item(), flush=True)

    def queue_work():
        for _ in range(100):
            x.sin()

    with paddle.device.stream_guard(paddle.device.Stream()):
        queue_work()
    queue_work()
"""
SLOW_WORKER = """
    import os, time
    forks = []
    os.register_at_fork(
        before=lambda: forks.append(1), after_in_child=lambda: time.sleep(2 * (len(forks) - 1))
    )
"""
FIRST_LINE = "Place(nvgpu:0) 6.0\n"


class TestExit(unittest.TestCase):
    def test_with_work_in_flight_and_workers_alive(self):
        done = run_python(BUSY, timeout=120)
        self.assertEqual((done.returncode, done.stdout), (0, FIRST_LINE), done.stderr)
        self.assertNotIn("Error", done.stderr)

    def test_before_a_worker_has_started(self):
        done = run_python(SLOW_WORKER + BUSY, timeout=120)
        self.assertEqual((done.returncode, done.stdout), (0, FIRST_LINE), done.stderr)

    def test_after_ctrl_c(self):
        program = textwrap.dedent(BUSY) + "print(flush=True)\nwhile True: queue_work(), x[0].item()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A shell leaves Ctrl-C ignored in what it runs in the background.
        program = (
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + program
        )
        with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
            try:
                lines = [process.stdout.readline() for _ in range(2)]
                process.send_signal(signal.SIGINT)
                _, errors = process.communicate(timeout=120)
            finally:
                process.kill()
        self.assertEqual((process.returncode, lines[0]), (-signal.SIGINT, FIRST_LINE), errors)
        self.assertTrue(errors.endswith("KeyboardInterrupt\n"), errors)
