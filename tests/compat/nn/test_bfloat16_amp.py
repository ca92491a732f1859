import itertools
import sys

import paddle
from paddle import nn

from tests.support.device import DeviceCase, dtype_of, on_cpu
from tests.support.dtypes import HALVES


class TestAutocast(DeviceCase):
    def test_products_take_the_half_type(self):
        x = paddle.ones([2, 2])
        for dtype, level in itertools.product(HALVES, ("OD", "O1", "O2")):
            with paddle.amp.auto_cast(dtype=dtype, level=level):
                product = x @ x
                softmax = nn.functional.softmax(product)
            self.assertEqual(dtype_of(product), dtype)
            self.assertEqual(dtype_of(softmax), dtype if level == "O2" else "float32")

    def test_decorate_with_master_weights_and_gradients(self):
        for dtype in HALVES:
            model = nn.Linear(2, 2)
            optimizer = paddle.optimizer.AdamW(0.125, parameters=model.parameters())
            paddle.amp.decorate(model, optimizer, "O2", dtype, master_grad=True)
            self.addCleanup(sys.modules["paddle.amp.auto_cast"].amp_global_state().__init__)
            with paddle.amp.auto_cast(dtype=dtype, level="O2"):
                model(paddle.ones([3, 2])).sum().backward()
            optimizer.step()
            master = optimizer.state_dict()["master_weights"][model.bias.name]
            dtypes = [dtype_of(each) for each in (model.bias, model.bias.grad, master)]
            self.assertEqual(dtypes, [dtype, "float32", "float32"])
            self.assert_close(master, [-0.125, -0.125])

    def test_the_cpu_stays_in_float32(self):
        with on_cpu(), self.assertWarns(UserWarning), paddle.amp.auto_cast(dtype="bfloat16"):
            x = paddle.ones([2, 2])
            self.assertEqual(dtype_of(x @ x), "float32")
