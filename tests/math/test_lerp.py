import paddle

from tests.support.device import to_device
from tests.support.inputs import normal, uniform
from tests.support.op_case import OpCase


class TestLerp(OpCase):
    op = paddle.lerp
    in_place = paddle.Tensor.lerp_
    inputs = [*[normal()] * 2, uniform(-0.5, 1.5, grad=False)]
    broadcasts = True

    def reference(x, y, weight):
        return x + weight * (y - x)

    def test_the_ends_are_exact(self):
        x, y = to_device([1e8, 0.125], "float32"), to_device([0.25, -1e9], "float32")
        self.assert_close(paddle.lerp(x, y, 0.0), x.numpy(), slack=0)
        self.assert_close(paddle.lerp(x, y, 1.0), y.numpy(), slack=0)

    def test_a_weight_larger_than_both(self):
        x, y = to_device([1.0], grad=True), to_device([3.0], grad=True)
        out = paddle.lerp(x, y, to_device([[0.25], [0.5]]))
        out.backward()
        self.assert_close(out, [[1.5], [2]])
        self.assert_close(x.grad, [1.25])
        self.assert_close(y.grad, [0.75])
