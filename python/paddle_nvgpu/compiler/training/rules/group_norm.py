"""Group norm and instance norm. What they save is bound as a list, as in norms.py."""

from __future__ import annotations

import math

from paddle_nvgpu.compiler.lowering.elementwise import along_channels
from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Formula, Node, transposed
from paddle_nvgpu.compiler.training.nodes import LaterResult, Task, before_widening
from paddle_nvgpu.compiler.training.rules.norms import affine, centred_gradient, sums_and_means
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule


class Groups:
    """Numbers for each sample are [batch, group, channel of the group], or broadcast to x."""

    def __init__(self, site: TrainingSite) -> None:
        self.site, x = site, site.real(0)
        self.data_format = site.op.attributes.get("data_format", "NCHW")
        if x.rank < 3 or isinstance(x, Constant):
            raise Unsupported("it has no positions, or works on a constant")
        self.axis = x.rank - 1 if self.data_format.endswith("C") else 1
        self.positions = [axis for axis in range(1, x.rank) if axis != self.axis]
        channels = x.shape[self.axis]
        self.count = site.op.attributes.get("groups", channels)
        if min(channels, self.count) <= 0 or channels % self.count:
            raise Unsupported("its groups may not fit its channels")
        self.shape = (x.shape[0], self.count, channels // self.count)
        self.like_x = tuple(1 if at in self.positions else n for at, n in enumerate(x.shape))

    def grouped(self, x: Node) -> Node:
        return self.site.view(x, "reshape", (-1, *self.shape[1:]), self.shape)

    def grouped_vector(self, x: Node) -> Node:
        return self.site.view(x, "reshape", self.shape[1:], self.shape[1:])

    def spread(self, x: Node) -> Node:
        """From one number for each group."""
        wanted = (-1, *self.like_x[1:])
        return self.site.view(self.site.spread(x, self.shape), "reshape", wanted, self.like_x)

    def per_channel(self, number: int) -> Node | None:
        vector = self.site.optional(number)
        return vector and along_channels(self.site, vector, self.site.real(0), self.data_format)


def _without_bias(x: Node, groups: Groups) -> tuple[Node, Node | None]:
    """A convolution's bias only moves each channel's mean, so their sum need not be stored."""
    if isinstance(x, Formula) and x.name == "add" and x.dtype == "float32":
        rest, bias = x.inputs
        is_bias = (1,) * (x.rank - bias.rank) + bias.shape == (1, *groups.like_x[1:])
        if is_bias and rest.shape == x.shape and not isinstance(rest, Constant):
            return before_widening(rest) or rest, bias
    return before_widening(x) or x, None


def _mean_and_inverse_deviation(site: TrainingSite, groups: Groups) -> tuple[Node, Node]:
    (x, bias), position = _without_bias(site.real(0), groups), site.op.position
    planes = transposed(x, [0, groups.axis, *groups.positions], position)
    task = Task("float32", planes.shape[:2], [planes], position, "moments")
    means, variances = map(
        groups.grouped, (task, LaterResult("float32", task.shape, [task], position))
    )
    if bias:
        means = site.formula("add", means, groups.grouped_vector(bias))
    mean = site.reduced("mean", means, [-1])
    apart = site.formula("subtract", means, mean)
    variance = site.reduced("mean", site.formula("multiply_add", apart, apart, variances), [-1])
    inverse = site.formula("rsqrt", site.formula("add", variance, site.scalar("epsilon")))
    return groups.spread(mean), groups.spread(inverse)


@rule("group_norm", "instance_norm")
def _forward(site: TrainingSite) -> Results:
    groups, x = Groups(site), site.real(0)
    mean, inverse = _mean_and_inverse_deviation(site, groups)
    normal = site.formula("multiply", site.formula("subtract", x, mean), inverse)
    return affine(site, normal, groups.per_channel(1), groups.per_channel(2)), [normal], [inverse]


@rule("group_norm_grad", "instance_norm_grad")
def _gradient(site: TrainingSite) -> Results:
    groups, last = Groups(site), len(site.inputs) - 1
    [normal], [inverse], dout = site.members(last - 2), site.members(last - 1), site.real(last)
    sums, means = sums_and_means(site, dout, normal, groups.positions, groups.grouped)
    scale = site.optional(1)
    scale = scale and groups.grouped_vector(scale)
    means = [groups.spread(site.reduced("mean", affine(site, x, scale, None), [-1])) for x in means]
    centred = centred_gradient(site, affine(site, dout, groups.per_channel(1), None), normal, means)

    def over_batch(x: Node) -> Node:
        return site.view(site.reduced("sum", x, [0]), "reshape", [-1], [math.prod(x.shape[1:])])

    return site.wanted(
        lambda: site.formula("multiply", centred, inverse),
        lambda: over_batch(sums[1]),
        lambda: over_batch(sums[0]),
    )
