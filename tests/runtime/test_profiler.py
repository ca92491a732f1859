import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle.profiler import Profiler, SummaryView

from tests.support.device import DeviceCase, needs_gpu, to_device


def step():
    x = to_device(np.full((64, 64), 0.25, "float32"))
    return (paddle.logit(x) @ x).numpy()


class TestProfiler(DeviceCase):
    def tearDown(self):
        self.profiler = None

    def profile(self, steps=1, **options):
        self.profiler = None  # Paddle allows one at a time
        with Profiler(on_trace_ready=lambda _: None, **options) as self.profiler:
            for _ in range(steps):
                step()
                self.profiler.step()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.json")
            self.profiler.export(str(path))
            self.events = json.loads(path.read_text())["traceEvents"]

    def named(self, category, part):
        return [e for e in self.events if e.get("cat") == category and part in e["name"]]

    def summary(self, view):
        with contextlib.redirect_stdout(io.StringIO()) as text:
            self.profiler.summary(views=view)
        return text.getvalue()

    def test_ops_are_traced_each_time(self):
        for steps in (1, 2):
            self.profile(steps)
            self.assertEqual(len(self.named("Operator", "logit")), steps)
        self.assertIn("logit", self.summary(SummaryView.OperatorView))

    @needs_gpu
    def test_kernels_and_copies_are_traced_each_time(self):
        for steps in (1, 2):
            self.profile(steps)
            self.assertEqual(len(self.named("Kernel", "Logit")), steps)
            self.assertGreaterEqual(len(self.named("Kernel", "")), 2 * steps)  # cuBLAS's too
            for direction in ("HtoD", "DtoH"):
                sizes = [copy["args"]["bytes"] for copy in self.named("Memcpy", direction)]
                self.assertEqual(sizes.count(64 * 64 * 4), steps)
        self.assertIn("Logit", self.summary(SummaryView.KernelView))

    @needs_gpu
    def test_a_kernel_counts_towards_its_op(self):
        self.profile()
        self.assertIn("Logit", self.summary(SummaryView.OperatorView))

    @needs_gpu
    def test_a_schedule_leaves_out_the_steps_before_it(self):
        self.profile(steps=5, scheduler=(2, 4))
        self.assertEqual(len(self.named("Kernel", "Logit")), 2)
