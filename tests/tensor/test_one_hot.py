import numpy as np
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.inputs import indices, uniform
from tests.support.op_case import OpCase


class TestOneHot(OpCase):
    inputs = [indices(lambda _: 5, negative=False)]
    dtypes = ["int64"]

    def op(labels):
        return F.one_hot(labels, 5)

    def reference(labels):
        return np.eye(5)[labels]

    def test_a_negative_label(self):
        with self.assertRaisesRegex(IndexError, "index -1 "):
            F.one_hot(to_device([-1]), 5).numpy()


class TestSequenceMask(OpCase):
    kernel = "sequence_mask_scalar"
    inputs = [uniform(0, 6, grad=False)]
    options = [{"maxlen": 4, "dtype": "int64"}, {"maxlen": 9, "dtype": "bool"}]
    op = F.sequence_mask

    def reference(lengths, maxlen, dtype):
        return np.arange(maxlen) < lengths[..., None]

    def test_the_longest_sets_the_width(self):
        self.assert_close(F.sequence_mask(to_device([1, 2]), dtype="float32"), [[1, 0], [1, 1]])
        self.assertEqual(F.sequence_mask(to_device([-1, -2])).shape, [2, 0])
