import contextlib
import itertools
import unittest

import numpy as np
import paddle
import scipy.special

from tests.support import layouts
from tests.support.attention import attention, attention_gradients, attention_weights
from tests.support.device import DeviceCase, index_limit, native, needs_gpu, to_device, to_host
from tests.support.dtypes import HALVES, rounded
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def flash_attn(q, k, v, mask=None, causal=False, dropout=0.0, seed=None, is_test=False):
    return paddle._C_ops.flash_attn(q, k, v, seed, mask, dropout, causal, False, is_test, "")[0]


# A case's shape is (batch, queries, keys, heads, key heads, width).
def query_shape(shape):
    return (shape[0], shape[1], shape[3], shape[5])


def key_shape(shape):
    return (shape[0], shape[2], shape[4], shape[5])


class TestFlashAttn(OpCase):
    op = flash_attn
    reference = attention
    # Whether a NaN that is hidden from a query reaches it depends on the path.
    inputs = [normal(shape=shape, special=(0,)) for shape in (query_shape, key_shape, key_shape)]
    shapes = [(2, 5, 7, 2, 1, 8), (1, 9, 6, 3, 3, 5), (2, 1, 70, 4, 2, 24), (1, 3, 2, 1, 1, 8)]
    shapes += [(1, 1, 1, 1, 1, 1), (0, 2, 3, 2, 2, 8), (2, 0, 3, 2, 2, 8), (2, 3, 0, 2, 2, 8)]
    options = [{}, {"causal": True}]
    slack = 2.0  # cuDNN rounds the weights to the inputs' type


class AttentionCase(DeviceCase):
    __test__ = False

    def draw(self, shape, dtype):
        shapes = (query_shape(shape), key_shape(shape), key_shape(shape), query_shape(shape))
        return [rounded(self.rng.normal(size=each), dtype) for each in shapes]

    def check(self, shape, dtype, mask=None, causal=False, layout=layouts.dense, dropout=0.0):
        *arrays, dout = self.draw(shape, dtype)
        tensors = [layouts.place(each, dtype, layout) for each in arrays]
        for tensor in tensors:
            tensor.stop_gradient = False
        given = None if mask is None else to_device(mask, "bool" if mask.dtype == bool else dtype)
        out = flash_attn(*tensors, given, causal, dropout)
        out.backward(to_device(dout, dtype))
        self.assert_close(out, attention(*arrays, mask, causal), slack=2)
        exact = attention_gradients(*arrays, dout, mask, causal)
        for tensor, want in zip(tensors, exact, strict=True):
            self.assert_close(tensor.grad, want, slack=4, scale=np.abs(want).max() / 4 + 0.1)

    def masks(self, shape, dtype):
        batch, queries, keys, heads = shape[:4]
        for size in [(batch, 1, 1, keys), (queries, keys), (batch, heads, queries, keys)]:
            visible = self.rng.random(size) < 0.6
            visible[..., -1] = True
            yield visible
            yield np.where(visible, rounded(self.rng.normal(size=size), dtype), -np.inf)

    def check_dropout(self, shape, dtype):
        """Values that are rows of the identity reveal which weights were dropped."""
        q, k, v, dout = self.draw(shape, dtype)
        v = np.broadcast_to(np.eye(shape[2], shape[5])[None, :, None], v.shape)
        tensors = [to_device(each, dtype, grad=True) for each in (q, k, v)]
        paddle.seed(5)
        out = flash_attn(*tensors, dropout=0.25)
        out.backward(to_device(dout, dtype))
        kept = (to_host(out).transpose(0, 2, 1, 3)[..., : shape[2]] != 0) / 0.75
        self.assertAlmostEqual(kept.mean(), 1, delta=3 / np.sqrt(kept.size))
        for axis in (2, 3):
            lines = np.moveaxis(kept, axis, -1).reshape(-1, kept.shape[axis])
            if kept.shape[axis] >= 64:  # too long to be equal by chance
                self.assertEqual(len(np.unique(lines, axis=0)), len(lines))
        weights = attention_weights(q, k) * kept
        self.assert_close(out[..., : shape[2]], weights.transpose(0, 2, 1, 3), slack=2)
        for tensor, want in zip(
            tensors, attention_gradients(q, k, v, dout, kept=kept), strict=True
        ):
            self.assert_close(tensor.grad, want, slack=4, scale=np.abs(want).max() / 4)

        self.assertFalse(np.array_equal(to_host(flash_attn(*tensors, dropout=0.25)), to_host(out)))
        paddle.seed(5)
        np.testing.assert_array_equal(to_host(flash_attn(*tensors, dropout=0.25)), to_host(out))


class TestEveryPath(AttentionCase):
    __test__ = True
    SHAPES = [(2, 9, 11, 4, 2, 8), (2, 2, 45, 2, 1, 16)]

    def test_masks(self):
        for shape, dtype in itertools.product(self.SHAPES, ("float32", "float64", "bfloat16")):
            for mask in self.masks(shape, dtype):
                self.check(shape, dtype, mask)

    def test_a_query_that_sees_no_key_gives_zeros(self):
        for shape, dtype in itertools.product(self.SHAPES, ("float32", "float16")):
            visible = np.ones(shape[1:3], bool)
            visible[1] = False
            self.check(shape, dtype, visible)

    def test_a_long_cache(self):
        """It is cut into parts, some of which are wholly hidden, and heads share their loads."""
        for shape, dtype in [
            ((1, 1, 1300, 2, 1, 24), "float32"),
            ((2, 2, 1100, 8, 2, 8), "float16"),
        ]:
            self.check(shape, dtype, layout=layouts.padded)
            self.check(shape, dtype, causal=True)
            visible = np.arange(shape[2]) > self.rng.integers(300, 1000, (shape[3], 1, 1))
            visible[1] = False
            self.check(shape, dtype, visible[None])

    def test_more_readers_of_a_cache_than_one_block_serves(self):
        for shape, dtype in [
            ((2, 3, 75, 6, 1, 128), "bfloat16"),
            ((1, 1, 700, 14, 2, 72), "float16"),
            ((1, 1, 1100, 2, 2, 64), "bfloat16"),
        ]:
            self.check(shape, dtype)
            self.check(shape, dtype, list(self.masks(shape, dtype))[-1])

    def test_heads_before_positions_in_memory(self):
        *arrays, _ = self.draw((2, 9, 11, 2, 2, 8), "float32")
        swap = [0, 2, 1, 3]
        tensors = [to_device(each.transpose(swap), "float32").transpose(swap) for each in arrays]
        self.assert_close(flash_attn(*tensors), attention(*arrays), slack=2)
        for tensor, values in zip(tensors, arrays, strict=True):
            self.assert_close(tensor, values, slack=0)

    def test_runs_of_queries(self):
        shape = self.SHAPES[0]
        for mask, causal in [(None, True), (list(self.masks(shape, "float64"))[-1], False)]:
            with index_limit(400):
                self.check(shape, "float64", mask, causal)

    def test_values_of_another_width(self):
        for queries, dtype in itertools.product((1, 9), ("float32", "bfloat16")):
            q, k, v, _ = self.draw((2, queries, 7, 2, 2, 16), dtype)
            out = flash_attn(*(to_device(each, dtype) for each in (q, k, v[..., :8])))
            self.assert_close(out, attention(q, k, v[..., :8]), slack=2)

    def test_a_nan_in_a_query_stays_in_its_row(self):
        for shape in self.SHAPES:
            q, k, v, _ = self.draw(shape, "float32")
            q[1, 1, 1, 3] = np.nan
            out = flash_attn(*(to_device(each, "float32") for each in (q, k, v)))
            self.assert_close(out, attention(q, k, v))

    def test_dropout(self):
        for limit in (contextlib.nullcontext(), index_limit(1000)):
            with limit:
                self.check_dropout((2, 10, 24, 4, 2, 24), "float64")

    def test_dropout_settings(self):
        *arrays, dout = self.draw(self.SHAPES[0], "float32")
        tensors = [to_device(each, "float32", grad=True) for each in arrays]
        self.assert_close(flash_attn(*tensors, dropout=1.0), np.zeros_like(dout))
        flash_attn(*tensors, dropout=0.5, is_test=True).backward(to_device(dout, "float32"))
        self.assert_close(tensors[2].grad, attention_gradients(*arrays, dout)[2], slack=4)
        seed = to_device([3, 4])
        first, second = (flash_attn(*tensors, dropout=0.5, seed=s) for s in (seed, seed.cpu()))
        np.testing.assert_array_equal(to_host(first), to_host(second))

    def test_bad_arguments(self):
        q, k, v, _ = (to_device(each) for each in self.draw((2, 5, 7, 4, 2, 8), "float64"))
        with self.assertRaisesRegex(ValueError, "3 query heads"):
            flash_attn(q[:, :, :3], k, v)
        with self.assertRaisesRegex(ValueError, "fit each other"):
            flash_attn(q, k, v[:, 1:])
        with self.assertRaisesRegex(ValueError, "does not broadcast"):
            flash_attn(q, k, v, to_device(np.ones((5, 6))))


class TestTiles(AttentionCase):
    """Our own fused kernels, at lengths that take several tiles and end inside one."""

    __test__ = True

    def test_each_width(self):
        shapes = [(2, 70, 131, 4, 2, 20), (1, 130, 67, 2, 1, 64), (1, 81, 97, 1, 1, 100)]
        for shape, causal in itertools.product(shapes, (False, True)):
            self.check(shape, "float32", causal=causal)

    def test_views(self):
        for layout in layouts.VIEWS:
            self.check((2, 20, 35, 2, 2, 12), "float32", layout=layout)

    def test_masks(self):
        shape = (2, 67, 70, 2, 1, 8)
        for mask in self.masks(shape, "float32"):
            self.check(shape, "float32", mask)
        self.check(shape, "float32", np.arange(70) >= 66)

    def test_values_of_another_width(self):
        q, k, v, dout = self.draw((1, 20, 35, 2, 2, 40), "float32")
        for arrays in [(q, k, v[..., :8], dout[..., :8]), (q[..., :8], k[..., :8], v, dout)]:
            tensors = [to_device(each, "float32", grad=True) for each in arrays[:3]]
            flash_attn(*tensors).backward(to_device(arrays[3], "float32"))
            for tensor, want in zip(tensors, attention_gradients(*arrays), strict=True):
                self.assert_close(tensor.grad, want, slack=4, scale=1)

    def test_a_row_masked_by_a_huge_number_weighs_all_keys_alike(self):
        q, k, v, dout = self.draw((1, 9, 11, 1, 1, 8), "float32")
        for huge in (-1e9, np.finfo("float32").min):
            values = to_device(v, "float32", grad=True)
            q32, k32, mask = (to_device(x, "float32") for x in (q, k, np.full((9, 11), huge)))
            out = flash_attn(q32, k32, values, mask)
            out.backward(to_device(dout, "float32"))
            self.assert_close(out, attention(0 * q, k, v), scale=1)
            self.assert_close(values.grad, attention_gradients(0 * q, k, v, dout)[2], scale=1)

    def test_a_long_sum_does_not_drift(self):
        """The tensor cores round toward zero."""
        q, k, v, _ = self.draw((1, 5, 20000, 1, 1, 8), "float32")
        arrays = (q / 8, k, np.abs(v))
        out = flash_attn(*(to_device(each, "float32") for each in arrays))
        self.assert_close(out, attention(*arrays))

    def test_dropout(self):
        self.check_dropout((1, 70, 100, 2, 1, 100), "float32")
        self.check_dropout((2, 81, 64, 2, 1, 64), "bfloat16")
        self.check_dropout((1, 70, 90, 1, 1, 104), "float16")

    def test_half_types_with_masks(self):
        """A dropout that is too rare to drop anything keeps them from cuDNN."""
        for shape, dtype in [
            ((1, 67, 70, 2, 1, 24), "bfloat16"),
            ((1, 33, 70, 1, 1, 72), "float16"),
        ]:
            self.check(shape, dtype, causal=True, dropout=1e-9)
            for mask in itertools.islice(self.masks(shape, dtype), 4):
                self.check(shape, dtype, mask, dropout=1e-9)

    def test_infinite_inputs(self):
        q, k, v, _ = self.draw((1, 9, 11, 1, 1, 8), "float32")
        q[..., 0] = [[[1.0], [0.3], [2.7]] * 3]
        k[0, 4, 0, 0], v[0, 2, 0, 1], v[0, 7, 0, 3] = -np.inf, np.inf, -np.inf
        out = flash_attn(*(to_device(each, "float32") for each in (q, k, v)))
        self.assertFalse(np.isnan(attention(q, k, v)).any())
        self.assert_close(out, attention(q, k, v), slack=2)


@needs_gpu
@unittest.skipIf(native.devices()[0]["capability"] < 80, "cuDNN has no attention for this card")
class TestCudnn(AttentionCase):
    __test__ = True
    ROUND, ODD = (2, 128, 192, 4, 2, 64), (2, 77, 101, 4, 2, 32)

    @classmethod
    def setUpClass(cls):
        """Uses up the few odd lengths that are not padded."""
        paddle.set_device("nvgpu")
        for length in range(20, 24):
            flash_attn(*[paddle.ones([1, length, 1, 8], "float16")] * 3)

    def check(self, *args, **kwargs):
        before = native.cudnn_attention_runs()
        super().check(*args, **kwargs)
        self.assertEqual(native.cudnn_attention_runs() - before, 2, "cuDNN refused a pass")

    def test_shapes(self):
        shapes = [self.ROUND, self.ODD, (1, 256, 256, 1, 1, 128), (3, 200, 64, 3, 3, 40)]
        for shape, causal in itertools.product(shapes, (False, True)):
            self.check(shape, HALVES[causal], causal=causal)

    def test_masks(self):
        for shape in (self.ROUND, self.ODD):
            for mask in self.masks(shape, "bfloat16"):
                self.check(shape, "bfloat16", mask)

    def test_views(self):
        for layout in layouts.VIEWS:
            self.check(self.ROUND, "bfloat16", layout=layout)

    def test_rows_that_are_wholly_masked_by_a_large_number(self):
        for large in (-1e4, -1e9):
            mask = np.zeros(self.ROUND[1:3])
            mask[:5], mask[:, 150:] = large, large
            self.check(self.ROUND, "bfloat16", rounded(mask, "bfloat16"))

    def test_whole_tiles_that_are_masked(self):
        visible = np.arange(512) >= 300
        self.check((1, 128, 512, 2, 2, 64), "bfloat16", visible)

    def test_very_negative_scores(self):
        """The gradient must not count the keys that only fill up a tile."""
        for keys, masked in [(64, False), (192, True), (100, False), (128, False)]:
            q, k, v, dout = self.draw((1, 128, keys, 2, 2, 64), "bfloat16")
            q[..., 0], k[..., 0] = 32, -32
            tensors = [to_device(each, "bfloat16", grad=True) for each in (q, k, v)]
            mask = paddle.ones([keys], "bool") if masked else None
            flash_attn(*tensors, mask).backward(to_device(dout, "bfloat16"))
            for tensor, want in zip(tensors, attention_gradients(q, k, v, dout), strict=True):
                self.assertTrue(np.isfinite(to_host(tensor.grad)).all(), f"{keys} keys")
                self.assert_close(tensor.grad[..., 1:], want[..., 1:], slack=4, scale=0.5)

    def test_changing_lengths_share_plans(self):
        before = native.cudnn_attention_plans()
        for length in range(130, 192, 3):
            self.check((1, length, length, 2, 2, 16), "float16", causal=True)
        self.assertLessEqual(native.cudnn_attention_plans() - before, 2)

    def test_memory_is_linear_in_the_length(self):
        for dtype in ("bfloat16", "float32"):
            x = paddle.ones([1, 32768, 2, 64], dtype)  # the scores would take 4 or 8 GB
            x.stop_gradient = False
            paddle.device.reset_max_memory_allocated()
            start = paddle.device.memory_allocated()
            out = flash_attn(x, x, x, causal=True)
            out.backward(x.detach())
            self.assert_close(out[0, -1], np.ones((2, 64)), slack=10)
            self.assertLess(paddle.device.max_memory_allocated() - start, 1 << 30)


class TestFusedSoftmaxMask(OpCase):
    op = paddle.incubate.softmax_mask_fuse
    inputs = [normal(), normal(shape=lambda s: (s[0], 1, *s[2:]), grad=False)]
    shapes = [(2, 3, 4, 5), (1, 2, 3, 70)]
    slack = 2.0  # the sum is rounded

    def reference(x, mask):
        return scipy.special.softmax(x + mask, -1)


class TestFusedSoftmaxMaskUpperTriangle(OpCase):
    op = paddle.incubate.softmax_mask_fuse_upper_triangle
    inputs = [normal()]
    shapes = [(2, 3, 5, 5), (1, 2, 33, 33)]
    test_result_dtypes_are_those_of_the_cpu = None  # its kernel only raises

    def reference(x):
        return scipy.special.softmax(np.where(np.tri(x.shape[-1], dtype=bool), x, -np.inf), -1)
