import importlib

import numpy as np
import paddle
import paddle_nvgpu

from tests.support.device import DeviceCase


class TestToStatic(DeviceCase):
    def test_a_layer_of_paddles_that_calls_a_fix(self):
        loss = paddle.jit.to_static(paddle.nn.CrossEntropyLoss(), full_graph=False)
        self.assert_close(loss(paddle.zeros([2, 3]), paddle.zeros([2], "int64")), np.log(3))

    def test_paddle_still_needs_the_fix(self):
        skipped = importlib.import_module("paddle.jit.sot.opcode_translator.skip_files")
        self.assertIsNone(skipped.skip_file_name_re.match(paddle_nvgpu.__file__))
