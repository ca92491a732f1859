import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import Kind, normal
from tests.support.op_case import OpCase


class TestSearchsorted(OpCase):
    op = paddle.searchsorted
    inputs = [normal(grad=False), normal(grad=False)]
    options = [{"right": False}, {"right": True, "out_int32": True}]
    ranks = range(1, 10)
    allows_empty = False

    def draw(self, shape, dtype, kind=Kind.PLAIN):
        (sequence, _), (values, _) = super().draw(shape, dtype, kind)
        values = np.where(self.rng.random(shape) < 0.3, sequence, values)
        return [(np.sort(sequence), dtype), (values, dtype)]

    def reference(sequence, values, right, out_int32=False):
        pairs = zip(*(a.reshape(-1, a.shape[-1]) for a in (sequence, values)), strict=True)
        found = [row.searchsorted(sought, "right" if right else "left") for row, sought in pairs]
        return np.reshape(found, values.shape)

    def test_one_sequence_for_values_of_another_dtype(self):
        values = to_device([[1.5, 2], [-np.inf, 2**24 + 2]], "float32")
        self.assert_close(self.op(to_device([1, 2, 2**24 + 1]), values), [[1, 1], [0, 3]])

    def test_empty_sequence(self):
        self.assert_close(self.op(to_device([], "float32"), to_device([1], "float32")), [0])
