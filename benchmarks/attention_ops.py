"""Attention and matrix products, at the sizes of transformers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import paddle
import torch

from benchmarks.harness import Case, pair, uniform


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
    trains = size.queries > 1
    query_shape = (size.batch, size.queries, size.heads, size.width)
    key_shape = (size.batch, size.keys, size.key_heads, size.width)
    q, k, v, dout = (
        uniform(shape, size.dtype, -1, 1, trains)
        for shape in (query_shape, key_shape, key_shape, query_shape)
    )
    hidden = torch.rand(size.batch, 1, 1, size.keys, device="cuda") < 0.2
    mask = pair((hidden * -1e4).to(q.theirs.dtype)) if size.masked else None
    our_inputs = [x.ours for x in (q, k, v)]
    their_inputs = [x.theirs.transpose(1, 2) for x in (q, k, v)]

    def ours() -> Any:
        return paddle.nn.functional.scaled_dot_product_attention(
            *our_inputs, mask and mask.ours, is_causal=size.causal
        )

    def theirs() -> Any:
        return torch.nn.functional.scaled_dot_product_attention(
            *their_inputs,
            mask and mask.theirs,
            is_causal=size.causal,
            enable_gqa=size.heads != size.key_heads,
        ).transpose(1, 2)

    name = f"attention {size.name} {size.dtype}"
    yield Case(name, ours, theirs, 0 if trains else k.nbytes + v.nbytes)
    if trains:
        yield Case(
            f"{name}, with backward",
            lambda: paddle.grad(ours(), our_inputs, dout.ours),
            lambda: [
                gradient.transpose(1, 2)
                for gradient in torch.autograd.grad(theirs(), their_inputs, dout.theirs)
            ],
        )


def product_cases(dtype: str) -> Iterator[Case]:
    x, weight, bias = (uniform(s, dtype, -1, 1) for s in [(8192, 768), (768, 3072), (3072,)])
    their_weight = weight.theirs.T.contiguous()
    yield Case(
        f"linear 8192 x 768 x 3072 {dtype}",
        lambda: paddle.nn.functional.linear(x.ours, weight.ours, bias.ours),
        lambda: torch.nn.functional.linear(x.theirs, their_weight, bias.theirs),
    )
    q, k = (uniform((16, 512, 12, 64), dtype, -1, 1) for _ in "qk")
    yield Case(
        f"einsum bqhd,bkhd->bhqk {dtype}",
        lambda: paddle.einsum("bqhd,bkhd->bhqk", q.ours, k.ours),
        lambda: torch.einsum("bqhd,bkhd->bhqk", q.theirs, k.theirs),
    )
    a, b = (uniform((2**26,), dtype, 0, 1) for _ in "ab")
    yield Case(
        f"dot {dtype}",
        lambda: paddle.dot(a.ours, b.ours),
        lambda: torch.dot(a.theirs, b.theirs),
        2 * a.nbytes,
    )


def cases() -> Iterator[Case]:
    for size in ATTENTIONS:
        yield from attention_cases(size)
    for dtype in ("float32", "bfloat16"):
        yield from product_cases(dtype)
