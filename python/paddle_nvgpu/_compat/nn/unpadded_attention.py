"""Runs `flash_attn_unpadded` as one fused attention a sequence, after a wait for their lengths."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._compat.nn._flash import aligned_at_the_end, attend, flash_module, scaled
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

NAME = "flash_attn_unpadded"


def _sequences(x: Any, offsets: list[int], argument: str) -> list[Any]:
    """Each as a batch of one. The last holds the tokens that belong to no sequence."""
    if x.ndim != 3:
        raise ValueError(f"{NAME}: inputs must be [tokens, heads, width], but one is {x.shape}")
    lengths = [end - start for start, end in itertools.pairwise([*offsets, x.shape[0]])]
    if offsets[:1] != [0] or min(lengths) < 0:
        raise ValueError(
            f"{NAME}: {argument} must rise from 0 to at most {x.shape[0]}, but is {offsets}"
        )
    return list(x.unsqueeze(0).split(lengths, 1))


@fix.around("paddle.nn.functional.flash_attention.flash_attn_unpadded")
def _attend_each(
    original: Callable[..., Any],
    query: Any,
    key: Any,
    value: Any,
    cu_seqlens_q: Any,
    cu_seqlens_k: Any,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Any = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> Any:
    if not is_eager_on_device(query):
        sizes = (cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k)
        options = (causal, return_softmax, fixed_seed_offset, rng_name, training, name)
        return original(query, key, value, *sizes, scale, dropout, *options)
    if return_softmax:
        raise NotImplementedError(f"{NAME}: return_softmax=True is not supported on nvgpu")
    query_offsets, key_offsets = cu_seqlens_q.tolist(), cu_seqlens_k.tolist()
    if len(query_offsets) != len(key_offsets):
        raise ValueError(
            f"{NAME}: cu_seqlens_q has {len(query_offsets)} offsets, "
            f"but cu_seqlens_k has {len(key_offsets)}"
        )

    def attend_one(q: Any, k: Any, v: Any) -> Any:
        if q.shape[1] == 0 or k.shape[1] == 0:
            return None
        mask, is_causal = aligned_at_the_end(q, k, causal)
        q = scaled(q, scale) if scale else q * 0
        return attend(q, k, v, mask, dropout, is_causal, training, fixed_seed_offset, rng_name)

    queries = _sequences(query, query_offsets, "cu_seqlens_q")
    keys, values = (_sequences(x, key_offsets, "cu_seqlens_k")[:-1] for x in (key, value))
    results = [*map(attend_one, queries, keys, values), None]
    dtype = next((out.dtype for out in results if out is not None), query.dtype)  # autocast's
    parts = [
        paddle.zeros([*q.shape[:3], value.shape[2]], dtype) if out is None else out
        for q, out in zip(queries, results, strict=True)
    ]
    return paddle.concat(parts, 1).squeeze(0), None


@fix.probe
def _is_needed() -> bool:
    x, offsets = paddle.ones([1, 1, 8]), paddle.to_tensor([0, 1], "int32")
    arguments = (x, x, x, offsets, offsets, 1, 1, 1.0)
    return raises(lambda: flash_module.flash_attn_unpadded(*arguments), "not registered")
