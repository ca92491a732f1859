"""Triton's kernels on our tensors. Each test has a process, since the streams change for good."""

import importlib.util
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from tests.support.device import needs_gpu, run_python

# A slow product comes before the kernel, and the kernel is slow too.
WITH_TRITON = """
    import paddle
    import triton
    import triton.language as tl

    @triton.jit
    def add_often(x, y, count, times, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        value = tl.load(x + at, mask=at < count)
        for _ in range(times):
            value += 1
        tl.store(y + at, value, mask=at < count)

    side = 4096
    for times in (2000, 3000, 4000):
        x = paddle.ones([side, side]) @ paddle.ones([side, side])
        y = paddle.zeros_like(x)
        add_often[(side * side // 1024,)](x, y, side * side, times, BLOCK=1024)
        print((y - times == side).all().item())
"""
WITH_STAND_INS = """
    import sys
    from unittest import mock

    import paddle
    from paddle_nvgpu import _backend, _places

    x = paddle.arange(3.0)
    sys.modules["triton"] = sys.modules["torch"] = torch = mock.Mock()
    for stream in (1234, 0):
        torch.cuda.current_stream.return_value.cuda_stream = stream
        x.data_ptr()
        print(_backend.native().follows_default_stream(_places.stream_handle()))
    print((x + 1).tolist())
"""


class TestTriton(unittest.TestCase):
    def test_our_streams_follow_the_default_one_once_triton_uses_it(self):
        done = run_python(WITH_STAND_INS)
        self.assertEqual(done.stdout, "False\nTrue\n[1.0, 2.0, 3.0]\n", done.stderr)

    @needs_gpu
    @unittest.skipUnless(importlib.util.find_spec("triton"), "Triton is not installed")
    def test_a_kernel_between_two_ops(self):
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "program.py")  # Triton reads a kernel's source from its file
            script.write_text(textwrap.dedent(WITH_TRITON))
            done = subprocess.run([sys.executable, script], capture_output=True, text=True)
        self.assertEqual(done.stdout, "True\n" * 3, done.stderr)
