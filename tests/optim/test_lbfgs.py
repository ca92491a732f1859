import numpy as np
import paddle

from tests.optim.optimizer_case import parameter
from tests.support.device import DeviceCase, to_device


class TestLbfgs(DeviceCase):
    def test_it_solves_least_squares(self):
        matrix, wanted = self.rng.normal(size=(12, 3)), self.rng.normal(size=12)
        weight = parameter(np.zeros(3), "float64")
        optimizer = paddle.optimizer.LBFGS(
            parameters=[weight], line_search_fn="strong_wolfe", tolerance_change=1e-14
        )

        def closure():
            optimizer.clear_grad()
            loss = (to_device(matrix) @ weight - to_device(wanted)).square().sum()
            loss.backward()
            return loss

        optimizer.step(closure)
        self.assert_close(weight, np.linalg.lstsq(matrix, wanted)[0], dtype="float32")
