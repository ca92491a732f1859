"""Sends Paddle's attention functions and MultiHeadAttention to the fused kernel, `flash_attn`.

Paddle's own code remains for what that kernel lacks: attention weights as a result, and the
gradient of a mask. `sdpa_kernel(SDPBackend.MATH)` chooses it for everything.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops
from paddle.nn.attention.sdpa import SDPBackend, _backend_enabled, sdpa_kernel
from paddle.nn.layer.transformer import MultiHeadAttention, _convert_attention_mask

from paddle_nvgpu import _alias
from paddle_nvgpu._compat._placement import is_autocast_on, runs_on_device
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._compat.nn._flash import attend, flash_module, may_differ_in_length, scaled
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Function = Callable[..., Any]

# By default Paddle enables MATH alone, just as a user who insists on it would. This extra entry
# tells the two apart, since sdpa_kernel turns off all that it was not given.
NOTHING_CHOSEN = "paddle_nvgpu"
FUSED_BACKENDS = (NOTHING_CHOSEN, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION)
HEADS_AND_LENGTH_SWAPPED = [0, 2, 1, 3]


def _may_fuse(query: Any, mask: Any) -> bool:
    if not (runs_on_device(query) and any(map(_backend_enabled.get, FUSED_BACKENDS))):
        return False
    if mask is not None and not mask.stop_gradient and paddle.is_grad_enabled():
        return False
    if paddle.in_dynamic_mode():
        return not query.is_dist()
    # A saved float32 program must load on the CPU, which has no flash_attn.
    is_half = paddle.base.data_feeder.convert_dtype(query.dtype) in ("float16", "uint16")
    return is_half or is_autocast_on()


def _fit_together(query: Any, key: Any, value: Any, grouped: bool = True) -> bool:
    """Paddle's own code also broadcasts the batch, and has its own errors for the rest."""
    q, k, v = (*query.shape,), (*key.shape,), (*value.shape,)  # a Size is slow to index
    if not (len(q) == len(k) == len(v) == 4 and q[0] == k[0] == v[0] and k[2] == v[2]):
        return False
    return bool(q[2] == k[2] or (grouped and k[2] > 0 and q[2] % k[2] == 0))


@fix.rebuilds("paddle.nn.functional.scaled_dot_product_attention")
def _fusing_scaled_dot_product(original: Function) -> Function:
    def scaled_dot_product_attention(
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        training: bool = True,
        backend: str | None = None,
        scale: float | None = None,
        enable_gqa: bool = True,
        name: str | None = None,
    ) -> Any:
        inputs = [query, key, value]
        mask = None if is_causal else attn_mask  # as in Paddle
        if _may_fuse(query, mask):
            is_batched = query.ndim != 3
            q, k, v = inputs if is_batched else [each.unsqueeze(0) for each in inputs]
            if _fit_together(q, k, v, enable_gqa):
                out = attend(scaled(q, scale), k, v, mask, dropout_p, is_causal, training)
                return out if is_batched else out.squeeze(0)
        options = (dropout_p, is_causal, training, backend, scale, enable_gqa, name)
        return original(*inputs, attn_mask, *options)

    return scaled_dot_product_attention


@fix.around("paddle.nn.functional.flash_attention.flash_attention")
def _flash_attention(
    original: Function,
    query: Any,
    key: Any,
    value: Any,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    softmax_scale: float | None = None,
    **options: Any,
) -> Any:
    arguments = (key, value, dropout, causal, return_softmax)
    if not runs_on_device(query):
        return original(query, *arguments, softmax_scale=softmax_scale, **options)
    query = scaled(query, softmax_scale)  # Paddle's plain path ignores it
    if return_softmax or not (_may_fuse(query, None) and _fit_together(query, key, value)):
        with sdpa_kernel(SDPBackend.MATH):
            return original(query, *arguments, **options)
    if causal and os.environ.get(_alias.SWITCH) == "1" and may_differ_in_length(query, key):
        options |= {"dropout": dropout, "causal": True}
        return flash_module.flashmask_attention(query, key, value, **options), None
    if causal and query.shape[1] != key.shape[1]:
        warnings.warn(
            "with causal=True query i sees keys 0 to i, as on the CPU, while paddlepaddle-gpu "
            "aligns the last query with the last key. For that, call paddle_nvgpu.alias_gpu()",
            stacklevel=3,
        )
    return attend(query, key, value, None, dropout, causal, **options), None


@fix.around("paddle.nn.functional.flash_attention.flash_attn_qkvpacked")
def _flash_packed(original: Function, qkv: Any, *args: Any, **kwargs: Any) -> Any:
    if not (runs_on_device(qkv) and qkv.ndim == 5):
        return original(qkv, *args, **kwargs)
    query = qkv[:, :, :-2].flatten(2, 3)
    return flash_module.flash_attention(query, qkv[:, :, -2], qkv[:, :, -1], *args, **kwargs)


def _project(layer: Any, inputs: tuple[Any, Any, Any], cache: Any) -> tuple[list[Any], Any]:
    """q, k and v as [batch, length, heads, width], and the new cache."""
    kind = type(layer)
    is_stock = (
        kind._prepare_qkv is MultiHeadAttention._prepare_qkv
        and kind.compute_kv is MultiHeadAttention.compute_kv
    )
    if cache is None and is_stock:  # saves six transposes, each of which costs host time
        shape = [0, 0, layer.num_heads, layer.head_dim]
        pairs = zip((layer.q_proj, layer.k_proj, layer.v_proj), inputs, strict=True)
        return [_C_ops.reshape(project(x), shape) for project, x in pairs], None
    q, k, v, *updated = layer._prepare_qkv(*inputs, cache)
    swapped = [each.transpose(HEADS_AND_LENGTH_SWAPPED) for each in (q, k, v)]
    return swapped, updated[0] if updated else None


@fix.rebuilds("paddle.nn.MultiHeadAttention.forward")
def _fusing_layer(original: Function) -> Function:
    def forward(
        self: Any,
        query: Any,
        key: Any = None,
        value: Any = None,
        attn_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        inputs = (query, query if key is None else key, query if value is None else value)
        shares_batch = all(each.shape[0] == query.shape[0] for each in (cache or inputs[1:]))
        if self.need_weights or not (shares_batch and _may_fuse(query, attn_mask)):
            return original(self, query, key, value, attn_mask, cache)
        (q, k, v), cache = _project(self, inputs, cache)
        mask = _convert_attention_mask(attn_mask, q.dtype)
        mixed = attend(q, k, v, mask, self.dropout, False, self.training)
        out = self.out_proj(_C_ops.reshape(mixed, [0, 0, mixed.shape[2] * mixed.shape[3]]))
        return out if cache is None else (out, cache)

    return forward


@fix.setup("paddle.nn.attention.sdpa._backend_enabled")
def _choose_nothing() -> None:
    _backend_enabled[NOTHING_CHOSEN] = True


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1, 2, 1, 8], "float16")
    attention = paddle.nn.functional.scaled_dot_product_attention
    return "flash_attn" not in kernels_run(lambda: attention(x, x, x))
