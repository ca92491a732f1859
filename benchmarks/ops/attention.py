"""Attention and matrix products, at the sizes of transformers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from benchmarks.ops.case import DEVICE, Case, Pair, pair, uniform


class Attention(NamedTuple):
    name: str
    batch: int
    queries: int
    keys: int
    heads: int = 12
    key_heads: int = 12
    width: int = 64
    dtype: str = "bfloat16"
    causal: bool = False
    masked: bool = False


ATTENTIONS = [
    Attention("causal 8 x 1024", 8, 1024, 1024, causal=True),
    Attention("padded 64 x 128", 64, 128, 128, masked=True),
    Attention("grouped 2 x 4096", 2, 4096, 4096, 32, 8, 128, causal=True),
    Attention("odd 64 x 197", 64, 197, 197, dtype="float16"),
    Attention("causal 8 x 1024", 8, 1024, 1024, dtype="float32", causal=True),
    Attention("padded 64 x 128", 64, 128, 128, dtype="float32", masked=True),
    Attention("decoding 1 x 1024", 1, 1, 1024, dtype="float32"),
    Attention("decoding 1 x 8192", 1, 1, 8192, 32, 8, 128),
    Attention("decoding 32 x 2048", 32, 1, 2048, 32, 8, 128),
]


def attention_cases(size: Attention) -> Iterator[Case]:
    q = uniform((size.batch, size.queries, size.heads, size.width), size.dtype, -2, 2)
    key_shape = (size.batch, size.keys, size.key_heads, size.width)
    k, v = (uniform(key_shape, size.dtype, -2, 2) for _ in "kv")
    hidden = torch.rand(size.batch, 1, 1, size.keys, device=DEVICE) < 0.2
    operands = [q, k, v, *([pair((hidden * -1e4).to(q.theirs.dtype))] if size.masked else [])]

    def ours(paddle: Any, *tensors: Any) -> Any:
        return paddle.nn.functional.scaled_dot_product_attention(*tensors, is_causal=size.causal)

    def theirs(torch: Any, q: Any, k: Any, v: Any, mask: Any = None) -> Any:
        return torch.nn.functional.scaled_dot_product_attention(
            *(each.transpose(1, 2) for each in (q, k, v)),
            mask,
            is_causal=size.causal,
            enable_gqa=size.heads != size.key_heads,
        ).transpose(1, 2)

    name = f"attention {size.name} {size.dtype}"
    if size.queries == 1:
        yield Case(name, ours, operands, k.nbytes + v.nbytes, their_op=theirs)
    else:
        yield from Case(name, ours, operands, their_op=theirs).and_backward(0, 1, 2)


def product_cases(dtype: str) -> Iterator[Case]:
    x, weight, bias = (uniform(s, dtype, -1, 1) for s in [(8192, 768), (768, 3072), (3072,)])
    yield Case(
        f"linear 8192 x 768 x 3072 {dtype}",
        lambda api, *operands: api.nn.functional.linear(*operands),
        [x, Pair(weight.ours, weight.theirs.T.contiguous()), bias],
    )
    yield Case(
        f"einsum bqhd,bkhd->bhqk {dtype}",
        lambda api, q, k: api.einsum("bqhd,bkhd->bhqk", q, k),
        [uniform((16, 512, 12, 64), dtype, -1, 1) for _ in "qk"],
    )
    a, b = (uniform((2**26,), dtype, 0, 1) for _ in "ab")
    yield Case(f"dot {dtype}", lambda api, a, b: api.dot(a, b), [a, b], 2 * a.nbytes)


def cases() -> Iterator[Case]:
    for size in ATTENTIONS:
        yield from attention_cases(size)
    for dtype in ("float32", "bfloat16"):
        yield from product_cases(dtype)
