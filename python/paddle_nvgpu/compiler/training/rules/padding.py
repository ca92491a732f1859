"""Padding of images, which Paddle does as pad3d. As a task it keeps their channels last."""

from __future__ import annotations

import dataclasses

from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Node, under_views
from paddle_nvgpu.compiler.training.nodes import Task, before_widening
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule

# As PadMode in headers/tensor/pad_kernel.h.
MODES = {"constant": -1, "reflect": 0, "replicate": 1, "circular": 2}


def _task(site: TrainingSite, name: str, x: Node, amounts_at: int) -> Task:
    amounts, mode = site.setting("paddings", amounts_at), site.setting("mode")
    is_usual = x.rank == 5 and len(amounts) == 6 and min(amounts) >= 0 and mode in MODES
    if not is_usual or site.setting("data_format") != "NCDHW" or isinstance(x, Constant):
        raise Unsupported("it crops, or its format is unusual")
    settings = MODES[mode], site.scalar("pad_value"), *amounts[4::-2], *amounts[5::-2]
    return Task(x.dtype, site.like.shape, [x], site.op.position, name, settings)


@rule("pad3d")
def _pad(site: TrainingSite) -> Results:
    return _task(site, "pad", site.real(0), 1)


@rule("pad3d_grad")
def _pad_grad(site: TrainingSite) -> Results:
    """A convolution's gradient is read in its half type."""
    base, views = under_views(site.real(1))
    dout = before_widening(base) or base
    for each in views:
        dout = dataclasses.replace(each, dtype=dout.dtype, inputs=[dout])
    return _task(site, "pad_grad", dout, 2)
