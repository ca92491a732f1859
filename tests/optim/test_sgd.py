import paddle

from tests.optim.optimizer_case import RATE, OptimizerCase


class TestSgd(OptimizerCase):
    optimizer = paddle.optimizer.SGD

    def rule(state, weight, grad, step):
        return weight - RATE * grad


class TestMomentum(OptimizerCase):
    optimizer = paddle.optimizer.Momentum
    options = [
        {"momentum": 0.75},
        {"momentum": 0.75, "use_nesterov": True, "weight_decay": 0.25, "rescale_grad": 0.5},
        {"momentum": 0.5, "weight_decay": 0.25},
    ]

    def rule(
        s, weight, grad, step, momentum, use_nesterov=False, weight_decay=0, rescale_grad=1, **_
    ):
        grad = rescale_grad * grad + weight_decay * weight
        s.velocity = momentum * s.velocity + grad
        return weight - RATE * (grad + momentum * s.velocity if use_nesterov else s.velocity)

    def test_more_tensors_than_one_launch_takes(self):
        options = {"momentum": 0.5, "weight_decay": 0.25, "use_multi_tensor": True}
        self.check("float32", options, shapes=[(i % 7 + 1,) for i in range(70)] + [(9000,), (3,)])
