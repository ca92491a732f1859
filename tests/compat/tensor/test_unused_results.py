import itertools

import numpy as np
import paddle
from paddle import linalg

from tests.support.device import DeviceCase, to_device, to_host

OPS = (
    linalg.qr,
    lambda a: linalg.lu_unpack(*linalg.lu(a))[1:],
    paddle.compat.slogdet,
    lambda a: paddle.meshgrid(a[0], a[1]),
    lambda a: paddle.unstack(a, 1),
    lambda a: paddle.broadcast_tensors([a[0], a]),
)


class TestUnusedResults(DeviceCase):
    def test_an_unused_result_counts_as_one_with_a_gradient_of_zero(self):
        real, imag = self.rng.normal(size=(2, 3, 3))
        for op, values, used in itertools.product(OPS, (real, real + 1j * imag), (0, 1)):
            alone, with_zero = to_device(values, grad=True), to_device(values, grad=True)
            op(alone)[used].backward()
            results = op(with_zero)
            paddle.autograd.backward([results[used], 0 * results[1 - used]])
            self.assertTrue(np.isfinite(to_host(with_zero.grad)).all())
            self.assert_close(alone.grad, to_host(with_zero.grad))
