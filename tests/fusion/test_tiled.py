"""The kernel with several results, at the sizes where it changes its form, against NumPy."""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import index_limit, native, to_device
from tests.support.exported import environment
from tests.support.training import TrainingCase, run_both_passes, seed_for, static


def scaled_and_shifted(x, scale, shift):
    return x * scale + shift


def summed_to(values, shape):
    padded = (1,) * (values.ndim - len(shape)) + tuple(shape)
    return values.sum(tuple(at for at, size in enumerate(padded) if size == 1)).reshape(shape)


def rms_norm(x, weight):
    return x * paddle.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


class TestTotals(TrainingCase):
    def check(self, shape, small, function=None):
        x, scale, shift = arrays = self.normal(*shape), self.normal(*small), self.normal(*small)
        out = x.astype(np.float64) * scale + shift
        seed = seed_for(out)
        want = [
            out,
            summed_to(seed * scale, shape),
            summed_to(seed * x, small),
            summed_to(seed, small),
        ]
        got = run_both_passes(function or static(scaled_and_shifted), arrays)
        for each, wanted, terms in zip(
            got, want, (1, 1, *[out.size / max(scale.size, 1)] * 2), strict=True
        ):
            np.testing.assert_allclose(each, wanted, 1e-5, 2e-6 * np.sqrt(max(terms, 1)) * 4)

    def test_columns_of_every_width(self):
        for shape in ((37, 8), (300, 12), (1000, 3), (9, 576), (3, 2056), (2, 4099), (5, 1)):
            with self.subTest(shape=shape):
                self.check(shape, shape[-1:])

    def test_enough_rows_for_many_turns(self):
        for columns in (24, 1024):
            self.check(
                ((1 << 19 if native.emulated else 1 << 24) // columns + 1, columns), (columns,)
            )

    def test_any_axes(self):
        for small in ((5, 1, 1), (3, 5, 1, 1), (3, 1, 4, 1), (5, 4, 8), (1,), (3, 1, 1, 8), (4, 1)):
            with self.subTest(small=small):
                self.check((3, 5, 4, 8), small)

    def test_more_axes_than_the_kernel_has(self):
        self.check((2, 3, 2, 3, 2, 3, 2), (2, 1, 2, 1, 2, 1, 2))

    def test_offsets_past_32_bits(self):
        with index_limit(64):
            self.check((20, 8), (8,))
            self.check((4, 200), (200,))

    def test_with_no_kernel_at_hand(self):
        with environment(NVGPU_COMPILE="0", NVGPU_CACHE_MIB="0"):
            self.check((6, 4), (4,), static(lambda x, scale, shift: 1.0 * shift + scale * x * 1.0))

    def test_new_sizes_compile_nothing(self):
        function = static(scaled_and_shifted, [None, None, 16], [16], [16])
        self.check((2, 3, 16), (16,), function)
        before = native.kernels_loaded()
        for shape in ((5, 70, 16), (2, 2, 16), (9, 1, 16)):
            self.check(shape, (16,), function)
        self.assertEqual((native.kernels_loaded(), self.unfused()), (before, set()))

    def test_an_empty_batch(self):
        self.check((0, 16), (16,), static(scaled_and_shifted, [None, 16], [16], [16]))

    def test_an_unknown_size_that_turns_out_to_broadcast(self):
        function = static(scaled_and_shifted, [None, 8], [None, 8], [None, 8])
        for small in ((5, 8), (1, 8)):
            self.check((5, 8), small, function)


class TestRows(TrainingCase):
    def test_rows_of_every_length(self):
        for shape in ((70, 8), (9, 20), (5, 301), (3, 768), (2, 4096), (2, 8192), (2, 9000)):
            with self.subTest(shape=shape):
                x, weight = arrays = self.normal(*shape), self.normal(shape[-1])
                inverse = (np.mean(np.float64(x) ** 2, -1, keepdims=True) + 1e-6) ** -0.5
                normal, seed = x * inverse, seed_for(x)
                along = np.mean(seed * weight * normal, -1, keepdims=True)
                want = [
                    normal * weight,
                    (seed * weight - normal * along) * inverse,
                    (seed * normal).sum(0),
                ]
                self.assert_near(run_both_passes(static(rms_norm), arrays), want, 1e-5)

    def test_a_norm_in_plain_ops_is_one_kernel(self):
        function, inputs = static(rms_norm), [to_device(self.normal(*x)) for x in ((6, 64), (64,))]
        function(*inputs)
        self.assertEqual(self.launches(lambda: function(*inputs)), 1)

    def test_layer_norm_far_from_zero(self):
        x, scale, shift = arrays = self.normal(40, 48) + 1000, self.normal(48), self.normal(48)
        centred = np.float64(x) - np.float64(x).mean(-1, keepdims=True)
        inverse = (np.mean(centred**2, -1, keepdims=True) + 1e-5) ** -0.5
        normal, seed = centred * inverse, seed_for(x)
        means = [np.mean(seed * scale * each, -1, keepdims=True) for each in (1, normal)]
        of_x = (seed * scale - means[0] - normal * means[1]) * inverse
        want = [normal * scale + shift, of_x, (seed * normal).sum(0), seed.sum(0)]
        got = run_both_passes(static(lambda x, *others: F.layer_norm(x, [48], *others)), arrays)
        self.assert_near(got, want, 5e-4)
        self.assertEqual(self.unfused(), set())


class TestParts(TrainingCase):
    def test_a_rotary_embedding_is_one_kernel(self):
        def rotated(x, cos, sin):
            return x * cos + paddle.concat([-x[..., 8:], x[..., :8]], -1) * sin

        def turned(values):
            return np.concatenate([-values[..., 8:], values[..., :8]], -1)

        x, cos, sin = arrays = (
            self.normal(2, 5, 3, 16),
            self.normal(5, 1, 16),
            self.normal(5, 1, 16),
        )
        seed = seed_for(x)
        want = [
            x * cos + turned(x) * sin,
            seed * cos - turned(seed * sin),
            summed_to(seed * x, cos.shape),
            summed_to(seed * turned(x), sin.shape),
        ]
        function = static(rotated)
        self.assert_near(run_both_passes(function, arrays), want, 1e-5)
        inputs = [to_device(each) for each in arrays]
        function(*inputs)
        self.assertEqual(self.launches(lambda: function(*inputs)), 1)
