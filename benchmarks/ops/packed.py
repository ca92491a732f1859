"""Causal attention within documents that are packed into one sequence."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from paddle.nn.functional.flash_attention import flash_attn_unpadded, flashmask_attention
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.attention.varlen import varlen_attn

from benchmarks.ops.case import DEVICE, Case, pair, uniform

# Each sums to 8192.
DOCUMENTS = {"long": [3000, 700, 1500, 2200, 792], "short": [530, 211, 780, 97, 430] * 4}
flex = torch.compile(flex_attention, dynamic=False)


def cases_of(kind: str, heads: int, width: int) -> Iterator[Case]:
    lengths = DOCUMENTS[kind]
    total, longest, edges = sum(lengths), max(lengths), np.cumsum([0, *lengths], dtype=np.int32)
    offsets = pair(torch.tensor(edges, device=DEVICE))
    ends = pair(torch.tensor(np.repeat(edges[1:], lengths), device=DEVICE))
    bounds, end_of = ends.ours.reshape([1, 1, -1, 1]), ends.theirs
    blocks = create_block_mask(
        lambda _, __, q, k: (k <= q) & (q < end_of[k]), None, None, total, total
    )

    def masked(_: Any, *qkv: Any) -> Any:
        return flashmask_attention(*qkv, bounds, causal=True)

    def unpadded(_: Any, *qkv: Any) -> Any:
        return flash_attn_unpadded(
            *qkv, offsets.ours, offsets.ours, longest, longest, width**-0.5, causal=True
        )[0]

    def flexibly(_: Any, *qkv: Any) -> Any:
        return flex(*(x.transpose(1, 2) for x in qkv), block_mask=blocks).transpose(1, 2)

    def by_lengths(_: Any, *qkv: Any) -> Any:
        return varlen_attn(
            *qkv, offsets.theirs, offsets.theirs, longest, longest, window_size=(-1, 0)
        )

    name = f"{kind} documents, {heads} x {width}"
    for title, ours, theirs, batch in (
        ("FlashMask", masked, flexibly, [1]),
        ("variable lengths", unpadded, by_lengths, []),
    ):
        operands = [uniform([*batch, total, heads, width], "bfloat16", -2, 2) for _ in "qkv"]
        yield from Case(
            f"{title}, {name}", ours, operands, their_op=theirs, widens=False
        ).and_backward(0, 1, 2)


def cases() -> Iterator[Case]:
    for kind, (heads, width) in itertools.product(DOCUMENTS, ((16, 128), (32, 64))):
        yield from cases_of(kind, heads, width)
