"""Sums, means and global pooling, and their gradients."""

from __future__ import annotations

import math

import numpy as np

from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Node
from paddle_nvgpu.compiler.training.nodes import with_axis
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule


def _axes(site: TrainingSite, x: Node, number: int) -> list[int]:
    axes = np.ravel(site.setting("axis", number)).tolist()
    if x.rank == 0 or not all(-x.rank <= axis < x.rank for axis in axes):
        raise Unsupported("its axes are unusual")
    is_all = not axes or site.op.attributes.get("reduce_all")
    return sorted(range(x.rank) if is_all else {int(axis) % x.rank for axis in axes})


def _shared_out(site: TrainingSite, dout: Node, x: Node, axes: list[int], is_mean: bool) -> Node:
    if is_mean:
        dout = site.formula("multiply", dout, 1 / math.prod(x.shape[axis] for axis in axes))
    return site.spread(
        dout, tuple(n if at in axes else dout.shape[at] for at, n in enumerate(x.shape))
    )


@rule("sum", "mean")
def _reduction(site: TrainingSite) -> Results:
    x = site.real(0)
    if site.like.dtype != x.dtype:
        raise Unsupported("it converts")
    axes = _axes(site, x, 1)
    result = site.reduced(site.op.name, x, axes)
    return result if site.setting("keepdim") else site.without_axes(result, axes)


@rule("sum_grad", "mean_grad")
def _reduction_grad(site: TrainingSite) -> Results:
    x, dout = site.real(0), site.real(1)
    axes = _axes(site, x, 2)
    if dout.rank != x.rank - (0 if site.setting("keepdim") else len(axes)):
        raise Unsupported("its gradient has an unusual shape")
    for axis in [] if site.setting("keepdim") else axes:
        dout = with_axis(dout, axis, site.op.position)
    return _shared_out(site, dout, x, axes, site.op.name == "mean_grad")


@rule("mean_all")
def _mean_of_all(site: TrainingSite) -> Results:
    x = site.real(0)
    return site.without_axes(site.reduced("mean", x, range(x.rank)), range(x.rank))


@rule("mean_all_grad")
def _mean_of_all_grad(site: TrainingSite) -> Results:
    x = site.real(0)
    return _shared_out(site, site.real(1), x, list(range(x.rank)), is_mean=True)


def _pooled_axes(site: TrainingSite, window: int) -> list[int]:
    is_one_cell = site.setting("adaptive") and site.setting("kernel_size", window) == [1, 1]
    if not is_one_cell or site.setting("pooling_type") != "avg" or site.real(0).rank != 4:
        raise Unsupported("it is not the mean of each image")
    return [1, 2] if site.setting("data_format") == "NHWC" else [2, 3]


@rule("pool2d")
def _global_pool(site: TrainingSite) -> Results:
    return site.reduced("mean", site.real(0), _pooled_axes(site, 1))


@rule("pool2d_grad")
def _global_pool_grad(site: TrainingSite) -> Results:
    return _shared_out(site, site.real(2), site.real(0), _pooled_axes(site, 3), is_mean=True)
