import numpy as np
import paddle

from tests.support.device import to_device

from .formula_case import FormulaCase

ODD = 2**24 + 1


class TestExactNumbers(FormulaCase):
    def test_beside_float64(self):
        first = to_device([0])
        cases = [
            (lambda x: x * 0.1 + 0.2, [0.4], [0.1]),
            (lambda x: 1e300 - x / 3e-300, [1e300 / 3], [-1e300 / 3]),
            (lambda x: paddle.scale(x, 0.1, 0.2, False), [0.22], [0.1]),
            (lambda x: x.clip(max=0.1), [0.1], [0]),
            (lambda x: x * paddle.full_like(x, 0.1), [0.2], [0.1]),
            (lambda x: paddle.where(x > 0, 0.1, x), [0.1], [0]),
            (lambda x: paddle.where(x < 0, input=x, other=0.1), [0.1], [0]),
            (lambda x: x.put_along_axis(first, 0.1, 0, "mul", broadcast=False), [0.2], [0.1]),
        ]
        for function, want, gradient in cases:
            self.check(function, [[2]], want, [gradient], "float64")
        self.check(paddle.nan_to_num, [[np.inf]], [np.finfo(float).max], dtype="float64")

    def test_beside_integers(self):
        cases = [
            (lambda x: x * ODD + ODD, 6 * ODD),
            (lambda x: (x * 2**28).clip(0, ODD), ODD),
            (lambda x: paddle.full_like(x, ODD), ODD),
            (lambda x: x / 4, 1.25),
            (lambda x: 4 / x, 0.8),
            (lambda x: paddle.equal(x, 5.5), False),
            (lambda x: paddle.mod(x, other=1.5), 0.5),
            (lambda x: paddle.copysign(x, -0.5), -5),
        ]
        for dtype in ("int32", "int64"):
            for function, want in cases:
                self.check(function, [[5]], [want], dtype=dtype)

    def test_what_is_no_tensor_gets_paddles_error(self):
        with paddle.pir_utils.IrGuard(), self.assertRaisesRegex(TypeError, "must be Value"):
            paddle.scale([10])
