"""Users' own CUDA ops. Each build reads all of Paddle's headers, so one serves many tests."""

import concurrent.futures
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import paddle
from paddle.device.cuda.graphs import CUDAGraph
from paddle.utils import cpp_extension
from paddle_nvgpu import _cuda_text, _places
from paddle_nvgpu.extensions import toolkit

from tests.support import layouts
from tests.support.channels import is_channels_last
from tests.support.device import native, run_python, to_device, to_host
from tests.support.exported import RECORDED_RUN, ExportedCase, predict
from tests.support.nvcc import needs_nvcc

OPS = Path(__file__).with_name("ops")
SOURCES = [str(OPS / "smooth.cc"), str(OPS / "smooth.cu")]
SETUP = """
from paddle.utils.cpp_extension import CUDAExtension, setup
setup(name="smooth_ops", ext_modules=CUDAExtension(["smooth.cc", "smooth.cu"]))
"""


def smoothed(x, weight):
    out = x.copy()
    out[..., 1:] += weight * x[..., :-1]
    return out


def smoothed_backwards(x, weight):
    return smoothed(x[..., ::-1], weight)[..., ::-1]


@needs_nvcc
class TestLoad(unittest.TestCase):
    def test_in_a_process_of_their_own(self):
        """Paddle cannot unload an op, and the extension changes the device's streams."""
        command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::LoadedOps"]
        environment = os.environ | {"NVGPU_TEST_EXTENSION": "1"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertNotIn("skipped", done.stdout)


@unittest.skipUnless(os.environ.get("NVGPU_TEST_EXTENSION"), "TestLoad runs this")
class LoadedOps(ExportedCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.made_before = paddle.ones([3]) * 2
        cls.stream_before = paddle.device.current_stream()
        cls.ops = cpp_extension.load("smooth_ops", SOURCES, build_directory=folder.name)

    def test_forward_and_backward(self):
        for dtype in ("float16", "float64"):
            x = to_device(self.normal(9, 37), dtype, grad=True)
            upstream = to_device(self.normal(9, 37), dtype)
            y = self.ops.smooth(x, 0.5)
            self.assert_close(y, smoothed(to_host(x), 0.5), slack=4, dtype="float32")
            want = smoothed_backwards(to_host(upstream), 0.5)
            self.assert_close(paddle.grad(y, x, upstream)[0], want, slack=4, dtype="float32")

    def test_every_way_of_naming_the_gpu(self):
        self.assertEqual(self.ops.ask(self.made_before).tolist(), [True] * 10)
        self.assertEqual(self.ops.smooth(self.made_before.cpu(), 1.0).tolist(), [-1] * 3)

    def test_inputs_are_dense(self):
        values = self.normal(6, 10)
        for layout in layouts.VIEWS:
            x = layouts.place(values, "float32", layout)
            self.assert_close(self.ops.smooth(x, 2.0), smoothed(values, 2), slack=4)
        images = to_device(self.normal(2, 8, 5, 5), "float16")
        y, same = (paddle.nn.functional.conv2d(images, images, padding=4) for _ in range(2))
        self.assertTrue(is_channels_last(y))
        self.assert_close(self.ops.smooth(y, 2.0), smoothed(to_host(same), 2), slack=4)

    def test_the_default_stream_is_in_order_with_ours(self):
        self.assertTrue(native.follows_default_stream(self.stream_before.cuda_stream))
        side = 64 if native.emulated else 4096
        slow = paddle.full([side, side], 1 / side)
        for _ in range(8):
            slow = slow @ slow
        self.assert_close(self.ops.count_onto(slow), 2.0 * (side + 3 * 64), slack=1000)

    def test_the_stream_is_the_callers(self):
        def handles():
            with paddle.device.stream_guard(paddle.device.Stream()):
                return self.ops.stream_of(self.made_before).item(), _places.stream_handle()

        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            for got, want in (handles(), pool.submit(handles).result()):
                self.assertEqual(got, want)

    def test_to_static(self):
        smooth = self.ops.smooth

        def model(x):
            return paddle.exp(smooth(x.T * 2 + 1, 0.5) * 0.25)

        for full_graph in (True, False):
            compiled = paddle.jit.to_static(model, full_graph=full_graph)
            for _ in range(RECORDED_RUN + 2):
                values = self.normal(7, 5)
                want = np.exp(smoothed(values.T * 2 + 1, 0.5) / 4)
                y = compiled(x := to_device(values, grad=True))
                y.sum().backward()
                self.assert_close(y, want, slack=8)
                self.assert_close(x.grad, smoothed_backwards(want / 2, 0.5).T, slack=8)

    def test_a_predictor_after_a_convolution(self):
        smooth = self.ops.smooth

        class Model(paddle.nn.Conv2D):
            def forward(self, x):
                return smooth(paddle.tanh(super().forward(x)), 0.5) + 1

        layer = Model(8, 8, 3)
        predictor = self.export_layer(layer, [1, 8, None, None]).compiled()
        for _ in range(RECORDED_RUN + 2):
            x = self.normal(1, 8, 6, 7)
            convolved = to_host(paddle.nn.Conv2D.forward(layer, to_device(x)))
            self.assert_near(predict(predictor, x), smoothed(np.tanh(convolved), 0.5) + 1, 1e-5)

    def test_a_cuda_graph(self):
        x, graph = paddle.zeros([3, 20]), CUDAGraph()
        graph.capture_begin()
        y = self.ops.smooth(x + 1, 0.5)
        graph.capture_end()
        for _ in range(2):
            x.copy_(to_device(values := self.normal(3, 20)))
            graph.replay()
            self.assert_close(y, smoothed(values + 1, 0.5), slack=4)
        graph.reset()


class TestSetup(unittest.TestCase):
    @needs_nvcc
    def test_nvcc_builds_and_installs_for_named_cards(self):
        with tempfile.TemporaryDirectory() as name:
            shutil.copytree(OPS, folder := Path(name, "source"))
            (folder / "setup.py").write_text(SETUP)
            card = ".".join(map(str, paddle.device.get_device_capability()))
            done = subprocess.run(
                [sys.executable, "setup.py", "build_ext", "--inplace"],
                cwd=folder,
                env=os.environ | {"PADDLE_CUDA_ARCH_LIST": card},
                capture_output=True,
                text=True,
            )
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            program = (
                "import paddle, smooth_ops; print(smooth_ops.smooth(paddle.ones([2]), 2.).tolist())"
            )
            used = run_python(program, PYTHONPATH=str(folder))
        if native.emulated:
            self.assertIn("was built for a GPU, but this process runs on the emulator", used.stderr)
        else:
            self.assertEqual(used.stdout, "[1.0, 3.0]\n", used.stderr)

    def test_what_is_missing_is_named(self):
        with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, CUDA_HOME=name):
            for build in (
                lambda: cpp_extension.load("ops", SOURCES, build_directory=name),
                lambda: cpp_extension.CUDAExtension(SOURCES),
            ):
                with self.assertRaisesRegex(RuntimeError, r"no bin/nvcc.*paddle-nvgpu\[nvcc\]"):
                    build()
            Path(name, "bin").mkdir()
            Path(name, "bin", "nvcc").touch()
            with (
                mock.patch.object(toolkit, "_wheel_folders", list),
                self.assertRaisesRegex(RuntimeError, r"needs cuda_runtime.h.*paddle-nvgpu\[nvcc\]"),
            ):
                toolkit.find()


class TestRewriting(unittest.TestCase):
    def test_launches(self):
        for before, callee, configuration, arguments in (
            ("", "k", "1, 2", "a, f(b)"),
            ("if (x) ", "::a::b<T>::k <vector<int>, 4> ", "n >> 1, dim3(2, 2)", "a"),
            ("else\n", "(*pointer)", "1, 2, 0, x.stream()", ""),
        ):
            text = f"{before}{callee}<<<{configuration}>>>({arguments});"
            call = f"[=](auto... nvgpu_arguments) {{ {callee}(nvgpu_arguments...); }}"
            want = f"::nvgpu::emulator::Launch({configuration})({call}{', ' * bool(arguments)}"
            self.assertEqual(_cuda_text.with_plain_launches(text), f"{before}{want}{arguments});")

    def test_what_only_looks_like_one(self):
        text = """friend X operator<<<T>(A<B<C<T>>>()); puts("k<<<1, 1>>>(x)"); f(1'000, '"');"""
        self.assertEqual(_cuda_text.with_plain_launches(text), text)
