import numpy as np
import paddle
from paddle import static
from paddle.distributed.passes import new_pass

from tests.support.device import DeviceCase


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
