import itertools
import tempfile

import numpy as np
import paddle
from paddle import _C_ops, _legacy_C_ops, inference
from paddle.quantization import QAT, QuantConfig
from paddle.quantization.quanters import FakeQuanterWithAbsMaxObserver

from tests.support.definitions import DefinitionCase
from tests.support.device import to_device, to_host
from tests.support.old_ir import run_op


def one(value):
    return paddle.full([1], value)


class TestFakeQuantization(DefinitionCase):
    def setUp(self):
        super().setUp()
        self.x = self.normal(3, 4, 5)
        self.tensor = to_device(self.x, "float32", grad=True)

    def assert_passes_its_gradient(self, out):
        self.tensor.clear_gradient()
        out.backward(self.tensor.detach())
        self.assert_close(self.tensor.grad, self.x)

    def test_by_the_peak(self):
        peak = np.abs(self.x).max()
        steps, scale = _C_ops.fake_quantize_abs_max(self.tensor, 4, 1)
        self.assert_close(scale, [peak])
        self.assert_close(steps, np.rint(self.x / peak * 7))
        out = _C_ops.fake_quantize_dequantize_abs_max(self.tensor, 4, 1)[0]
        for each in (out, _C_ops.fake_dequantize_max_abs(steps, scale, 7.0)):
            self.assert_close(each, to_host(steps) * peak / 7)
        self.assert_passes_its_gradient(out)

    def test_by_channel(self):
        for axis in (0, 1):
            peaks = np.abs(self.x).max((1 - axis, 2), keepdims=True)
            steps, scales = _C_ops.fake_channel_wise_quantize_abs_max(
                self.tensor, 8, 1, axis, False
            )
            self.assert_close(scales, peaks.ravel())
            out = _C_ops.fake_channel_wise_quantize_dequantize_abs_max(self.tensor, 8, 1, axis)[0]
            for each in (
                out,
                _C_ops.fake_channel_wise_dequantize_max_abs(steps, [scales], [8], axis, 1),
            ):
                self.assert_close(each, np.rint(self.x / peaks * 127) * peaks / 127)
            self.assert_passes_its_gradient(out)
        twice = _C_ops.fake_channel_wise_dequantize_max_abs(steps, [scales, one(2)], [8, 3], 0, 1)
        self.assert_close(twice, to_host(out) * 2 / 3)

    def test_by_a_moving_average(self):
        total = 0.5 * 2 + np.abs(self.x).max()
        scale, state = total / 2.5, (one(9), one(2), one(3), 0.5, 8, False, 1)
        steps, *kept = _C_ops.fake_quantize_moving_average_abs_max(self.tensor, *state)
        self.assert_close(paddle.concat(kept), [scale, 2.5, total])
        self.assert_close(steps, np.rint(self.x / scale * 127).clip(-127, 127))
        out = _C_ops.fake_quantize_dequantize_moving_average_abs_max(self.tensor, *state)[0]
        self.assert_close(out, to_host(steps) * scale / 127)
        self.assert_passes_its_gradient(out)
        observer = paddle.nn.quant.quant_layers.MovingAverageAbsMaxScale()
        self.assert_passes_its_gradient(observer(self.tensor))
        self.assert_close(observer._scale, [np.abs(self.x).max()])

    def test_by_a_window(self):
        peak = np.abs(self.x).max()
        for last in (0.1, 9):
            steps, scale, _ = _C_ops.fake_quantize_range_abs_max(
                self.tensor, one(last), to_device([1]), 3, 8, False, 0
            )
            self.assert_close(scale, [max(peak, last)])
            self.assert_close(steps, np.rint(self.x / max(peak, last) * 127))

    def test_ties_ends_and_float8(self):
        x = np.array([-200, -2.5, 0.5, 1.5, 17, 19.1, 500])
        cases = [
            (127, 0, [-128, -2, 0, 2, 17, 19, 127]),
            (127, 1, [-127, -3, 1, 2, 17, 19, 127]),
            (448, 0, [-192, -2.5, 0.5, 1.5, 16, 20, 448]),
        ]
        for (steps, rounding, want), dtype in itertools.product(cases, ("float32", "float16")):
            tensors = to_device(x, dtype), paddle.full([1], steps, dtype), one(0)
            out = _legacy_C_ops.quantize_linear(
                *tensors, "quant_axis", -1, "qmax", steps, "round_type", rounding
            )
            self.assert_close(out, want)

    def test_the_ops_of_old_programs(self):
        scales, settings = to_device([1, 2, 3, 4], "float32"), ("quant_axis", 1, "qmax", 127)
        steps = _legacy_C_ops.quantize_linear(self.tensor, scales, scales * 0, *settings)
        want = np.rint(self.x / np.arange(1, 5)[:, None] * 127).clip(-128, 127)
        self.assert_close(steps, want)
        self.assert_close(
            _legacy_C_ops.dequantize_linear(steps, scales, scales * 0, *settings),
            want * np.arange(1, 5)[:, None] / 127,
        )

    def test_an_old_program_that_trains_finds_its_scales(self):
        x, ones = self.x.astype("float32"), np.ones(4, "float32")
        inputs = {"X": x, "Scale": ones, "ZeroPoint": 0 * ones}
        settings = {"quant_axis": 1, "qmax": 127, "is_test": False}
        steps, scales = run_op("quantize_linear", inputs, ["Y", "OutScale"], settings)
        largest = np.abs(x).max((0, 2))
        np.testing.assert_allclose(scales, largest)
        np.testing.assert_allclose(steps, x / largest[:, None] * 127, atol=0.501)

    def test_a_model_trains_and_is_served(self):
        paddle.seed(3)
        observer = FakeQuanterWithAbsMaxObserver()
        training = QAT(QuantConfig(observer, observer))
        layers = (
            paddle.nn.Conv2D(3, 2, 3),
            paddle.nn.ReLU(),
            paddle.nn.Flatten(),
            paddle.nn.Linear(12, 2),
        )
        model = training.quantize(paddle.nn.Sequential(*layers), inplace=True)
        optimizer, x = paddle.optimizer.SGD(0.01, model.parameters()), self.tensor.detach()[None]
        losses = []
        for _ in range(40):
            losses.append((model(x) - 1).square().mean())
            losses[-1].backward()
            optimizer.step()
            optimizer.clear_grad()
        self.assertLess(losses[-1].item(), losses[0].item() / 4)
        model.eval()
        served = training.convert(model)
        want = to_host(served(x))
        np.testing.assert_allclose(want, to_host(model(x)), atol=0.05)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        paddle.jit.save(served, f"{folder.name}/model", [x])
        config = inference.Config(f"{folder.name}/model.json", f"{folder.name}/model.pdiparams")
        config.enable_custom_device("nvgpu")
        for run in (
            paddle.jit.load(f"{folder.name}/model"),
            lambda x: inference.create_predictor(config).run([x])[0],
        ):
            np.testing.assert_allclose(run(x).numpy(), want, atol=1e-5)
