import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.subscripts import VALUES, assigned, subscripts, with_tensors


class TestSubscript(DeviceCase):
    def dense_or_transposed(self):
        return to_device(VALUES) if self.rng.random() < 0.5 else to_device(VALUES.T).T

    def test_random_subscripts_read_what_numpy_does(self):
        for parts, positions in subscripts(self.rng, 300):
            got = self.dense_or_transposed()[with_tensors(self.rng, parts)]
            np.testing.assert_array_equal(got.numpy(), positions * 1.0, str(parts), strict=True)

    def test_random_subscripts_write_what_numpy_does(self):
        for parts, positions in subscripts(self.rng, 300):
            x, (value, want) = self.dense_or_transposed(), assigned(self.rng, positions)
            x[with_tensors(self.rng, parts)] = to_device(value) if np.ndim(value) else value
            np.testing.assert_array_equal(x.numpy(), want, str(parts))

    def test_gradients_of_random_subscripts(self):
        for parts, positions in subscripts(self.rng, 100):
            if not 0 < positions.size == np.unique(positions).size:
                continue
            x, value = to_device(VALUES, grad=True), to_device(positions * 1.0, grad=True)
            x[parts].sum().backward()
            np.testing.assert_array_equal(x.grad.numpy(), np.isin(VALUES, positions), str(parts))
            written = x * 1
            written[parts] = value
            (written * to_device(VALUES)).sum().backward()
            np.testing.assert_array_equal(value.grad.numpy(), positions, str(parts))

    def test_new_axes_beside_integers_give_a_view(self):
        x = paddle.zeros([2, 3])
        x[None, 1, None][...] = 5
        self.assert_close(x, [[0, 0, 0], [5, 5, 5]])

    def test_mistakes(self):
        x = paddle.zeros([2, 3])
        with self.assertRaisesRegex(IndexError, r"3 indices are too many for shape \[2, 3\]"):
            x[None, 0, None, 0, 0]
        with self.assertRaisesRegex(IndexError, r"a mask of shape \[2\] does not match"):
            x[None, :, np.array([True, True])]
        with self.assertRaisesRegex(ValueError, r"shape \[2, 3\] is longer than 1 along a new"):
            x[None, 0, None] = paddle.ones([2, 3])
