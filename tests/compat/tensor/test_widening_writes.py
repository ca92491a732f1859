import numpy as np
import paddle

from tests.support.device import DeviceCase, dtype_of, to_device

VALUES = np.arange(1, 25).reshape(2, 3, 4)
PARTS = {"a row": 1, "a column": (..., 2), "the whole": None}
OPS = {"add_": np.add, "subtract_": np.subtract, "multiply_": np.multiply, "divide_": np.divide}


class TestWideningWrites(DeviceCase):
    def test_the_view_is_promoted_and_its_base_is_written(self):
        for name, part in PARTS.items():
            for op, reference in OPS.items():
                with self.subTest(name, op=op):
                    base, want = to_device(VALUES, "float16"), VALUES.astype(float)
                    view = getattr(base[part], op)(paddle.full([1], 2.0))
                    want[part] = reference(want[part], 2)
                    self.assert_close(view, want[part])
                    self.assert_close(base, want)
                    self.assertEqual((dtype_of(view), dtype_of(base)), ("float32", "float16"))

    def test_a_tensor_that_shares_nothing_is_only_promoted(self):
        x = to_device(VALUES, "bfloat16").add_(paddle.full([1], 1e-3))
        self.assert_close(x, VALUES + 1e-3)
