import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from paddle.nn.functional.flash_attention import flash_attn_unpadded
from scipy import special

from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.dtypes import rounded

rotate = fused.fused_rotary_position_embedding


def turned(x, angles, neighbours):
    """Each pair of features is a complex number."""
    half = x.shape[-1] // 2
    real, imaginary = (np.s_[0::2], np.s_[1::2]) if neighbours else (np.s_[:half], np.s_[half:])
    z = (x[..., real] + 1j * x[..., imaginary]) * np.exp(1j * angles[..., None, :])
    out = np.empty_like(x)
    out[..., real], out[..., imaginary] = z.real, z.imag
    return out


class TestRotary(DeviceCase):
    def test_default_angles_and_gradient(self):
        angles = np.arange(5)[:, None] * 50.0 ** (-np.arange(4) / 4)
        for dtype in ("float16", "bfloat16", "float32", "float64"):
            x, dout = rounded(self.rng.normal(size=(2, 2, 5, 3, 8)), dtype)
            q = to_device(x, dtype, grad=True)
            out, k, v = rotate(q, rotary_emb_base=50.0)
            out.backward(to_device(dout, dtype))
            self.assertEqual((dtype_of(out), k, v), (dtype, None, None))
            self.assert_close(out, turned(x, angles, True), slack=2)
            self.assert_close(q.grad, turned(dout, -angles, True), slack=2)

    def test_tables_and_positions(self):
        angles, positions = self.rng.normal(size=(7, 4)), self.rng.integers(7, size=(2, 5))
        inputs = [self.rng.normal(size=(2, 5, heads, 8)) for heads in (4, 2, 2)]
        for neighbours, time_major, ids in itertools.product((0, 1), (0, 1), (None, positions)):
            table = np.repeat(angles, 2, 1) if neighbours else np.tile(angles, 2)[None, :, None]
            arrays = [x.swapaxes(0, time_major) for x in inputs] + [np.sin(table), np.cos(table)]
            chosen = None if ids is None else to_device(ids)
            outs = rotate(*map(to_device, arrays), chosen, bool(neighbours), bool(time_major))
            for out, x in zip(outs, inputs, strict=True):
                want = turned(x, angles[:5] if ids is None else angles[ids], neighbours)
                self.assert_close(out, want.swapaxes(0, time_major))

    def test_graph_of_any_length(self):
        def first(q):
            return rotate(q)[0]

        spec = [paddle.static.InputSpec([None, None, 1, 2])]
        graph = paddle.jit.to_static(first, spec, full_graph=True)
        x = rounded(self.rng.normal(size=(2, 3, 1, 2)), "float32")
        self.assert_close(graph(to_device(x, "float32")), turned(x, np.arange(3)[:, None], True))

    def test_bad_shapes(self):
        with self.assertRaisesRegex(ValueError, "even size"):
            rotate(paddle.ones([1, 2, 1, 3]))
        with self.assertRaisesRegex(ValueError, r"sin and cos .* \[2, 2\]"):
            rotate(paddle.ones([1, 2, 1, 4]), sin=paddle.ones([2, 2]), cos=paddle.ones([2, 2]))


class TestFusedLayers(DeviceCase):
    def test_linear(self):
        x, w, b = (self.rng.normal(size=shape) for shape in ((3, 4), (4, 5), 5))
        y = x @ w + b
        self.assert_close(fused.fused_linear(*map(to_device, (x, w, b))), y)
        self.assert_close(fused.fused_linear(*map(to_device, (x, w.T, b)), True), y)
        gelu = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        for name, want in ((None, y), ("relu", y.clip(0)), ("gelu", gelu)):
            got = fused.fused_linear_activation(*map(to_device, (x.T, w, b)), True, False, name)
            self.assert_close(got, want)

    def test_bias_dropout_residual_layer_norm(self):
        x, residual = self.rng.normal(size=(2, 2, 3, 8))
        bias, scale, shift = self.rng.normal(size=(3, 8))
        tensors = [to_device(each, "float32") for each in (x, residual, bias, scale, shift)]
        for training, total in ((False, residual + x + bias), (True, residual)):
            centred = total - total.mean(-1, keepdims=True)
            want = centred / np.sqrt(total.var(-1, keepdims=True) + 1e-3) * scale + shift
            got = fused.fused_bias_dropout_residual_layer_norm(*tensors, 1.0, 1e-3, training)
            self.assert_close(got, want, slack=4)


class TestUnpaddedAttention(DeviceCase):
    def test_values_and_gradient(self):
        queries, keys = [0, 3, 3, 5, 6], [0, 3, 4, 8, 8]
        for dtype, causal in itertools.product(("float16", "float32"), (False, True)):
            q, k, v = (rounded(self.rng.normal(size=(n, 2, 8)), dtype) for n in (7, 8, 8))
            want, dv = np.zeros_like(q), np.zeros_like(v)
            for rows, columns in ((np.s_[:3], np.s_[:3]), (np.s_[3:5], np.s_[4:8])):
                scores = np.einsum("qhd,khd->hqk", q[rows], k[columns]) * 0.25
                n, m = scores.shape[1:]
                seen = np.tri(n, m, m - n if causal else m, bool)
                weights = special.softmax(np.where(seen, scores, -np.inf), -1)
                want[rows] = np.einsum("hqk,khd->qhd", weights, v[columns])
                dv[columns] = weights.sum(1).T[..., None]
            tensors = [to_device(each, dtype, grad=True) for each in (q, k, v)]
            offsets = [to_device(each, "int32") for each in (queries, keys)]
            out, _ = flash_attn_unpadded(*tensors, *offsets, 3, 4, 0.25, causal=causal)
            out.sum().backward()
            self.assert_close(out, want, slack=4)
            self.assert_close(tensors[2].grad, dv, slack=4)

    def test_bad_offsets(self):
        x, offsets = paddle.ones([3, 1, 8]), to_device([0, 4], "int32")
        with self.assertRaisesRegex(ValueError, r"cu_seqlens_q .* \[0, 4\]"):
            flash_attn_unpadded(x, x, x, offsets, offsets, 4, 4, 1.0)


class TestStillNeeded(DeviceCase):
    def test_paddle_lacks_the_kernels(self):
        x = paddle.ones([2, 2])
        with self.assertRaisesRegex(RuntimeError, "not registered"):
            rotate.__wrapped__(paddle.ones([1, 1, 1, 2]))
        with self.assertRaisesRegex(RuntimeError, "not registered"):
            fused.fused_matmul_bias.__wrapped__(x, x, x[0])
        qkv, offsets = [paddle.ones([1, 1, 8])] * 3, [to_device([0, 1], "int32")] * 2
        with self.assertRaisesRegex(RuntimeError, "not registered"):
            flash_attn_unpadded.__wrapped__(*qkv, *offsets, 1, 1, 1.0)
