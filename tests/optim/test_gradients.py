import numpy as np
import paddle
from paddle import _C_ops

from tests.optim.optimizer_case import parameter
from tests.support import layouts
from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import FLOATS, rounded

SIZES = [*range(100), 9001]  # more tensors than one launch takes


class TestCheckFiniteAndUnscale(DeviceCase):
    def unscale(self, arrays, dtype):
        tensors = [layouts.place(values, dtype, layouts.offset) for values in arrays]
        _, found = _C_ops.check_finite_and_unscale_(tensors, to_device([8], "float32"))
        return tensors, found

    def test_finite(self):
        for dtype in FLOATS:
            arrays = [rounded(self.rng.normal(size=size), dtype) for size in SIZES]
            tensors, found = self.unscale(arrays, dtype)
            self.assert_close(found, [False])
            for tensor, values in zip(tensors, arrays, strict=True):
                self.assert_close(tensor, values / 8)

    def test_one_bad_element(self):
        for dtype in FLOATS:
            for bad, position in ((np.inf, 0), (-np.inf, 4500), (np.nan, -1)):
                values = np.ones(9001)
                values[position] = bad
                self.assert_close(self.unscale([np.ones(3), values], dtype)[1], [True])


class TestUpdateLossScaling(DeviceCase):
    def run_steps(self, scale, overflows, dtype="float32", stop=False):
        """Grows after three good steps, and shrinks after two bad ones."""
        scale = to_device([scale], "float64" if dtype == "float64" else "float32")
        good, bad = (to_device([0], "int32") for _ in "gb")
        scales = []
        for overflow in overflows:
            grads = [to_device(np.ones(size), dtype) for size in (3, 5000)]
            found = to_device([bool(overflow)])
            _C_ops.update_loss_scaling_(grads, found, scale, good, bad, 3, 2, 2.0, 0.25, stop)
            for grad in grads:
                self.assert_close(grad, np.full(grad.shape, 1 - overflow))
            scales.append(scale.item())
        return scales

    def test_only_steps_in_a_row_count(self):
        for dtype in FLOATS:
            scales = self.run_steps(16, [0, 0, 1, 0, 0, 0, 1, 1, 1], dtype)
            self.assertEqual(scales, [16, 16, 16, 16, 16, 32, 32, 8, 8])

    def test_the_scale_stays_finite_and_at_least_1(self):
        self.assertEqual(self.run_steps(2, [1, 1])[-1], 1)
        self.assertEqual(self.run_steps(2.0**127, [0, 0, 0])[-1], 2.0**127)

    def test_stop_update(self):
        self.assertEqual(self.run_steps(16, [1, 1], stop=True), [16, 16])


class TestGradScaler(DeviceCase):
    def step(self, grad, layout=layouts.dense):
        weight = parameter(np.zeros(grad.shape), "float32")
        weight.grad = layouts.place(grad, "float32", layout)
        scaler = paddle.amp.GradScaler(init_loss_scaling=64)
        scaler.step(paddle.optimizer.SGD(1.0, [weight]))
        scaler.update()
        return weight, scaler.state_dict()["scale"].item()

    def test_gradients_that_are_views(self):
        grad = rounded(self.rng.normal(size=(4, 6)), "float32")
        for layout in (layouts.dense, layouts.offset, layouts.transposed):
            weight, scale = self.step(grad, layout)
            self.assert_close(weight, -grad / 64)
            self.assertEqual(scale, 64)

    def test_an_overflow_skips_the_step(self):
        weight, scale = self.step(np.array([1, np.inf]))
        self.assert_close(weight, [0, 0])
        self.assertEqual(scale, 32)
