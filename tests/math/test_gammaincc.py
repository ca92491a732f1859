import numpy as np
import paddle
from scipy import special, stats

from tests.support.device import to_device, to_host
from tests.support.dtypes import FLOATS, rounded
from tests.support.inputs import uniform
from tests.support.op_case import OpCase

INF, NAN = np.inf, np.nan
ERROR_BOUNDS = {"float32": 2e-6, "float64": 1e-12}


def grid(dtype, largest=1e6):
    """Each a, with x around the peak and out into both tails."""
    a = np.concatenate([np.geomspace(1e-6, largest, 300), np.arange(0.5, 21, 0.5)])[:, None]
    near = np.abs(a + np.linspace(-6, 6, 61) * np.sqrt(a))
    x = np.hstack(
        [near, a * np.geomspace(0.01, 10, 60), a * 0 + np.geomspace(1e-20, 50, 40), a + 1]
    )
    return rounded(np.broadcast_to(a, x.shape), dtype), rounded(np.maximum(x, 1e-30), dtype)


def exact(a, x):
    """SciPy, except where it cuts its series off at 2000 terms and is wrong by up to 1e-10."""
    values = special.gammaincc(a, x)
    cut_off = (a > 1e5) & (x < a - 4.5 * np.sqrt(a)) & (x > a - 7 * np.sqrt(a))
    for at in zip(*np.nonzero(cut_off), strict=True):
        series = 1 + np.cumprod(x[at] / (a[at] + np.arange(1, 10000))).sum()
        leading = np.exp(special.xlogy(a[at], x[at]) - x[at] - special.gammaln(a[at] + 1))
        values[at] = 1 - leading * series
    return values


class TestGammaincc(OpCase):
    op = paddle.gammaincc
    reference = special.gammaincc
    inputs = [uniform(0.1, 30, grad=False, special=(0.5, 1)), uniform(0.1, 30, special=(0, INF))]
    broadcasts = True

    def test_absolute_error_up_to_a_million(self):
        for dtype, bound in ERROR_BOUNDS.items():
            a, x = grid(dtype)
            want = exact(a, x)
            tensors = to_device(a, dtype), to_device(x, dtype)
            np.testing.assert_allclose(to_host(paddle.gammaincc(*tensors)), want, 0, bound)
            np.testing.assert_allclose(to_host(paddle.gammainc(*tensors)), 1 - want, 0, bound)

    def test_the_upper_tail_keeps_its_digits(self):
        a, x = np.array([0.5, 3, 40, 900]), np.array([300.0, 90, 200, 1500])
        got = paddle.gammaincc(to_device(a), to_device(x))
        self.assert_close(got, special.gammaincc(a, x), slack=10, scale=0)

    def test_small_results_of_both_functions_keep_their_digits(self):
        for dtype, tolerance, least in ("float32", 1e-4, 1e-36), ("float64", 1e-10, 1e-300):
            a, x = grid(dtype, largest=1e4)
            tensors = to_device(a, dtype), to_device(x, dtype)
            for name in ("gammainc", "gammaincc"):
                got, want = getattr(paddle, name)(*tensors), getattr(special, name)(a, x)
                np.testing.assert_allclose(to_host(got), want, tolerance, least)

    def test_gradient_does_not_overflow(self):
        # SciPy's density itself loses digits in proportion to a.
        for dtype, tolerance in ("float32", 1e-4), ("float64", 1e-8):
            a, x = grid(dtype)
            tensor = to_device(x, dtype, grad=True)
            paddle.gammaincc(to_device(a, dtype), tensor).backward()
            np.testing.assert_allclose(
                to_host(tensor.grad), -stats.gamma.pdf(x, a), tolerance, 1e-30
            )

    def test_edges(self):
        edges = {(0, 0): 1, (0, 1): 0, (2, 0): 1, (1, INF): 0, (INF, 1): 1, (INF, INF): NAN}
        edges |= {(NAN, 1): NAN, (1, NAN): NAN, (-1, 1): 1, (1, -1): 1, (6e4, 1): 1, (1, 6e4): 0}
        for dtype in FLOATS:
            a, x = (to_device(column, dtype) for column in zip(*edges, strict=True))
            self.assert_close(a.gammaincc_(x), list(edges.values()), slack=0)

    def test_arguments_near_the_largest_float(self):
        a, x = np.array([[3e38, 3e38, 1e-38, 3e38, 5], [3e38, 1e-38, 3e38, 2e38, 3e38]])
        got = paddle.gammaincc(to_device(a, "float32"), to_device(x, "float32"))
        self.assert_close(got, [0.5, 1, 0, 1, 0])

    def test_gradient_at_zero(self):
        x = to_device(np.zeros(3), grad=True)
        paddle.gammaincc(to_device([0.5, 1, 2]), x).backward()
        self.assert_close(x.grad, [-INF, -1, 0])

    def test_shapes_that_do_not_broadcast(self):
        with self.assertRaises(ValueError):
            paddle.gammaincc(to_device(np.ones(3)), to_device(np.ones(4)))
