"""No kernel reads or writes past a tensor's block of memory."""

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import DeviceCase, to_host

WIDENING = {
    "cast_": ("float16", lambda x: x.cast_("float64"), lambda x: x),
    "add_": ("bfloat16", lambda x: x.add_(paddle.ones([1], "float64")), lambda x: x + 1),
    "a complex factor": (
        "float32",
        lambda x: x.multiply_(paddle.to_tensor([1j], "complex128")),
        lambda x: x * 1j,
    ),
    "cumsum_": ("float16", lambda x: x.cumsum_(1, dtype="float64"), lambda x: x.cumsum(1)),
    "equal_": ("float32", lambda x: x.equal_(paddle.ones([1])), lambda x: x == 1),
}


class TestBlockSizes(DeviceCase):
    def test_a_new_dtype_in_place_harms_no_other_tensor(self):
        values = self.rng.integers(0, 4, (32, 64)).astype(float)
        for name, (dtype, change, reference) in WIDENING.items():
            for layout in (layouts.dense, *layouts.VIEWS):
                with self.subTest(name, layout=layout.__name__):
                    others = [paddle.ones([1024]) for _ in range(16)][1::2]
                    x = layout(values, dtype)
                    others += [paddle.ones([1024]) for _ in range(8)]
                    change(x)
                    self.assert_close(x, reference(values))
                    self.assertLessEqual(x.size * x.element_size(), x._holder_size())
                    np.testing.assert_array_equal(to_host(paddle.stack(others)), 1)

    def test_a_tensor_that_claims_more_than_its_block_is_refused(self):
        x = paddle.ones([4])
        x.get_tensor()._set_dims([4096])
        for use in (lambda: x + 1, lambda: x.fill_(0)):
            with self.assertRaisesRegex(ValueError, "to 16384 of a block of"):
                use()

    def test_copying_another_dtype_into_a_view(self):
        table = paddle.zeros([3, 2], "float16")
        try:
            table[:, 0].copy_(paddle.ones([3], "float64"))
        except (ValueError, RuntimeError) as error:
            self.assertRegex(str(error), "(?i)data ?type")
        else:
            self.assert_close(table, [[1, 0]] * 3)
