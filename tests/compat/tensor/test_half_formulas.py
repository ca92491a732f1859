import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import integrate, linalg

from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.dtypes import HALVES, rounded
from tests.support.graphs import as_graph


def lengths(x):
    return np.linalg.norm(x, axis=1)


# Each function of two matrices, and its reference.
CASES = (
    (paddle.hypot, np.hypot),
    (paddle.Tensor.logaddexp, np.logaddexp),
    (lambda x, _: x.nanmean(), lambda x, _: x.mean()),
    (lambda x, _: x.quantile(0.9, 1), lambda x, _: np.quantile(x, 0.9, 1)),
    (lambda x, _: x.nanquantile(0.02), lambda x, _: np.quantile(x, 0.02)),
    (lambda x, _: (x / 16).frac(), lambda x, _: np.modf(x / 16)[0]),
    (lambda x, _: x.frexp()[0], lambda x, _: np.frexp(x)[0]),
    (lambda x, _: (x / 64).sinc(), lambda x, _: np.sinc(x / 64)),
    (lambda x, _: paddle.trapezoid(x, dx=0.125), lambda x, _: integrate.trapezoid(x, dx=0.125)),
    (
        lambda x, _: paddle.cumulative_trapezoid(x, dx=0.125),
        lambda x, _: integrate.cumulative_trapezoid(x, dx=0.125),
    ),
    (lambda x, _: paddle.compat.max(x, dim=1).values, lambda x, _: x.max(1)),
    (lambda x, _: paddle.linalg.cov(x), lambda x, _: np.cov(x)),
    (lambda x, _: paddle.linalg.corrcoef(x), lambda x, _: np.corrcoef(x)),
    (
        lambda x, _: paddle.linalg.matrix_exp(x[:, :3] / 256),
        lambda x, _: linalg.expm(x[:, :3] / 256),
    ),
    (lambda x, _: paddle.linalg.vector_norm(x, 2, [0, 1]), lambda x, _: np.linalg.norm(x)),
    (F.cosine_similarity, lambda x, y: (x * y).sum(1) / lengths(x) / lengths(y)),
    (lambda x, _: F.normalize(x * 0), lambda x, _: x * 0),
    (
        lambda x, _: F.local_response_norm(x[None], 1, data_format="NCL")[0],
        lambda x, _: x / (1 + 1e-4 * x**2) ** 0.75,
    ),
)


class TestHalfFormulas(DeviceCase):
    def test_values(self):
        values = rounded(self.rng.integers(-100, 400, (2, 3, 999)), "bfloat16")
        for dtype in HALVES:
            for position, (function, reference) in enumerate(CASES):
                with self.subTest(position, dtype=dtype):
                    got = function(*(to_device(each, dtype) for each in values))
                    self.assertEqual(dtype_of(got), dtype)
                    self.assert_close(got, reference(*values))

    def test_gradient(self):
        x = to_device([300], "float16", grad=True)
        paddle.hypot(x, to_device([400], "float16")).backward()
        self.assertEqual(dtype_of(x.grad), "float16")
        self.assert_close(x.grad, [0.6])

    def test_nan_to_num(self):
        for dtype in HALVES:
            x, largest = to_device([np.nan, np.inf, -np.inf, 2], dtype), paddle.finfo(dtype).max
            self.assert_close(x.nan_to_num(), [0, largest, -largest, 2], slack=0)
            self.assert_close(paddle.nan_to_num(x, 1, neginf=-5), [1, largest, -5, 2], slack=0)

    def test_a_wider_operand_decides_the_dtype(self):
        got = paddle.hypot(to_device([3], "float16"), to_device([4], "float32"))
        self.assertEqual(dtype_of(got), "float32")
        self.assert_close(got, [5])

    def test_out(self):
        out = paddle.zeros([1, 2], "float16")
        F.normalize(to_device([[3, 4]], "float16"), 2, 1, 1e-12, out)
        self.assert_close(out, [[0.6, 0.8]])

    def test_in_a_graph(self):
        x = to_device(np.full(4096, 100), "float16")
        self.assert_close(as_graph(paddle.nanmean)(x), 100)
