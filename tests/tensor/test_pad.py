import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.movement import MovementCase

NUMPY_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


class TestPad(MovementCase):
    ranks = range(1, 6)

    def op(x):
        return F.pad(x, [1, 0] * (x.ndim - 1) + [2, 3], value=1.0)

    def reference(x):
        return np.pad(x, [(1, 0)] * (x.ndim - 1) + [(2, 3)], constant_values=1)


class TestPad3d(MovementCase):
    shapes = [(2, 3, 4, 5, 7), (1, 2, 2, 3, 4), (0, 2, 3, 4, 4)]
    options = [
        *({"pad": [2, 1, 0, 1, 1, 1], "mode": mode} for mode in NUMPY_MODES),
        *({"pad": [-1, 2, 1, -1, 0, 0], "mode": m, "data_format": "NDHWC"} for m in NUMPY_MODES),
        {"pad": [9, 16, 0, 0, 0, 0], "mode": "circular"},
        {"pad": [5, -6, 0, 0, 0, 0], "mode": "replicate"},
    ]
    op = F.pad

    def reference(x, pad, mode, data_format="NCDHW"):
        pairs = [(0, 0), *np.reshape(pad, (3, 2))[::-1]]
        pairs.insert(1 if data_format == "NCDHW" else 4, (0, 0))
        padded = np.pad(x, np.maximum(pairs, 0), NUMPY_MODES[mode])
        return padded[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in pairs)]

    def test_the_gradient_of_a_large_volume(self):
        shape = (2, 10, 11, 18, 19)
        sources = np.arange(np.prod(shape)).reshape(shape)
        for options in self.options:
            if options["mode"] == "constant":
                continue
            x = to_device(np.zeros(shape), "float32", grad=True)
            copied = self.reference(sources, **options)
            seed = self.rng.integers(-9, 9, copied.shape)
            F.pad(x, **options).backward(to_device(seed, "float32"))
            sums = np.bincount(copied.ravel(), seed.ravel(), sources.size)
            self.assert_close(x.grad, sums.reshape(shape), slack=0)

    def test_a_long_border_is_summed_in_float(self):
        x = to_device([[[1.0]]], "bfloat16", grad=True)
        F.pad(x, [511, 512], "replicate").backward()
        self.assert_close(x.grad, [[[1024]]], slack=0)

    def test_an_empty_axis_is_padded_with_the_value(self):
        for mode in NUMPY_MODES:
            x = to_device(np.ones((1, 2, 0)), grad=True)
            out = F.pad(x, [1, 2], mode)
            out.backward()
            self.assert_close(out, np.zeros((1, 2, 3)))
            self.assertEqual(x.grad.shape, x.shape)

    def test_reflecting_further_than_the_axis_reaches(self):
        with self.assertRaisesRegex(ValueError, "4"):
            F.pad(paddle.zeros([1, 1, 4]), [4, 0], "reflect")


class TestCrop(MovementCase):
    shapes = [(3, 5, 7), (2, 3, 1)]

    def op(x):
        return paddle.crop(x, [-1, 2, -1], [1, 1, 0])

    def reference(x):
        return x[1:, 1:3]

    def test_a_window_that_reaches_outside(self):
        with self.assertRaisesRegex(ValueError, "outside"):
            paddle.crop(paddle.zeros([4]), [3], [2])
