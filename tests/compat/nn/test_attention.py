import itertools
import os
from unittest import mock

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.nn.attention import SDPBackend, sdpa_kernel
from paddle.nn.functional.flash_attention import flash_attention, flash_attn_qkvpacked

from tests.support.attention import attention, attention_gradients, attention_weights
from tests.support.device import DeviceCase, counting_calls, dtype_of, on_cpu, to_device, to_host
from tests.support.dtypes import rounded
from tests.support.training import compiled_kernels, members_named


class FusionCase(DeviceCase):
    def fused(self, function, *args, times=1, **kwargs):
        with counting_calls() as calls:
            result = function(*args, **kwargs)
        self.assertEqual(calls["flash_attn"], times)
        return result

    def compiled(self, function, *args):
        """The compiler makes the op a task."""
        with compiled_kernels() as kernels:
            result = self.fused(function, *args, times=0)
        self.assertEqual(len(members_named(kernels, "attention", "attention_grad")), 2)
        return result


class TestFunctions(FusionCase):
    def setUp(self):
        super().setUp()
        self.packed = rounded(self.rng.normal(size=(2, 6, 3, 2, 8)), "bfloat16")
        self.arrays = [self.packed[:, :, i] for i in range(3)]
        self.tensors = [to_device(each, "float32") for each in self.arrays]

    def sdpa(self, *args, **kwargs):
        return self.fused(F.scaled_dot_product_attention, *args, **kwargs)

    def test_paddle_still_needs_the_fix(self):
        halves = [each.astype("float16") for each in self.tensors]
        self.fused(F.scaled_dot_product_attention.__wrapped__, *halves, times=0)

    def test_options(self):
        mask = self.rng.random((2, 6, 6)) < 0.7
        self.assert_close(self.sdpa(*self.tensors, to_device(mask)), attention(*self.arrays, mask))
        out = self.sdpa(*self.tensors, is_causal=True, scale=0.5, dropout_p=0.5, training=False)
        self.assert_close(out, attention(*self.arrays, causal=True, scale=0.5))
        self.assert_close(self.sdpa(*(t[0] for t in self.tensors)), attention(*self.arrays)[0])

    def test_grouped_heads(self):
        (q, k, v), (q_, k_, v_) = self.tensors, self.arrays
        out = self.sdpa(q, k[:, :, :1], v[:, :, :1])
        self.assert_close(out, attention(q_, k_[:, :, :1], v_[:, :, :1]))
        with self.assertRaises(AssertionError):
            F.scaled_dot_product_attention(q, k[:, :, :1], v[:, :, :1], enable_gqa=False)

    def test_a_packed_projection_is_read_in_place(self):
        packed = to_device(self.packed, "float32", grad=True)
        views = (packed * 1).unbind(2)
        start = paddle.device.memory_allocated()
        out = self.sdpa(*views)
        self.assertLess(paddle.device.memory_allocated() - start, 2 * out.size * 4)
        out.backward()
        exact = attention_gradients(*self.arrays, np.ones(out.shape))
        self.assert_close(packed.grad, np.stack(exact, 2), slack=4)

    def test_a_later_write_to_a_saved_view_is_noticed(self):
        packed = to_device(self.packed, "float32", grad=True) * 1
        out = self.sdpa(*packed.unbind(2))
        packed.scale_(2)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            out.backward()

    def test_a_mask_gets_its_gradient(self):
        mask = to_device(np.zeros((6, 6)), "float32", grad=True)
        self.sdpa(*self.tensors, mask, times=0).backward()
        weights, values = attention_weights(*self.arrays[:2]), self.arrays[2].sum(3)
        dweights = values.transpose(0, 2, 1)[:, :, None]
        dscores = weights * (dweights - (weights * dweights).sum(-1, keepdims=True))
        self.assert_close(mask.grad, dscores.sum((0, 1)), slack=4)

    def test_choosing_a_backend(self):
        for backend, times in [(SDPBackend.MATH, 0), (SDPBackend.FLASH_ATTENTION, 1)]:
            with sdpa_kernel(backend):
                self.assert_close(self.sdpa(*self.tensors, times=times), attention(*self.arrays))
        self.sdpa(*self.tensors)

    def test_flash_attention(self):
        exact = attention(*self.arrays, causal=True)
        self.assert_close(self.fused(flash_attention, *self.tensors, causal=True)[0], exact)
        packed = to_device(self.packed, "float32")
        self.assert_close(self.fused(flash_attn_qkvpacked, packed, causal=True)[0], exact)
        _, weights = self.fused(flash_attention, *self.tensors, return_softmax=True, times=0)
        self.assert_close(weights, attention_weights(*self.arrays[:2]))

    def test_fewer_queries_than_keys_follow_the_cpu_or_under_the_alias_a_cuda_build(self):
        (q, k, v), (query, *cache) = self.arrays, self.tensors
        for count in (1, 2):
            with mock.patch.dict(os.environ, NVGPU_ALIAS_GPU="1"):
                out, _ = flash_attention(query[:, -count:], *cache, causal=True)
            self.assert_close(out, attention(q, k, v, causal=True)[:, -count:])
        warning = self.assertWarnsRegex(UserWarning, "query i sees keys 0 to i")
        with mock.patch.dict(os.environ, NVGPU_ALIAS_GPU="0"), warning:
            out, _ = flash_attention(query[:, :2], *cache, causal=True)
        self.assert_close(out, attention(q, k, v, causal=True)[:, :2])

    def test_flash_attention_options(self):
        backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        for backend, weights in itertools.product(backends, (False, True)):
            with sdpa_kernel(backend):
                out, _ = flash_attention(*self.tensors, return_softmax=weights, softmax_scale=0.7)
            self.assert_close(out, attention(*self.arrays, scale=0.7))
        out, _ = flash_attention(*self.tensors, 0.5, training=False)
        self.assert_close(out, attention(*self.arrays))
        seeds = [to_device([seed, 0]) for seed in (1, 1, 2)]
        a, b, c = (flash_attention(*self.tensors, 0.5, fixed_seed_offset=s)[0] for s in seeds)
        self.assertEqual([bool(a.equal_all(b)), bool(a.equal_all(c))], [True, False])

    def test_cpu_tensors(self):
        out = self.sdpa(*(each.cpu() for each in self.tensors), times=0)
        np.testing.assert_allclose(to_host(out), attention(*self.arrays), atol=1e-5)

    def test_static_graphs(self):
        def attend(q, k, v):
            return F.scaled_dot_product_attention(q, k, v, is_causal=True)

        dq = attention_gradients(*self.arrays, np.ones((2, 6, 2, 8)), causal=True)[0]
        for full_graph in (False, True):
            tensors = [to_device(each, "float16", grad=True) for each in self.arrays]
            run = self.compiled if full_graph else self.fused  # Paddle runs so few ops eagerly
            out = run(paddle.jit.to_static(attend, full_graph=full_graph), *tensors)
            out.backward()
            self.assert_close(out, attention(*self.arrays, causal=True), slack=2)
            self.assert_close(tensors[0].grad, dq, slack=8)

    def test_a_float32_graph_stays_portable(self):
        def attend(q, k, v):
            return F.scaled_dot_product_attention(q, k, v)

        out = self.fused(paddle.jit.to_static(attend, full_graph=True), *self.tensors, times=0)
        self.assert_close(out, attention(*self.arrays))


class TestLayer(FusionCase):
    def setUp(self):
        super().setUp()
        with on_cpu():
            self.twin = paddle.nn.MultiHeadAttention(16, 2)
        self.layer = paddle.nn.MultiHeadAttention(16, 2)
        self.layer.set_state_dict(self.twin.state_dict())
        self.x = self.rng.normal(size=(2, 6, 16)).astype("float32")

    def on_the_cpu(self, *arrays):
        with on_cpu():
            return self.twin(*(None if a is None else paddle.to_tensor(a) for a in arrays))

    def test_results_and_gradients(self):
        memory, mask = self.x[:, :5] * 2, self.rng.random((2, 1, 6, 5)) < 0.7
        mask[..., 0] = True
        out = self.fused(self.layer, *map(to_device, (self.x, memory, memory, mask)))
        want = self.on_the_cpu(self.x, memory, memory, mask)
        out.backward()
        with on_cpu():
            want.backward()
        self.assert_close(out, want.numpy(), slack=4)
        for name in ("q_proj", "k_proj", "v_proj"):
            ours, theirs = (getattr(each, name).weight.grad for each in (self.layer, self.twin))
            self.assert_close(ours, theirs.numpy(), slack=8)

    def test_cached_decoding(self):
        want = self.on_the_cpu(self.x, None, None, np.tri(6, dtype=bool)).numpy()
        x = to_device(self.x)
        cache = self.layer.Cache(*[paddle.zeros([2, 2, 0, 8])] * 2)
        for step in range(6):
            out, cache = self.fused(self.layer, x[:, step : step + 1], cache=cache)
            self.assert_close(out[:, 0], want[:, step], slack=4)

    def test_weights_are_still_returned(self):
        self.layer.need_weights = True
        self.assertEqual(self.fused(self.layer, to_device(self.x), times=0)[1].shape, [2, 2, 6, 6])

    def test_dropout_only_in_training(self):
        self.layer.dropout, x = 0.5, to_device(self.x)
        want = self.on_the_cpu(self.x).numpy()
        self.assertGreater(np.abs(to_host(self.layer(x)) - want).max(), 0.1)
        self.layer.eval()
        self.assert_close(self.layer(x), want, slack=4)

    def test_auto_cast(self):
        want, layer = self.on_the_cpu(self.x).numpy(), self.layer

        def attend(x):
            return layer(x)

        for function in (attend, *(paddle.jit.to_static(attend, full_graph=f) for f in (0, 1))):
            with paddle.amp.auto_cast(dtype="float16"):
                out = (self.fused if function is attend else self.compiled)(
                    function, to_device(self.x)
                )
            out.backward()
            self.assertEqual(dtype_of(out), "float16")
            self.assert_close(out, want, slack=8)
