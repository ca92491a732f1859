import numpy as np
import paddle

from tests.support.device import DeviceCase, never_waiting, to_device
from tests.support.inputs import Input, mask, normal
from tests.support.op_case import OpCase


class TestNonzero(OpCase):
    op = paddle.nonzero
    reference = np.argwhere
    inputs = [Input(lambda rng, shape, _: rng.integers(-1, 2, shape), grad=False)]
    ranks = range(1, 10)

    def test_none_and_all(self):
        for value in (0, 1):
            self.check([(np.full((3, 1500), value, "int32"), "int32")], {})

    def test_empty_result_is_contiguous(self):
        self.assertTrue(paddle.nonzero(paddle.zeros([3, 2])).is_contiguous())


class TestMaskedSelect(OpCase):
    op = paddle.masked_select
    inputs = [normal(), mask()]
    broadcasts = True

    def reference(x, chosen):
        x, chosen = np.broadcast_arrays(x, chosen)
        return x[chosen]

    def test_gradient_when_nothing_is_chosen(self):
        self.check_gradients([(np.ones(4), "float64"), (np.zeros(4, bool), "bool")], {})


class TestKnownCount(DeviceCase):
    def test_it_does_not_wait(self):
        x = to_device([[0, 2], [3, 0]])
        with never_waiting():
            out = paddle._C_ops.restrict_nonzero(x, 2)
        self.assert_close(out, [[0, 1], [1, 0]])
