"""The sanitizers' script, and the allocator that lets them see an overrun."""

import unittest

from tests.support.device import run_python

from .command import ROOT

SCRIPT = ROOT / "tools" / "reach_kernels.py"


class TestReachKernels(unittest.TestCase):
    def test_the_script_gets_a_block_for_each_tensor(self):
        program = f"""
            import runpy
            import paddle
            small = paddle.ones([3])
            print(paddle.device.memory_allocated())
            runpy.run_path({str(SCRIPT)!r}, run_name="__main__")
        """
        done = run_python(program, FLAGS_use_system_allocator="1")
        self.assertEqual(done.returncode, 0, done.stderr)
        allocated, *_, last = done.stdout.splitlines()
        self.assertEqual(int(allocated), 12)
        self.assertEqual(last, "optimizers ran")

    def test_so_does_a_rank_that_uses_one_of_two_devices(self):
        done = run_python(
            "import paddle; x = paddle.ones([3]); print(x.place, paddle.device.memory_allocated())",
            FLAGS_use_system_allocator="1",
            FLAGS_selected_nvgpus="0",
            NVGPU_EMULATED_DEVICES="2",
        )
        self.assertEqual(done.stdout, "Place(nvgpu:0) 12\n", done.stderr)
