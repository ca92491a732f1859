import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import nonzero, normal
from tests.support.op_case import OpCase


class TestNorm(OpCase):
    inputs = [normal()]
    options = [{"axis": 0}, {"axis": -1}]
    ranks = range(1, 10)

    def op(x, axis):
        return paddle._C_ops.norm(x, axis, 0.25, False)[0]

    def reference(x, axis):
        return x / np.sqrt(np.sum(x**2, axis, keepdims=True) + 0.25)

    def test_also_gives_the_norm(self):
        self.assert_close(paddle._C_ops.norm(to_device([[3.0, 4]]), 1, 11.0, False)[1], [[6]])


def limited(x, size, max_norm):
    return np.where(size <= max_norm, x, x * (max_norm / size))


class TestRenorm(OpCase):
    op = paddle.renorm
    in_place = paddle.Tensor.renorm_
    inputs = [nonzero()]
    options = [{"p": 2, "axis": 0, "max_norm": 4.5}, {"p": 1, "axis": -1, "max_norm": 7.5}]
    ranks = range(1, 10)

    def reference(x, p, axis, max_norm):
        others = tuple(i for i in range(x.ndim) if i != axis % x.ndim)
        return limited(x, np.sum(np.abs(x) ** p, others, keepdims=True) ** (1 / p), max_norm)


class TestClipByNorm(OpCase):
    op = paddle.nn.clip.clip_by_norm
    inputs = [normal(grad=False)]
    options = [{"max_norm": 5.0}]

    def reference(x, max_norm):
        return limited(x, np.sqrt(np.sum(x**2)), max_norm)

    def test_a_norm_beyond_float16(self):
        self.assert_close(self.op(to_device([48000, 64000], "float16"), 5.0), [3, 4])
