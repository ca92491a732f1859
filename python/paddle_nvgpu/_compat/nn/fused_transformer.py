"""Runs the `Fused*` transformer layers on the fused attention, linear and norm kernels.

The CPU wheel lacks even the bindings of their ops.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import paddle
from paddle.distributed.fleet.layers.mpu import mp_ops
from paddle.incubate.nn import functional as fused
from paddle.nn import functional

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._compat.nn._flash import attend, flash_module
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Function = Callable[..., Any]
Arguments = SimpleNamespace

ACTIVATIONS = {"relu": functional.relu, "gelu": functional.gelu}
# Keys are cached in runs of this many bytes, as [batch, heads, runs, positions, run].
CACHED_RUN = 16


def _computes(name: str) -> Callable[[Callable[[Arguments], Any]], None]:
    """The function gets the arguments of Paddle's, under their names and with their defaults."""

    def declare(compute: Callable[[Arguments], Any]) -> None:
        @fix.around(f"paddle.incubate.nn.functional.{name}")
        def run(original: Function, *args: Any, **kwargs: Any) -> Any:
            bound = inspect.signature(original).bind(*args, **kwargs)
            bound.apply_defaults()
            given = Arguments(**bound.arguments)
            return compute(given) if runs_on_device(given.x) else original(*args, **kwargs)

    return declare


def _norm(x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    return functional.layer_norm(x, x.shape[-1], scale, bias, epsilon)


def _dropout(given: Arguments, x: Any, rate: float) -> Any:
    return functional.dropout(x, rate, training=given.training, mode=given.mode)


def _to_all_ranks(
    given: Arguments, x: Any, weight: Any, bias: Any, linear: Function | None = None
) -> Any:
    """A linear layer whose outputs are shared out among the ranks of a ring, if there is one."""
    if given.ring_id != -1:
        x = mp_ops._c_identity(x, paddle.distributed.get_group(given.ring_id))
    return (linear or functional.linear)(x, weight, None if bias is None else bias.flatten())


def _from_all_ranks(
    given: Arguments, x: Any, weight: Any, bias: Any, linear: Function | None = None
) -> Any:
    linear = linear or functional.linear
    if given.ring_id == -1:
        return linear(x, weight, bias)
    group = paddle.distributed.get_group(given.ring_id)
    total = mp_ops._mp_allreduce(linear(x, weight), group=group)
    return total if bias is None else total + bias


@_computes("fused_feedforward")
def _feedforward(given: Arguments) -> Any:
    if given.activation not in ACTIVATIONS:
        raise ValueError(
            f"fused_feedforward: activation must be relu or gelu, not {given.activation!r}"
        )
    x = given.x
    if given.pre_layer_norm:
        x = _norm(x, given.ln1_scale, given.ln1_bias, given.ln1_epsilon)
    x = ACTIVATIONS[given.activation](
        _to_all_ranks(given, x, given.linear1_weight, given.linear1_bias)
    )
    x = _dropout(given, x, given.dropout1_rate)
    x = _dropout(
        given,
        _from_all_ranks(given, x, given.linear2_weight, given.linear2_bias),
        given.dropout2_rate,
    )
    x = given.x + x if given.add_residual else x
    return (
        x if given.pre_layer_norm else _norm(x, given.ln2_scale, given.ln2_bias, given.ln2_epsilon)
    )


@_computes("fused_multi_head_attention")
def _attention(given: Arguments) -> Any:
    x, weight = given.x, given.qkv_weight
    wanted = (
        "[features, 3 * heads * width]" if given.transpose_qkv_wb else "[3, heads, width, features]"
    )
    heads = given.num_heads if given.transpose_qkv_wb else weight.shape[1]
    if x.ndim != 3 or weight.ndim != (2 if given.transpose_qkv_wb else 4) or heads <= 0:
        raise ValueError(
            f"fused_multi_head_attention: x must have 3 axes and qkv_weight be {wanted}, "
            f"but they have shapes {list(x.shape)} and {list(weight.shape)}, for {heads} heads"
        )
    if given.pre_layer_norm:
        x = _norm(x, given.pre_ln_scale, given.pre_ln_bias, given.pre_ln_epsilon)
    weight = weight if given.transpose_qkv_wb else weight.flatten(0, 2).T
    qkv = _to_all_ranks(given, x, weight, given.qkv_bias)
    q, k, v = qkv.reshape([0, 0, 3, heads, weight.shape[1] // (3 * heads)]).unbind(2)
    cache = given.cache_kv
    if cache is not None:
        cache = paddle.concat([cache, paddle.stack([k, v]).transpose([0, 1, 3, 2, 4])], 3)
        k, v = cache.transpose([0, 1, 3, 2, 4]).unbind(0)
    rate = given.attn_dropout_rate
    x = functional.scaled_dot_product_attention(
        q, k, v, given.attn_mask, rate, training=given.training
    )
    if given.mode == "downscale_in_infer":
        x = x * (1 - rate)
    x = _from_all_ranks(given, x.flatten(2), given.linear_weight, given.linear_bias)
    x = _dropout(given, x, given.dropout_rate)
    x = given.x + x if given.add_residual else x
    x = x if given.pre_layer_norm else _norm(x, given.ln_scale, given.ln_bias, given.ln_epsilon)
    return x if cache is None else (x, cache)


def _turned(given: Arguments, x: Any) -> Any:
    """The tables are [2, batch, 1, length, width]. With halves, each of their parts turns alone."""
    cos, sin = given.rotary_embs[:, :, 0, : x.shape[1]].unsqueeze(3).unbind(0)
    wide, parts = x.astype(cos.dtype), given.rotary_emb_dims
    shape = [parts, 2, -1] if given.use_neox_rotary_style else [-1, 2, 1]
    first, second = wide.reshape([0, 0, 0, *shape]).unbind(4)
    across = paddle.stack([-second, first], 4).flatten(3)
    return (wide * cos + across * sin).astype(x.dtype)


def _attend_to_prompts(given: Arguments, qkv: Any, key_heads: int, cache: Any, earlier: Any) -> Any:
    q, k, v = qkv.split([qkv.shape[2] - 2 * key_heads, key_heads, key_heads], 2)
    if given.rotary_emb_dims:
        q, k = _turned(given, q), _turned(given, k)
    if earlier is not None:
        k, v = (
            paddle.concat([old.transpose([0, 2, 1, 3]), new], 1)
            for old, new in zip(earlier.unbind(0), (k, v), strict=True)
        )
    if cache is not None:
        run = CACHED_RUN * 8 // paddle.finfo(k.dtype).bits
        room = paddle.nn.functional.pad(
            paddle.stack([k, v]), [0, 0, 0, 0, 0, cache.shape[3] - k.shape[1], 0, 0, 0, 0]
        )
        keys = room[0].reshape([0, 0, 0, -1, run]).transpose([0, 2, 3, 1, 4])
        values = room[1].transpose([0, 2, 1, 3])
        cache[:] = paddle.stack([keys.reshape(values.shape), values])
    if given.seq_lens is None:
        return attend(q, k, v, given.attn_mask, 0.0, False)
    return flash_module.flashmask_attention(q, k, v, causal=True)  # which hides the padding too


def _attend_to_cache(given: Arguments, qkv: Any, cache: Any) -> Any:
    lengths = given.seq_lens
    if lengths is None:
        lengths = given.time_step.astype("int32") + paddle.zeros([paddle.shape(qkv)[0]], "int32")
    return fused.masked_multihead_attention(
        qkv.flatten(1),
        cache,
        src_mask=given.attn_mask,
        sequence_lengths=lengths,
        rotary_tensor=given.rotary_embs,
        beam_cache_offset=given.beam_offset,
        rotary_emb_dims=given.rotary_emb_dims,
        use_neox_rotary_style=given.use_neox_rotary_style,
    )[0].unsqueeze(1)


def _transformer_layer(given: Arguments, x: Any, index: int) -> Any:
    def own(name: str) -> Any:
        return tensors[index] if (tensors := getattr(given, name, None)) else None

    def summed(name: str, x: Any) -> Any:
        return _from_all_ranks(given, x, own(f"{name}_weights"), own(f"{name}_biases"), own(name))

    def norm(x: Any, prefix: str) -> Any:
        scale, bias = own(f"{prefix}_scales"), own(f"{prefix}_biases")
        if given.norm_type == "layernorm":
            return _norm(x, scale, bias, given.epsilon)
        return fused.fused_rms_norm_ext(x, scale.astype(x.dtype), given.epsilon)[0]

    def block(x: Any, prefix: str, body: Function) -> Any:
        change = _dropout(
            given, body(norm(x, prefix) if given.pre_layer_norm else x), given.dropout_rate
        )
        total = (x if given.residual_alpha == 1 else x * given.residual_alpha) + change
        return total if given.pre_layer_norm else norm(total, prefix)

    def attention(x: Any) -> Any:
        weight = own("qkv_weights")
        width = weight.shape[-2 if given.trans_qkvw else -1]
        weight = weight.flatten(0, -2).T if given.trans_qkvw else weight.flatten(1)
        heads = weight.shape[1] // width
        qkv = _to_all_ranks(given, x, weight, own("qkv_biases"), own("qkv"))
        qkv = qkv.reshape([0, 0, heads, width])
        if given.time_step is None:
            key_heads = given.gqa_group_size if given.gqa_group_size > 0 else heads // 3
            mixed = _attend_to_prompts(given, qkv, key_heads, own("cache_kvs"), own("pre_caches"))
        else:
            mixed = _attend_to_cache(given, qkv, own("cache_kvs"))
        return summed("linear", mixed.flatten(2))

    def feedforward(x: Any) -> Any:
        hidden = _to_all_ranks(given, x, own("ffn1_weights"), None, own("ffn1"))
        hidden = fused.fused_bias_act(hidden, own("ffn1_biases"), act_method=given.activation)
        return summed("ffn2", hidden)

    return block(block(x, "ln", attention), "ffn_ln", feedforward)


def transform(given: Arguments) -> Any:
    """Lists named qkv, linear, ffn1 and ffn2 may give each layer a stand-in for `linear`."""
    x = given.x
    with paddle.no_grad():  # Paddle's op has no gradient
        for index in range(len(given.qkv_weights)):
            x = _transformer_layer(given, x, index)
    return x


@_computes("fused_multi_transformer")
def _transformer(given: Arguments) -> Any:
    x = transform(given)
    return x if given.cache_kvs is None else (x, given.cache_kvs)


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1, 2, 2])
    return raises(lambda: fused.fused_feedforward(x, x[0], x[0]), "no attribute")
