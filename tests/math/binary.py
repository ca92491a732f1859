"""The base of tests of elementwise ops of two inputs."""

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase


class Binary(OpCase):
    inputs = [normal()] * 2
    broadcasts = True

    def assert_gradients(self, x, y, dx, dy, dtype="float32"):
        """For points that finite differences cannot check: kinks, and the ends of a range."""
        x, y = to_device(x, dtype, grad=True), to_device(y, dtype, grad=True)
        self.op(x, y).backward()
        self.assert_close(x.grad, dx, scale=0)
        self.assert_close(y.grad, dy, scale=0)
