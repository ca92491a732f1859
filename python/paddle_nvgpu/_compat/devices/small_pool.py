"""Keeps small tensors in blocks of their own, so that the cache can give its large ones back.

Paddle would cut gradients and optimizer states from the blocks that activations have left, and
a block stays for as long as any part of it is in use.
"""

from __future__ import annotations

import os

import paddle

from paddle_nvgpu._fix import Fix, Kind

THRESHOLD = "FLAGS_small_pool_size_in_mb"
DEFAULTS = {THRESHOLD: 1, "FLAGS_small_pool_auto_growth_chunk_size_in_mb": 2}

fix = Fix(__name__, Kind.FAULT, when=lambda: THRESHOLD not in os.environ)


@fix.setup()
def _separate_small_tensors() -> None:
    paddle.set_flags({name: size for name, size in DEFAULTS.items() if name not in os.environ})


@fix.probe
def _is_needed() -> bool:
    return bool(paddle.get_flags(THRESHOLD)[THRESHOLD] == 0)
