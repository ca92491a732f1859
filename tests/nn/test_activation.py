import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.inputs import nonzero, normal
from tests.support.unary import Unary

WIDE = np.linspace(-80, 80, 641)


def logistic(x):
    return 1 / (1 + np.exp(-x))


class TestGelu(Unary):
    op = F.gelu
    inputs = [normal(2)]
    options = [{"approximate": False}, {"approximate": True}]

    def reference(x, approximate=False):
        if approximate:
            return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
        return x * special.ndtr(x)

    def test_float32_keeps_its_digits(self):
        self.assert_every_digit(np.linspace(-4, 20, 4801))

    def test_far_tail(self):
        x = np.linspace(-12, -4, 129)
        np.testing.assert_allclose(
            F.gelu(to_device(x, "float32")).numpy(), x * special.ndtr(x), 0.02
        )
        self.assert_every_digit([-50, -1e3, -1e30, 1e30], ["float32"])


class TestSigmoid(Unary):
    op = F.sigmoid
    in_place = paddle.Tensor.sigmoid_
    reference = logistic

    def test_tails(self):
        self.assert_every_digit(WIDE)

    def test_complex_does_not_overflow(self):
        self.assert_close(F.sigmoid(to_device([-800 + 1j, 800 + 1j])), [0, 1])


class TestSilu(Unary):
    op = F.silu
    in_place = paddle._C_ops.silu_

    def reference(x):
        return x * logistic(x)

    def test_tails(self):
        self.assert_every_digit(WIDE)


class TestSwish(Unary):
    op = F.swish

    def reference(x):
        return x * logistic(x)


class TestLogsigmoid(Unary):
    op = F.log_sigmoid

    def reference(x):
        if np.iscomplexobj(x):
            return np.where(x.real < 0, x - np.log1p(np.exp(x)), -np.log1p(np.exp(-x)))
        return special.log_expit(x)

    def test_tails(self):
        self.assert_every_digit([*WIDE, -1e4])


class TestSoftplus(Unary):
    op = F.softplus
    options = [{}, {"beta": 0.3, "threshold": 0.41}]

    def reference(x, beta=1, threshold=20):
        z = beta * x
        smooth = np.log1p(np.exp(z)) if np.iscomplexobj(z) else np.logaddexp(z, 0)
        return np.where(z.real > threshold, x, smooth / beta)

    def test_high_threshold(self):
        self.assert_every_digit([*WIDE, 900], threshold=1000)


class TestMish(Unary):
    op = F.mish

    def reference(x):
        return x * np.tanh(np.logaddexp(x, 0))

    def test_tails(self):
        self.assert_every_digit([*WIDE, 900])


class TestElu(Unary):
    op = F.elu
    in_place = F.elu_
    options = [{"alpha": 1.5}]

    def reference(x, alpha):
        return np.where(x > 0, x, alpha * np.expm1(x))

    def test_gradient_with_a_negative_alpha(self):
        self.assert_close(self.gradient_at([-1, 1], alpha=-0.5), [-0.5 / np.e, 1])

    def test_near_zero(self):
        self.assert_every_digit([-1e-20, -1e-5], alpha=1.0)


class TestCelu(Unary):
    op = F.celu
    options = [{"alpha": 1.5}, {"alpha": -3.0}]

    def reference(x, alpha):
        return np.where(x > 0, x, alpha * np.expm1(x / alpha))


class TestSelu(Unary):
    op = F.selu
    options = [{"scale": 1.25, "alpha": 1.75}]

    def reference(x, scale, alpha):
        return scale * np.where(x > 0, x, alpha * np.expm1(x))


class TestSoftsign(Unary):
    op = F.softsign

    def reference(x):
        return x / (1 + np.abs(x))


class TestTanhShrink(Unary):
    op = F.tanhshrink
    inputs = [nonzero()]  # the difference cancels near zero

    def reference(x):
        return x - np.tanh(x)


class TestStanh(Unary):
    op = paddle.stanh
    options = [{"scale_a": 0.375, "scale_b": 1.75}]

    def reference(x, scale_a, scale_b):
        return scale_b * np.tanh(scale_a * x)
