import tempfile

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


class Detaching(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.weight = paddle.nn.Parameter(paddle.full([2], 3.0))

    def forward(self, x):
        return x * self.weight + x.detach().clone() * -1 + self.weight.detach() * 2


class TestDetachedInputs(DeviceCase):
    def test_inputs_and_parameters_keep_their_values(self):
        for full_graph in (True, False):
            layer, x = Detaching(), to_device([1, 2], "float32", grad=True)
            out = paddle.jit.to_static(layer, full_graph=full_graph, backend=None)(x)
            out.sum().backward()
            for got, want in (out, [8, 10]), (x, [1, 2]), (layer.weight, [3, 3]), (x.grad, [3, 3]):
                self.assert_close(got, want)

    def test_an_exported_model(self):
        with tempfile.TemporaryDirectory() as folder:
            paddle.jit.save(Detaching(), f"{folder}/model", [paddle.static.InputSpec([2])])
            loaded = paddle.jit.load(f"{folder}/model")
            config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
            config.enable_custom_device("nvgpu", 0)
            config.disable_glog_info()
            predictor = paddle.inference.create_predictor(config)
        x = to_device([1, 2], "float32")
        for _ in range(2):
            self.assert_close(loaded(x), [8, 10])
            np.testing.assert_array_equal(predictor.run([x])[0].numpy(), [8, 10])

    def test_a_static_program_is_saved_and_loaded(self):
        with paddle.pir_utils.IrGuard(), tempfile.TemporaryDirectory() as folder:
            program, startup = paddle.static.Program(), paddle.static.Program()
            with paddle.static.program_guard(program, startup):
                three = paddle.nn.initializer.Constant(3)
                weight = paddle.create_parameter([2], "float32", default_initializer=three)
                out = weight.detach() * 2
            executor = paddle.static.Executor()
            executor.run(startup)
            paddle.static.save(program, f"{folder}/model")
            paddle.static.load(program, f"{folder}/model")
            for _ in range(2):
                np.testing.assert_array_equal(executor.run(program, fetch_list=[out])[0], [6, 6])
