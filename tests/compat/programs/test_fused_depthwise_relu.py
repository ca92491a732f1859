import tempfile

import numpy as np
import paddle
from paddle import static
from paddle.distributed.passes import new_pass

from tests.support.device import DeviceCase, to_device
from tests.support.exported import Model

FOLDED = "fuse_relu_before_depthwise_conv"


class TestFusedDepthwiseRelu(DeviceCase):
    def convolved(self, x, passes):
        with paddle.pir_utils.OldIrGuard(), static.program_guard(main := static.Program()):
            image, weight = static.data("x", x.shape), static.data("w", [2, 1, 1, 1])
            image.stop_gradient = False
            out = main.global_block().create_var(dtype="float32")
            inputs = {"Input": paddle.nn.functional.relu(image), "Filter": weight}
            main.global_block().append_op(
                type="depthwise_conv2d", inputs=inputs, outputs={"Output": out}, attrs={"groups": 2}
            )
            wanted = [out.name, static.gradients(out, image)[0].name]
            for name in passes:
                new_pass(name).apply([main], [static.Program()])
            feed = {"x": x, "w": np.ones(weight.shape, "float32")}
            return static.Executor(paddle.CustomPlace("nvgpu", 0)).run(main, feed, wanted)

    def test_the_relu_is_never_dropped(self):
        x = self.rng.normal(size=(1, 2, 3, 3)).astype("float32")
        for passes in ([], ["fuse_relu_depthwise_conv"]):
            np.testing.assert_array_equal(self.convolved(x, passes), [np.maximum(x, 0), x > 0])

    def test_the_op_by_itself(self):
        x = self.rng.normal(size=(2, 2, 3, 3))
        for dtype in ("float16", "bfloat16", "float32", "float64"):
            image = to_device(np.round(8 * x) / 8, dtype, grad=True)
            weight = to_device(np.full((2, 1, 1, 1), 2), dtype, grad=True)
            out = paddle._legacy_C_ops.depthwise_conv2d(image, weight, "groups", 2, FOLDED, True)
            out.backward()
            rectified = np.maximum(np.round(8 * x) / 8, 0)
            self.assert_close(out, 2 * rectified)
            self.assert_close(image.grad, 2.0 * (rectified > 0))
            self.assert_close(weight.grad, rectified.sum((0, 2, 3)).reshape(weight.shape))

    def saved(self):
        prefix = self.enter_context(tempfile.TemporaryDirectory()) + "/model"
        with paddle.pir_utils.OldIrGuard(), static.scope_guard(static.Scope()):
            main, startup = static.Program(), static.Program()
            with static.program_guard(main, startup):
                image, out = static.data("x", [1, 2, 3, 3]), main.global_block().create_var()
                ones = paddle.nn.initializer.Constant(1.0)
                weight = static.create_parameter([2, 1, 1, 1], "float32", default_initializer=ones)
                main.global_block().append_op(
                    type="depthwise_conv2d",
                    inputs={"Input": image, "Filter": weight},
                    outputs={"Output": out},
                    attrs={"groups": 2, FOLDED: True},
                )
            executor = static.Executor(paddle.CPUPlace())
            executor.run(startup)
            static.save_inference_model(
                prefix, [image], [out], executor, program=main, clip_extra=False
            )
        return prefix

    def check_predictors(self, config):
        x = self.rng.normal(size=(1, 2, 3, 3)).astype("float32")
        for optimises in (True, False):
            config.switch_ir_optim(optimises)
            predictor = paddle.inference.create_predictor(paddle.inference.Config(config))
            self.assert_close(predictor.run([to_device(x)])[0], np.maximum(x, 0))
        config.enable_new_ir(True)
        with self.assertRaisesRegex(NotImplementedError, FOLDED):
            paddle.inference.create_predictor(config)

    def test_a_predictor(self):
        self.check_predictors(Model(f"{self.saved()}.pdmodel").config())

    def test_a_predictor_of_a_model_in_memory(self):
        self.check_predictors(Model(f"{self.saved()}.pdmodel").config_in_memory())

    def test_a_loaded_layer(self):
        prefix, x = self.saved(), self.rng.normal(size=(1, 2, 3, 3)).astype("float32")
        with paddle.pir_utils.DygraphOldIrGuard():
            layer = paddle.jit.load(prefix)
            for switch in (layer.eval, layer.train):
                switch()
                self.assert_close(layer(to_device(x)), np.maximum(x, 0))
