import numpy as np
import paddle
from scipy import fft

from tests.support.device import DeviceCase, needs_gpu, to_device
from tests.support.dtypes import COMPLEXES
from tests.support.inputs import normal
from tests.support.op_case import OpCase


class Fourier(OpCase):
    """Each option names a function that paddle.fft and scipy.fft share."""

    # Where a NaN or an infinity ends up depends on the algorithm.
    inputs = [normal(special=())]
    # Odd and even lengths, a prime, and lengths of 1 and 2.
    shapes = [(3, 5, 8), (4, 6, 7), (1, 2, 2), (2, 1, 37), (6, 10, 12)]

    def op(x, function, **options):
        return getattr(paddle.fft, function)(x, **options)

    def reference(x, function, **options):
        return getattr(fft, function)(x, **options)

    def test_more_axes_than_the_library_takes(self):
        self.options = [{"function": name} for name in self.of_all_axes]
        for shape, options in self.each([(3, 2, 5, 4), (2, 3, 1, 2, 4, 2, 3)]):
            arrays = self.draw(shape, "complex128" if self.kernel != "fft_r2c" else "float64")
            self.check(arrays, options)
            self.check_gradients(arrays, options)

    def test_an_empty_batch(self):
        for (options,) in self.each():
            if options.get("axis", -1) == -1 and "n" not in options["function"]:
                self.check(self.draw((0, 2, 6), self._dtypes()[0]), options)


class TestFftC2c(Fourier):
    of_all_axes = ("fftn", "ifftn")
    options = [
        {"function": "fft"},
        {"function": "ifft", "axis": 0},
        {"function": "fft", "axis": 1, "n": 4, "norm": "forward"},
        {"function": "ifft2", "norm": "ortho"},
        {"function": "fftn", "axes": (2, 0)},
        {"function": "ifftn", "norm": "forward"},
    ]


class TestFftR2c(Fourier):
    of_all_axes = ("rfftn", "ihfftn", "fftn")
    options = [
        {"function": "rfft"},
        {"function": "ihfft", "axis": 0},
        {"function": "rfft2", "norm": "ortho"},
        {"function": "ihfftn", "axes": (2, 1)},
        {"function": "rfftn", "norm": "forward"},
        # Of a real signal, these have both halves of the spectrum.
        {"function": "fft"},
        {"function": "ifft", "axis": 1},
        {"function": "ifft2"},
        {"function": "fftn"},
    ]


class TestFftC2r(Fourier):
    """The random spectra are not symmetric, which NumPy allows and cuFFT does not."""

    of_all_axes = ("irfftn", "hfftn")
    options = [
        {"function": "irfft"},
        {"function": "hfft", "n": 5, "axis": 0},
        {"function": "irfft", "n": 1},
        {"function": "irfft2", "norm": "ortho"},
        {"function": "hfftn", "s": (3, 7), "axes": (2, 1)},
        {"function": "irfftn", "norm": "forward"},
    ]


class TestFourier(DeviceCase):
    def spectrum(self, shape):
        return self.rng.normal(size=shape) + 1j * self.rng.normal(size=shape)

    def test_a_repeated_axis_is_refused(self):
        with self.assertRaisesRegex(ValueError, r"axes \[1, 1\]"):
            paddle.fft.fftn(to_device(self.spectrum((2, 3))), axes=(1, -1))

    def test_a_broadcast_input(self):
        row = self.spectrum(6)
        got = paddle.fft.fft2(to_device(row).expand([4, 6]))
        self.assert_close(got, fft.fft2(np.broadcast_to(row, (4, 6))))

    def test_a_nan_stays_in_its_own_signal(self):
        x = self.rng.normal(size=(4, 16))
        x[1, 3] = np.nan
        got = paddle.fft.rfft(to_device(x))
        self.assertTrue(np.isnan(got[1].numpy()).all())
        self.assert_close(got[::2], fft.rfft(x[::2]))

    @needs_gpu
    def test_sizes_that_take_other_algorithms(self):
        for shape in ((128, 129), (3, 8191), (256, 513), (2, 2**17 + 1), (70000, 3)):
            values = self.spectrum(shape).astype("complex64").astype(complex)
            for dtype in COMPLEXES:
                x = to_device(values, dtype)
                for name in ("fft", "ifft2", "irfft", "irfft2"):
                    self.assert_close(getattr(paddle.fft, name)(x), getattr(fft, name)(values))
                for name in ("rfft", "rfft2", "fft2"):
                    got = getattr(paddle.fft, name)(x.real())
                    self.assert_close(got, getattr(fft, name)(values.real))
                self.assert_close(x, values, slack=0)

    @needs_gpu
    def test_more_lengths_than_plans_are_kept(self):
        values = self.spectrum((300, 8))
        x = to_device(values)
        results = [paddle.fft.fft(x[:rows]) for rows in (*range(1, 301), 1)]
        for got in results:
            self.assert_close(got, fft.fft(values[: len(got)]))
