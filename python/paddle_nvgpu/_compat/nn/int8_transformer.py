"""Runs `fused_multi_transformer_int8` as `fused_multi_transformer` with rounded activations.

The CPU wheel lacks even the binding of its op. The codes are multiplied in float32, so the result
is int8's, and no time is saved.
"""

from __future__ import annotations

from functools import partial
from types import SimpleNamespace
from typing import Any

import paddle

from paddle_nvgpu._compat.nn.fused_transformer import transform
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

LARGEST_CODE = 127
INPUTS = """
    x ln_scales ln_biases qkv_weights qkv_biases cache_kvs time_step attn_mask linear_weights
    linear_biases ffn_ln_scales ffn_ln_biases ffn1_weights ffn1_biases ffn2_weights ffn2_biases
    qkv_steps linear_steps ffn1_steps ffn2_steps cache_kvs_out
"""
# Each product, and the attribute that has the scales of its inputs.
SCALES = {"qkv": "qkv", "linear": "out_linear", "ffn1": "ffn1", "ffn2": "ffn2"}


def _linear(scale: float, steps: Any, x: Any, codes: Any, bias: Any = None) -> Any:
    levels = (x.astype("float32") * (LARGEST_CODE * scale)).round()
    sums = levels.clip(-LARGEST_CODE, LARGEST_CODE) @ codes.astype("float32")
    out = (sums * steps).astype(x.dtype)
    return out if bias is None else out + bias


@fix.defines("paddle._legacy_C_ops.fused_multi_transformer_int8")
def _transformer(*arguments: Any) -> tuple[Any, Any]:
    names = INPUTS.split()
    attributes = arguments[len(names) :]
    options = dict(zip(attributes[::2], attributes[1::2], strict=True))
    given = SimpleNamespace(
        **dict(zip(names, arguments, strict=False)),
        pre_layer_norm=options.get("pre_layer_norm", True),
        epsilon=options.get("epsilon", 1e-5),
        dropout_rate=0,  # which Paddle's kernel ignores too
        training=False,
        mode="upscale_in_train",
        activation=options.get("act_method", "gelu"),
        trans_qkvw=True,
        ring_id=options.get("ring_id", -1),
        norm_type="layernorm",
        residual_alpha=1,
        gqa_group_size=-1,
        rotary_emb_dims=0,
        use_neox_rotary_style=False,
        **dict.fromkeys(["seq_lens", "rotary_embs", "beam_offset"]),
    )
    inputs = vars(given)
    for name, attribute in SCALES.items():
        pairs = zip(options[f"{attribute}_in_scale"], inputs[f"{name}_steps"], strict=True)
        inputs[name] = [partial(_linear, float(scale), steps) for scale, steps in pairs]
        if name != "qkv":
            inputs[f"{name}_weights"] = [codes.T for codes in inputs[f"{name}_weights"]]
    return given.cache_kvs, transform(given)


@fix.probe
def _is_needed() -> bool:
    return not hasattr(paddle._legacy_C_ops, "fused_multi_transformer_int8")
