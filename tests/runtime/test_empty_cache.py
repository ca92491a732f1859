import unittest

from tests.support.device import run_python

PROGRAM = """
    import sys, threading
    import paddle

    paddle.disable_signal_handler()  # which hangs on a broken heap
    sys.setswitchinterval(1e-5)
    row, corners = paddle.arange(513, dtype="float32"), []

    def work():
        for _ in range(60):
            grid = paddle.meshgrid(row, row)[1]
            [paddle.empty([2**20 + extra], "uint8") for extra in range(1, 30)]
        corners.append(float(grid[-1, -1]))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        paddle.device.empty_cache()
    print(corners)
"""


class TestEmptyCache(unittest.TestCase):
    def test_other_threads_may_take_memory_meanwhile(self):
        done = run_python(PROGRAM)
        self.assertEqual(done.stdout.strip(), "[512.0, 512.0, 512.0]", done.stderr)
