import numpy as np
import paddle

from tests.optim.optimizer_case import parameter
from tests.support.device import DeviceCase, counting_calls, native, on_cpu, to_host
from tests.support.dtypes import FLOATS


class TestClearGrad(DeviceCase):
    def model(self, dtypes=(*FLOATS, "complex64")):
        model = paddle.nn.ParameterList([parameter(np.ones(5000), dtype) for dtype in dtypes])
        for weight in model:
            weight.grad = paddle.ones_like(weight)
        return model

    def test_gradients_become_zero(self):
        first, second = self.model(), self.model()
        first.clear_gradients()
        paddle.optimizer.SGD(parameters=second.parameters()).clear_grad()
        for weight in (*first, *second):
            self.assert_close(weight.grad, np.zeros(5000))

    def test_gradients_are_dropped(self):
        model = self.model()
        paddle.optimizer.SGD(parameters=model.parameters()).clear_grad(set_to_zero=False)
        self.assertEqual([weight.grad for weight in model], [None] * 5)

    def test_paddle_still_fills_each_and_those_fills_wait(self):
        model = self.model(FLOATS)

        def clear():
            for weight in model:
                weight.clear_gradient()
                self.assertTrue(to_host(weight.grad).all())
            raise KeyError

        with counting_calls() as calls, self.assertRaises(KeyError):
            native.zero_together(clear)
        self.assertEqual(calls["full"], 4)
        self.assertFalse(any(to_host(weight.grad).any() for weight in model))
        self.assert_close(paddle.zeros([3]), np.zeros(3))

    def test_cpu_tensors(self):
        with on_cpu():
            model = self.model(["float32"])
            model.clear_gradients()
        self.assertFalse(model[0].grad.numpy().any())
