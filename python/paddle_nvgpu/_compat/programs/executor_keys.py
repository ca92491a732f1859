"""Finds a program's executor by a hash, where Paddle prints the whole program in every run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.base.executor._get_strong_program_cache_key_for_new_exe")
def _key(original: Callable[..., str], program: Any, scope: Any, feed: Any, fetches: Any) -> str:
    if not isinstance(program, paddle.pir.Program):
        return original(program, scope, feed, fetches)
    ends = paddle.base.executor._get_program_cache_key(feed, fetches)
    return f"{native().program_fingerprint(program)} {scope.raw_address()} {ends}"


@fix.probe
def _is_needed() -> bool:
    return mentions(paddle.base.executor._get_strong_program_cache_key_for_new_exe, "str(program)")
