import numpy as np
import paddle

from tests.optim.optimizer_case import RATE, OptimizerCase, parameter
from tests.support.device import DeviceCase, on_cpu, to_device
from tests.support.dtypes import FLOATS, rounded

EPSILON = 2.0**-10
BETAS = {"beta1": 0.75, "beta2": 0.875, "epsilon": EPSILON}


def averaged(mean, value, kept):
    return kept * mean + (1 - kept) * value


class TestAdagrad(OptimizerCase):
    optimizer = paddle.optimizer.Adagrad
    options = [{"epsilon": EPSILON}, {"epsilon": EPSILON, "initial_accumulator_value": 0.5}]

    def rule(s, weight, grad, step, epsilon, initial_accumulator_value=0):
        s.squares += grad**2
        return weight - RATE * grad / (np.sqrt(initial_accumulator_value + s.squares) + epsilon)


class TestDecayedAdagrad(DeviceCase):
    def test_one_step(self):
        for dtype in FLOATS:
            weight, grad, squares = rounded(self.rng.uniform(0.5, 2, (3, 37)), dtype)
            tensors = [to_device(each, dtype) for each in (weight, grad, squares, [RATE])]
            results = paddle._C_ops.decayed_adagrad(*tensors, 0.75, EPSILON)
            squares = averaged(squares, grad**2, 0.75)
            self.assert_close(results[0], weight - RATE * grad / (np.sqrt(squares) + EPSILON))
            self.assert_close(results[1], squares)
            self.assert_close(tensors[0], weight)


class TestAdadelta(OptimizerCase):
    optimizer = paddle.optimizer.Adadelta
    options = [{"rho": 0.75, "epsilon": 0.25}]

    def rule(s, weight, grad, step, rho, epsilon):
        s.grads = averaged(s.grads, grad**2, rho)
        move = np.sqrt(s.moves + epsilon) / np.sqrt(s.grads + epsilon) * grad
        s.moves = averaged(s.moves, move**2, rho)
        return weight - RATE * move


class TestRmsProp(OptimizerCase):
    optimizer = paddle.optimizer.RMSProp
    options = [
        {"rho": 0.75, "epsilon": EPSILON},
        {"rho": 0.75, "epsilon": EPSILON, "momentum": 0.5, "centered": True},
    ]

    def rule(s, weight, grad, step, rho, epsilon, momentum=0, centered=False):
        s.square = averaged(s.square, grad**2, rho)
        s.mean = averaged(s.mean, grad, rho) * centered
        s.velocity = momentum * s.velocity + RATE * grad / np.sqrt(s.square - s.mean**2 + epsilon)
        return weight - s.velocity

    def test_a_steady_gradient_has_no_negative_variance(self):
        weight = parameter(np.zeros(200), "float32")
        weight.grad = to_device(self.rng.uniform(50, 100, 200), "float32")
        optimizer = self.optimizer(RATE, rho=0.3, centered=True, parameters=[weight])
        for _ in range(20):
            optimizer.step()
        self.assertTrue((weight.numpy() < 0).all())


class TestRprop(OptimizerCase):
    optimizer = paddle.optimizer.Rprop
    # Lengths that the half types hold exactly, since Paddle keeps them in the parameter's dtype.
    options = [{"learning_rate_range": (3 / 64, 0.25), "etas": (0.5, 1.5)}]
    steps = 5

    def rule(s, weight, grad, step, learning_rate_range, etas):
        agreement = np.sign(grad * s.previous)
        factor = np.select([agreement < 0, agreement > 0], etas, 1)
        s.length = np.clip((RATE if step == 1 else s.length) * factor, *learning_rate_range)
        s.previous = np.where(agreement < 0, 0, grad)
        return weight - np.sign(s.previous) * s.length


class TestAdamax(OptimizerCase):
    optimizer = paddle.optimizer.Adamax
    options = [BETAS]

    def rule(s, weight, grad, step, beta1, beta2, epsilon):
        s.moment = averaged(s.moment, grad, beta1)
        s.peak = np.maximum(beta2 * s.peak + epsilon, np.abs(grad))
        return weight - RATE / (1 - beta1**step) * s.moment / s.peak


class TestNadam(OptimizerCase):
    optimizer = paddle.optimizer.NAdam
    options = [BETAS | {"momentum_decay": 0.5}]

    def rule(s, weight, grad, step, beta1, beta2, epsilon, momentum_decay):
        mus = beta1 * (1 - 0.96 ** (np.arange(1, step + 2) * momentum_decay) / 2)
        s.moment1, s.moment2 = averaged(s.moment1, grad, beta1), averaged(s.moment2, grad**2, beta2)
        ahead = mus[-1] * s.moment1 / (1 - mus.prod()) + (1 - mus[-2]) * grad / (
            1 - mus[:-1].prod()
        )
        return weight - RATE * ahead / (np.sqrt(s.moment2 / (1 - beta2**step)) + epsilon)


class TestLongNadam(DeviceCase):
    """The state that Paddle keeps, 0.96 ** step, underflows long before the momentum levels off."""

    def test_the_momentum_goes_on_rising(self):
        for dtype, first, beta2 in [
            ("float32", 2137, 0.5),
            ("float32", 9000, 0.999),  # as Paddle's CPU leaves it, with the power lost
            ("float64", 17351, 0.5),
        ]:
            weight = parameter([1.0], dtype)
            weight.grad = paddle.ones([1], dtype)
            optimizer = paddle.optimizer.NAdam(parameters=[weight], beta1=0.875, beta2=beta2)
            optimizer.step()
            (decay,), (power,), (product,) = (
                optimizer._accumulators[name].values()
                for name in ("momentum_decay_pow", "beta2_pow", "mu_product")
            )
            decay.fill_(0.96**first), power.fill_(beta2**first)
            for step in range(first + 1, first + 7):
                product.fill_(1)
                optimizer.step()
                momentum = 0.875 * (1 - 0.96 ** (step * 0.004) / 2)
                self.assertAlmostEqual(product.item(), momentum, delta=2e-6)


class TestRadam(OptimizerCase):
    optimizer = paddle.optimizer.RAdam
    options = [BETAS]
    steps = 8  # the first five are not rectified

    def rule(s, weight, grad, step, beta1, beta2, epsilon):
        s.moment1, s.moment2 = averaged(s.moment1, grad, beta1), averaged(s.moment2, grad**2, beta2)
        longest = 2 / (1 - beta2) - 1
        length = longest - 2 * step * beta2**step / (1 - beta2**step)
        move = s.moment1 / (1 - beta1**step)
        if length > 5:
            variances = [(each - 4) * (each - 2) / each for each in (length, longest)]
            move *= np.sqrt(variances[0] / variances[1] * (1 - beta2**step))
            move /= np.sqrt(s.moment2) + epsilon
        return weight - RATE * move

    def test_rectifying_starts_at_the_same_step_as_on_the_cpu(self):
        def train():
            weight = parameter(np.zeros(3), "float32")
            optimizer = self.optimizer(RATE, parameters=[weight])
            for _ in range(8):
                weight.grad = paddle.ones([3])
                optimizer.step()
            return weight

        with on_cpu():
            expected = train().numpy()
        self.assert_close(train(), expected, self.slack)
