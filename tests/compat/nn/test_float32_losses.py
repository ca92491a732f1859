import inspect
import itertools
import sys

import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, dtype_of, on_cpu, to_device
from tests.support.dtypes import HALVES

update_list = sys.modules["paddle.amp.auto_cast"]._update_list


def loss_dtypes(dtype, **amp):
    x = paddle.full([1, 1, 2, 3], 0.5, dtype)
    texts = to_device([[1]], "int32"), to_device([1]), to_device([1])
    with paddle.amp.auto_cast(dtype=dtype, **amp):
        losses = [
            F.ctc_loss(x[:, :, 0], *texts, reduction="none"),
            F.rnnt_loss(x, *texts, reduction="none"),
            F.kl_div(x, x, "none"),
            F.binary_cross_entropy(x, x, reduction="none"),
        ]
    return [dtype_of(loss) for loss in losses]


class TestFloat32Losses(DeviceCase):
    def test_every_level(self):
        for dtype, level in itertools.product(HALVES, ("O1", "O2")):
            self.assertEqual(loss_dtypes(dtype, level=level), ["float32"] * 4)

    def test_the_user_decides(self):
        self.assertEqual(loss_dtypes("float16", custom_white_list=["warpctc"])[0], "float16")
        self.assertEqual(loss_dtypes("float16", enable=False), ["float16"] * 4)

    def test_the_cpu_keeps_paddles_lists_which_still_need_the_fix(self):
        paddles = inspect.unwrap(update_list)(None, None)
        self.assertNotIn("warpctc", paddles[1])
        with on_cpu():
            self.assertEqual(update_list(None, None), paddles)
