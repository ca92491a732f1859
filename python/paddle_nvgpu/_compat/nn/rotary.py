"""Composes `fused_rotary_position_embedding`, whose kernel only a CUDA build of Paddle has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base.data_feeder import convert_dtype

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

NAME = "fused_rotary_position_embedding"


def _angles(length: Any, width: int, base: float, dtype: str) -> Any:
    """[length, width], where neighbours share an angle."""
    exponents = (paddle.arange(width) // 2).astype(dtype) * (-2 / width)
    return paddle.arange(length).astype(dtype).unsqueeze(1) * paddle.pow(
        paddle.full([], base, dtype), exponents
    )


def _rows(table: Any, positions: Any, length: Any, width: int, time_major: bool) -> Any:
    """The sines or cosines of each token, shaped to broadcast over the heads."""
    shape = list(table.shape)
    is_matrix = len(shape) == 2 or (len(shape) == 4 and shape[0] == shape[2] == 1)
    if not is_matrix or shape[-1] != width:
        raise ValueError(
            f"{NAME}: sin and cos must have shape [length, {width}] or [1, length, 1, {width}], "
            f"but one has {shape}"
        )
    if positions is None:
        positions = paddle.arange(length).unsqueeze(0)
    rows = paddle._C_ops.embedding(positions, table.reshape([-1, width]), -1, False).unsqueeze(2)
    return rows.transpose([1, 0, 2, 3]) if time_major else rows


def _quarter_turn(x: Any, pairs_neighbours: bool) -> Any:
    if pairs_neighbours:
        even, odd = x.reshape([0, 0, 0, x.shape[3] // 2, 2]).unbind(4)
        return paddle.stack([-odd, even], 4).reshape([0, 0, 0, x.shape[3]])
    front, back = x.chunk(2, 3)
    return paddle.concat([-back, front], 3)


@fix.around("paddle.incubate.nn.functional.fused_rotary_position_embedding")
def _rotate(
    original: Callable[..., Any],
    q: Any,
    k: Any = None,
    v: Any = None,
    sin: Any = None,
    cos: Any = None,
    position_ids: Any = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> Any:
    has_tables = sin is not None and cos is not None
    is_allowed = has_tables or (position_ids is None and use_neox_rotary_style)
    if not (runs_on_device(q) and is_allowed):
        options = (use_neox_rotary_style, time_major, rotary_emb_base)
        return original(q, k, v, sin, cos, position_ids, *options)
    if q.ndim != 4 or q.shape[3] % 2:
        raise ValueError(f"{NAME}: q must have 4 axes, the last of even size, but has {q.shape}")
    axis, width = 0 if time_major else 1, q.shape[3]
    length = q.shape[axis] if q.shape[axis] >= 0 else paddle.shape(q)[axis]
    exact = "float64" if convert_dtype(q.dtype) == "float64" else "float32"

    def turned(x: Any) -> Any:
        wide = x.astype(exact)
        return (wide * cos + _quarter_turn(wide, use_neox_rotary_style) * sin).astype(x.dtype)

    with paddle.amp.auto_cast(enable=False):
        if not has_tables:
            angles = _angles(length, width, rotary_emb_base, exact)
            sin, cos = angles.sin(), angles.cos()
        sin, cos = (
            _rows(table, position_ids, length, width, time_major).astype(exact)
            for table in (sin, cos)
        )
        return tuple(None if x is None else turned(x) for x in (q, k, v))


@fix.probe
def _is_needed() -> bool:
    rotate = getattr(paddle.incubate.nn.functional, NAME)
    return raises(lambda: rotate(paddle.ones([1, 1, 1, 2])), "not registered")
