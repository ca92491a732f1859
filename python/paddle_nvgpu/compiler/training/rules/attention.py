"""Attention that is one op already."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.training.attention_tasks import Attention
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule


def _attention(site: TrainingSite, mask: int) -> Attention:
    """As a task it reads q, k and v where they lie, and Paddle's op would need copies."""
    q, k, v = map(site.real, range(3))
    if {x.rank for x in (q, k, v)} != {4} or q.shape[3] <= 0:
        raise Unsupported("its shapes are unusual")
    if site.setting("dropout") or site.op.attributes.get("return_softmax"):
        raise Unsupported("it drops weights, or returns them")
    scale = q.shape[3] ** -0.5
    return Attention(q, k, v, site.optional(mask), scale, is_causal=site.setting("causal"))


@rule("flash_attn")
def _flash_attention(site: TrainingSite) -> Results:
    saved = _attention(site, mask=4).forward(site.op.position)
    return saved[0], [], saved, []


@rule("flash_attn_grad")
def _flash_attention_grad(site: TrainingSite) -> Results:
    attention, saved, wanted = _attention(site, mask=6), site.members(4), site.used_results()
    if not any(wanted):
        raise Unsupported("its results are not used")
    return tuple(attention.backward(saved, site.real(7), [*wanted, False], site.op.position)[:3])
