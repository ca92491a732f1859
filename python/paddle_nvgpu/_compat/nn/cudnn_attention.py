"""Lets a graph call `fused_dot_product_attention`, which the CPU wheel has only in eager mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat.nn._flash import attend, scaled
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


@fix.around("paddle._C_ops.fused_dot_product_attention")
def _in_a_graph(original: Callable[..., Any], q: Any, k: Any, v: Any, *rest: Any) -> Any:
    if paddle.in_dynamic_mode() or not runs_on_device(q):
        return original(q, k, v, *rest)
    bias, _, _, scale, dropout, is_training, mask_type, bias_type = rest
    mask = None if bias_type == "none" else bias
    is_learnt = mask is not None and not mask.stop_gradient
    if mask_type not in ("none", "causal") or bias_type == "pre_scale_bias" or is_learnt:
        raise NotImplementedError(
            "fused_dot_product_attention: a graph cannot take padding, pre_scale_bias or a bias "
            "that is learnt"
        )
    q = scaled(q, scale)
    return attend(q, k, v, mask, dropout, mask_type == "causal", is_training), None, None


@fix.probe
def _is_needed() -> bool:
    return not hasattr(paddle.base.core.pir.ops, "fused_dot_product_attention")
