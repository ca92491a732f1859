"""Operators from before Paddle 3, which do not all infer the dtypes of their outputs."""

import tempfile

import numpy as np
import paddle
from paddle import _legacy_C_ops as legacy

from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.dtypes import FLOATS
from tests.support.graphs import running

X = np.array([[3.0, 1.0], [2.0, 4.0]])
DOUT = np.array([[1.0, 2.0], [3.0, 4.0]])


def sorted_rows(x):
    return legacy.argsort(x, "axis", 1)[0]


def where_large(x):
    return legacy.where(x > 2, x, -x)


def unsqueezed_and_squeezed(x):
    return legacy.squeeze2(legacy.unsqueeze2(x, "axes", [1])[0], "axes", [1])[0]


def repeated(x):
    return legacy.repeat_interleave(x, None, "Repeats", 2, "dim", 0)[::2]


def normalized(x):
    wide = "float64" if x.dtype == paddle.float64 else "float32"
    scale, bias, mean, variance = (paddle.full([2], value, wide) for value in (4, 0, 1, 4))
    settings = ("epsilon", 0.0, "use_global_stats", True)
    return legacy.batch_norm(x, scale, bias, mean, variance, None, mean, variance, *settings)[0]


# Each with its value at X, and its gradient for DOUT.
OPERATORS = {
    "c_embedding": (lambda x: legacy.c_embedding(x, paddle.arange(2), "start_index", 0), X, DOUT),
    "add": (lambda x: legacy.elementwise_add(x, x), 2 * X, 2 * DOUT),
    "subtract": (lambda x: legacy.elementwise_sub(x, 3 * x), -2 * X, -2 * DOUT),
    "multiply": (lambda x: legacy.elementwise_mul(x, x), X * X, 2 * X * DOUT),
    "divide": (lambda x: legacy.elementwise_div(x, x * 0 + 2), X / 2, DOUT / 2),
    "argsort": (sorted_rows, np.sort(X), [[2, 1], [3, 4]]),
    "where": (where_large, np.where(X > 2, X, -X), np.where(X > 2, DOUT, -DOUT)),
    "repeat": (repeated, X, DOUT),
    "batch_norm": (normalized, 2 * (X - 1), 2 * DOUT),
    "squeeze": (unsqueezed_and_squeezed, X, DOUT),
    "mean": (lambda x: legacy.reduce_mean(x, "dim", [1]).tile([2, 1]), [[2, 3]] * 2, [[2], [3]]),
}


class TestLegacyOperators(DeviceCase):
    def test_values_and_gradients_keep_the_dtype(self):
        for name, (operator, value, gradient) in OPERATORS.items():
            for dtype in FLOATS:
                with self.subTest(name, dtype=dtype):
                    x = to_device(X, dtype, grad=True)
                    out = operator(x)
                    out.backward(to_device(DOUT, dtype))
                    self.assertEqual((dtype_of(out), dtype_of(x.grad)), (dtype, dtype))
                    self.assert_close(out, value)
                    self.assert_close(x.grad, np.broadcast_to(gradient, X.shape))


class TestOldModelFile(DeviceCase):
    def test_batch_norm_for_inference_keeps_the_dtype(self):
        with paddle.pir_utils.OldIrGuard():
            program, startup = paddle.static.Program(), paddle.static.Program()
            with paddle.static.program_guard(program, startup):
                x = paddle.static.data("x", [2, 2], "float64")
                out = paddle.static.nn.batch_norm(x, is_test=True, epsilon=0.0)
            executor = paddle.static.Executor()
            executor.run(startup)
            (result,) = executor.run(program, {"x": X / 3}, [out])
        np.testing.assert_allclose(result, X / 3, rtol=1e-12, strict=True)

    def test_integer_arithmetic_stays_exact(self):
        """Exported models compute their shapes this way."""
        with tempfile.TemporaryDirectory() as folder, paddle.pir_utils.OldIrGuard():
            prefix = f"{folder}/model"
            program = paddle.static.Program()
            with paddle.static.program_guard(program):
                x = paddle.static.data("x", [2], "int64")
                out = ((x + x) * x - x).unsqueeze(0)
            paddle.static.save_inference_model(
                prefix, [x], [out], paddle.static.Executor(), program=program
            )
            config = paddle.inference.Config(f"{prefix}.pdmodel", "")
            config.disable_glog_info()
            config.enable_custom_device("nvgpu", 0)
            config.enable_new_ir(False)
            predictor = paddle.inference.create_predictor(config)
            values = np.array([3, 2**30 + 1])
            predictor.get_input_handle("x").copy_from_cpu(values)
            with running("add", "multiply", "subtract"):
                predictor.run()
            result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
        np.testing.assert_array_equal(result, [2 * values**2 - values], strict=True)
