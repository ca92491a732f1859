"""Layer norm, batch norm and cross entropy.

What such an op saves for its gradient is bound as a list. An op that stays cannot read one, so the
op and its gradient are compiled together or not at all.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler.lowering.elementwise import along_channels
from paddle_nvgpu.compiler.lowering.site import RULES as DEPLOYED
from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Node, transposed
from paddle_nvgpu.compiler.source import Op, Source
from paddle_nvgpu.compiler.training.nodes import LaterResult, Task, before_widening
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule

BATCH_NORMS = ("batch_norm_", "batch_norm_grad")


def affine(site: TrainingSite, x: Node, scale: Node | None, shift: Node | None) -> Node:
    if scale and shift:
        return site.formula("multiply_add", x, scale, shift)
    if scale:
        return site.formula("multiply", x, scale)
    return site.formula("add", x, shift) if shift else x


def centred_gradient(site: TrainingSite, dout: Node, normal: Node, means: list[Node]) -> Node:
    """`means` are those of `dout`, and of its product with `normal`."""
    return site.formula("subtract", dout, site.formula("multiply_add", normal, means[1], means[0]))


def sums_and_means(
    site: TrainingSite,
    dout: Node,
    normal: Node,
    axes: list[int],
    seen: Callable[[Node], Node] = lambda x: x,
) -> tuple[list[Node], list[Node]]:
    """Of `dout` and of its product with `normal`, each through the view that `seen` takes."""
    terms, sizes = (dout, site.formula("multiply", dout, normal)), [dout.shape[at] for at in axes]
    sums = [seen(site.reduced("sum", x, axes)) for x in terms]
    if min(sizes) > 0:
        return sums, [site.formula("multiply", x, 1 / math.prod(sizes)) for x in sums]
    return sums, [seen(site.reduced("mean", x, axes)) for x in terms]


@rule("layer_norm")
def _layer_norm(site: TrainingSite) -> Results:
    x, longest = site.real(0), native().TILE_LIMITS[-1]
    if site.setting("begin_norm_axis") != x.rank - 1 or not 1 < x.shape[-1] <= longest:
        raise Unsupported("its rows span several axes, or are too long")
    centred = site.formula("subtract", x, site.reduced("mean", x, [-1]))
    variance = site.reduced("mean", site.formula("multiply", centred, centred), [-1])
    inverse = site.formula("rsqrt", site.formula("add", variance, site.scalar("epsilon")))
    normal = site.formula("multiply", centred, inverse)
    return affine(site, normal, site.optional(1), site.optional(2)), [normal], [inverse]


@rule("layer_norm_grad")
def _layer_norm_grad(site: TrainingSite) -> Results:
    [normal], [inverse], dout = site.members(3), site.members(4), site.real(5)
    scaled, rows = affine(site, dout, site.optional(1), None), range(dout.rank - 1)
    terms = scaled, site.formula("multiply", scaled, normal)
    centred = centred_gradient(site, scaled, normal, [site.reduced("mean", x, [-1]) for x in terms])

    def over_rows(x: Node) -> Node:
        return site.without_axes(site.reduced("sum", x, rows), rows)

    return site.wanted(
        lambda: site.formula("multiply", centred, inverse),
        lambda: over_rows(site.formula("multiply", dout, normal)),
        lambda: over_rows(dout),
    )


def own_statistics(source: Source, op: Op) -> set[int]:
    """A batch norm's running statistics, if only batch norms use them."""
    if op.name not in BATCH_NORMS:
        return set()
    values = op.inputs[1:3] + op.outputs[1:3] if op.name == "batch_norm_" else op.inputs[3:5]
    users = (user for value in values for user in source.users[value])
    return set(values) if all(user.name in BATCH_NORMS for user in users) else set()


def _channel_axis(site: TrainingSite, x: Node) -> int:
    return x.rank - 1 if site.setting("data_format").endswith("C") else 1


def _is_frozen(op: Op) -> bool:
    settings = op.attributes
    return bool(
        settings["use_global_stats"]
        or (settings["is_test"] and not settings["trainable_statistics"])
    )


def _frozen_batch_norm(site: TrainingSite) -> Results:
    if not all(
        _is_frozen(user)
        for value in site.op.inputs[1:3]
        for user in site.source.users[value]
        if user.name in BATCH_NORMS
    ):
        raise Unsupported("another call moves its statistics")
    if not any(site.used_results()[1:]):
        return DEPLOYED[site.op.name](site)
    x, running = site.real(0), [site.real(1), site.real(2)]
    if x.rank < 2:
        raise Unsupported("it has no channels")
    spread = site.formula("rsqrt", site.formula("add", running[1], site.scalar("epsilon")))
    # The backward pass reads these two, since Paddle does not save the statistics for it.
    vectors = spread, site.formula("multiply", running[0], spread), *map(site.optional, (3, 4))
    inverse, offset, scale, shift = (
        vector and along_channels(site, vector, x, site.setting("data_format"))
        for vector in vectors
    )
    assert inverse and offset
    normal = site.formula("subtract", site.formula("multiply", x, inverse), offset)
    gain = affine(site, inverse, scale, None)
    return affine(site, normal, scale, shift), *running, [normal], [gain], []


@rule("batch_norm", "batch_norm_")
def _batch_norm(site: TrainingSite) -> Results:
    if _is_frozen(site.op):
        return _frozen_batch_norm(site)
    x, running, position = site.real(0), [site.real(1), site.real(2)], site.op.position
    axis = _channel_axis(site, x)
    others = [each for each in range(x.rank) if each != axis]
    # Paddle passes a batch with one value for each channel through unchanged.
    if x.rank < 2 or max(x.shape[each] for each in others) <= 1:
        raise Unsupported("a channel may have only one value")
    if site.op.name != "batch_norm_" or site.setting("is_test"):
        raise Unsupported("it does not update its statistics in place")
    inputs = [transposed(x, [0, axis, *others[1:]], position), *running]
    settings = site.scalar("momentum"), site.scalar("epsilon")
    task = Task("float32", (x.shape[axis],), inputs, position, "statistics", settings)
    mean, inverse, scale, shift = (
        vector and along_channels(site, vector, x, site.setting("data_format"))
        for vector in (
            task,
            LaterResult("float32", task.shape, [task], position),
            *map(site.optional, (3, 4)),
        )
    )
    assert mean and inverse
    normal = site.formula("multiply", site.formula("subtract", x, mean), inverse)
    gain = affine(site, inverse, scale, None)
    return affine(site, normal, scale, shift), *running, [normal], [gain], []


@rule("batch_norm_grad")
def _batch_norm_grad(site: TrainingSite) -> Results:
    [normal], [gain], dout = site.members(5), site.members(6), site.real(8)
    axes = [each for each in range(dout.rank) if each != _channel_axis(site, dout)]
    sums, means = sums_and_means(site, dout, normal, axes)
    centred = dout if _is_frozen(site.op) else centred_gradient(site, dout, normal, means)
    return site.wanted(
        lambda: site.formula("multiply", centred, gain),
        lambda: site.without_axes(sums[1], axes),
        lambda: site.without_axes(sums[0], axes),
    )


@rule("cross_entropy_with_softmax")
def _cross_entropy(site: TrainingSite) -> Results:
    """As in eager mode, the kernel reads bfloat16 logits without autocast's copy."""
    logits, labels = before_widening(site.real(0)), site.tensor(1)
    is_plain = site.setting("use_softmax") and not site.setting("soft_label")
    if logits is None or logits.dtype != "bfloat16" or not is_plain:
        raise Unsupported("its own kernel is as fast")
    if site.setting("axis") not in (-1, logits.rank - 1) or logits.rank == 0:
        raise Unsupported("its classes are not along the last axis")
    position, shape = site.op.position, (*logits.shape[:-1], 1)
    loss = Task(
        "float32", shape, [logits, labels], position, "loss", (site.setting("ignore_index"),)
    )
    return [LaterResult(logits.dtype, logits.shape, [loss], position)], loss


@rule("cross_entropy_with_softmax_grad")
def _cross_entropy_grad(site: TrainingSite) -> Results:
    [errors] = site.members(1)
    return site.formula("multiply", errors, site.real(2))
