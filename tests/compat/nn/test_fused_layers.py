import numpy as np
import paddle.incubate.nn.functional as fused

from tests.support.device import DeviceCase, to_device


class TestFusedLayers(DeviceCase):
    def test_linear(self):
        x, w, b = (self.rng.normal(size=shape) for shape in ((3, 4), (4, 5), 5))
        y = x @ w + b
        self.assert_close(fused.fused_linear(*map(to_device, (x, w, b))), y)
        self.assert_close(fused.fused_linear(*map(to_device, (x, w.T, b)), True), y)
        gelu = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        for name, want in ((None, y), ("relu", y.clip(0)), ("gelu", gelu)):
            got = fused.fused_linear_activation(*map(to_device, (x.T, w, b)), True, False, name)
            self.assert_close(got, want)

    def test_bias_dropout_residual_layer_norm(self):
        x, residual = self.rng.normal(size=(2, 2, 3, 8))
        bias, scale, shift = self.rng.normal(size=(3, 8))
        tensors = [to_device(each, "float32") for each in (x, residual, bias, scale, shift)]
        for training, total in ((False, residual + x + bias), (True, residual)):
            centred = total - total.mean(-1, keepdims=True)
            want = centred / np.sqrt(total.var(-1, keepdims=True) + 1e-3) * scale + shift
            got = fused.fused_bias_dropout_residual_layer_norm(*tensors, 1.0, 1e-3, training)
            self.assert_close(got, want, slack=4)
