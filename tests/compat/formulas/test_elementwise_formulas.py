import numpy as np
import paddle
from scipy import special, stats

from tests.support.device import on_cpu, to_device
from tests.support.dtypes import rounded

from .formula_case import FormulaCase

INF, NAN = np.inf, np.nan
EXTREMES = {"float32": 1e30, "float64": 1e250}


class TestElementwiseFormulas(FormulaCase):
    def test_logaddexp(self):
        x, y = np.array(
            [[-INF, INF, INF, 0, 2, -INF, NAN, INF], [-INF, INF, -INF, -50, 2, 1, INF, NAN]]
        )
        self.check(paddle.logaddexp, [x, y], np.logaddexp(x, y))
        x, y = np.array([[2, 0, -INF], [2, -50, 1]])
        shares = special.expit(x - y), special.expit(y - x)
        self.check(paddle.logaddexp, [x, y], np.logaddexp(x, y), shares)

    def test_hypot(self):
        for dtype, far in EXTREMES.items():
            x, y = np.array([[3 * far, -3 / far, 5, 0, far], [4 * far, 4 / far, -12, 0, 1]])
            length = np.hypot(x, y)
            cosines = np.nan_to_num([x / length, y / length])
            self.check(paddle.hypot, [x, y], length, cosines, dtype)
        self.check(paddle.hypot, [[INF, NAN, NAN], [NAN, -INF, 1]], [INF, INF, NAN])
        self.check(paddle.hypot, [[[300], [0]], [400]], [[500], [400]], dtype="float16")
        self.check(paddle.hypot, [[30000], [40000]], [50000], dtype="int32")

    def test_hypot_has_a_second_derivative(self):
        x = to_device([1.0], grad=True)
        (slope,) = paddle.grad(paddle.hypot(x, to_device([1.0])), x, create_graph=True)
        self.assert_close(paddle.grad(slope, x)[0], [0.125**0.5])

    def test_gammainc(self):
        a, x = np.array([[10, 3, 500, 2, 1], [0.5, 1e-9, 350, 30, 0]])
        density = stats.gamma.pdf(x, a)
        self.check(paddle.gammainc, [a, x], special.gammainc(a, x), [None, density], slack=50)

    def test_an_exported_gammainc_is_right_on_the_cpu(self):
        with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
            x = paddle.static.data("x", [2], "float64")
            out, executor = paddle.gammainc(x + 1, x), paddle.static.Executor(paddle.CPUPlace())
            with on_cpu():
                (got,) = executor.run(feed={"x": np.array([0.5, 3])}, fetch_list=[out])
        np.testing.assert_allclose(got, special.gammainc([1.5, 4], [0.5, 3]))

    def test_ldexp(self):
        x, power = np.array([[2.0**-120, 2.0**120, 0, 3, 1], [200, -200, 999, 0.5, -999]])
        self.check(paddle.ldexp, [x, power], [2.0**80, 2.0**-80, 0, 3 * 2**0.5, 0])
        self.check(paddle.ldexp, [[3], [5]], [96], [[32], [96 * np.log(2)]])

    def test_frexp(self):
        for dtype in EXTREMES:
            ends = np.finfo(dtype)
            x = np.array([ends.max, -ends.smallest_subnormal, 0, INF, 8, -5, 0], dtype)
            x[-1] = np.nextafter(x[-3] * 128, x[2])
            self.check(
                lambda x: paddle.stack(paddle.frexp(x)), [x], np.frexp(x), dtype=dtype, slack=0
            )

    def test_sinc(self):
        self.check(paddle.sinc, [[NAN, 0, 0.5]], [NAN, 1, 2 / np.pi])
        for dtype in EXTREMES:
            x = rounded([0, 1e-6, -1e-3, 0.07, 0.3, 2.7], dtype)
            slope = -np.pi * np.sign(x) * special.spherical_jn(1, np.pi * abs(x))
            self.check(paddle.sinc, [x], np.sinc(x), [slope], dtype)

    def test_sgn(self):
        self.check(paddle.sgn, [[complex(NAN, NAN)]], [complex(NAN, NAN)], dtype="complex64")
        self.check(paddle.sgn, [[0, 2j]], [0, 1j], [[0, 0.5]], "complex64")

    def test_lcm(self):
        x, y = [[2**20, -(2**20), 0, 0], [3 * 2**19, 2**20, 5, 0]]
        self.check(paddle.lcm, [x, y], np.lcm(x, y), dtype="int32")

    def test_in_place_forms_write_into_a_view(self):
        cases = {
            "hypot_": ("float32", 3e19, 4e19, 5e19),
            "gammainc_": ("float32", 10, 0.5, special.gammainc(10, 0.5)),
            "ldexp_": ("float32", 2.0**-120, 200, 2.0**80),
            "lcm_": ("int32", 2**20, 2**21, 2**21),
        }
        for name, (dtype, x, y, want) in cases.items():
            base = to_device([[1, x], [2, x]], dtype)
            column = base[:, 1]
            self.assertIs(getattr(column, name)(to_device([y, y], dtype)), column)
            self.assert_close(base, [[1, want], [2, want]], scale=0, slack=4)
        with self.assertRaisesRegex(ValueError, r"hypot_: a result of shape \[2\] does not fit"):
            paddle.ones([1]).hypot_(paddle.ones([2]))

    def test_gradient_of_an_in_place_form(self):
        x = to_device([3.0], grad=True)
        (x * 1).hypot_(y=to_device([4.0])).backward()
        self.assert_close(x.grad, [0.6])
