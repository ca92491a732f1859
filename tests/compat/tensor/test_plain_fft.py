import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


class TestPlainFft(DeviceCase):
    def test_values_and_gradients_are_those_with_options(self):
        real = self.rng.normal(size=(2, 5, 6))
        for name in ("fft", "ifft", "rfft", "fft2", "ifft2", "rfft2"):
            for values in (real,) if name[0] == "r" else (real, real + 1j * real[::-1]):
                with self.subTest(name=name, dtype=values.dtype):
                    x, transform = to_device(values, grad=True), getattr(paddle.fft, name)
                    plain, spelt_out = transform(x), transform(x, norm="backward")
                    self.assert_close(plain, getattr(np.fft, name)(values), slack=4)
                    [got], [want] = (paddle.grad(y.abs().sum(), x) for y in (plain, spelt_out))
                    self.assert_close(got, want.numpy())

    def test_mistakes_keep_their_errors(self):
        with self.assertRaisesRegex(ValueError, "rank"):
            paddle.fft.fft2(paddle.ones([3]))
        with self.assertRaisesRegex(RuntimeError, "complex64"):
            paddle.fft.rfft(paddle.ones([3], "complex64"))
