"""An op test that finds its device as Paddle's own do, and checks only the CPU if it cannot.

It knows nothing of the plugin. test_op_tests.py runs it, and reads what it says that it checked.
"""

import inspect
import unittest

import numpy as np
import paddle
from paddle.base import core

SYSTEM_ALLOCATOR = "FLAGS_use_system_allocator"


class OpTest(unittest.TestCase):
    def setUp(self):
        self.addCleanup(core.globals().__setitem__, SYSTEM_ALLOCATOR, False)
        core.globals()[SYSTEM_ALLOCATOR] = True
        self.addCleanup(paddle.disable_static)

    def choose_place(self):
        has_gpu = core.is_compiled_with_cuda() and core.op_support_gpu(self.op_type)
        if has_gpu and core.cudnn_version() >= 8000:
            return core.CUDAPlace(0)
        return core.CPUPlace()

    def call(self, tensors):
        names = inspect.getfullargspec(type(self).python_api).args
        given = self.attributes | dict(zip(names, tensors, strict=False))
        return type(self).python_api(*(given[name] for name in names if name in given))

    def run_eagerly(self, place):
        paddle.disable_static(place)
        x, *others = (paddle.to_tensor(each, place=place) for each in self.inputs)
        x.stop_gradient = False
        out = self.call([x, *others])
        return out.numpy(), paddle.grad(out, x)[0].numpy()

    def run_program(self, place):
        paddle.enable_static()
        program, feed = paddle.static.Program(), {f"x{i}": a for i, a in enumerate(self.inputs)}
        with paddle.static.program_guard(program):
            x, *others = (paddle.static.data(name, a.shape, a.dtype) for name, a in feed.items())
            x.stop_gradient = False
            out = self.call([x, *others])
            wanted = [out, *paddle.static.gradients(out, x)]
            return paddle.static.Executor(place).run(program, feed, wanted)

    def check(self):
        place = self.choose_place()
        results = {"eager": self.run_eagerly(place)}
        with paddle.pir_utils.OldIrGuard():
            results["old IR"] = self.run_program(place)
        if type(place) is core.CPUPlace or type(place) is paddle.base.libpaddle.CUDAPlace:
            results["new IR"] = self.run_program(place)
        for got in results.values():
            for each, want in zip(got, (self.output, self.gradient), strict=True):
                np.testing.assert_allclose(each, want, rtol=1e-12)
        print(f"checked {', '.join(results)} on {place}")


class TestKlDiv(OpTest):
    op_type = "kldiv_loss"
    python_api = paddle.nn.functional.kl_div
    attributes = {"reduction": "none"}
    inputs = x, target = np.random.default_rng(0).uniform(0.1, 1, (2, 5, 7))
    output, gradient = target * (np.log(target) - x), -target

    def test_output_and_gradient(self):
        self.check()
        if paddle.is_compiled_with_cuda():
            self.assertLess(paddle.device.cuda.max_memory_reserved(), 2**28)


if __name__ == "__main__":
    unittest.main()
