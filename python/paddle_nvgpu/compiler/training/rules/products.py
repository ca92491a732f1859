"""Matrix products, and their first three derivatives, all as products of views."""

from __future__ import annotations

import math
from dataclasses import dataclass

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Node
from paddle_nvgpu.compiler.training.nodes import Task, copy_of
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule


@dataclass
class Products:
    """Those that belong to one op `x @ y`. A factor that is None counts as zero."""

    site: TrainingSite
    turns_x: bool
    turns_y: bool

    @classmethod
    def of(cls, site: TrainingSite) -> Products:
        x, y, settings = site.real(0), site.real(1), site.op.attributes
        types = {site.source.types[value].dtype for value in site.op.inputs[:2]}
        if min(x.rank, y.rank) < 2 or len(types) > 1:
            raise Unsupported("a factor is a vector, or their dtypes differ")
        # Paddle's bmm refuses batches that differ, where a task would broadcast them.
        needs_one_batch = site.op.name.endswith(("_grad", "bmm"))
        if needs_one_batch and y.rank > 2 and site.named_shape(0)[:-2] != site.named_shape(1)[:-2]:
            raise Unsupported("it may broadcast its batch")
        turns_y = settings.get("transpose_y") or settings.get("transpose_weight")
        return cls(site, bool(settings.get("transpose_x")), bool(turns_y))

    def _stored(self, x: Node) -> Node:
        dtype = self.site.source.types[self.site.op.inputs[0]].dtype
        is_stored = x.dtype == dtype and not isinstance(x, Constant)
        return x if is_stored else copy_of(x, self.site.op.position, dtype)

    def _turned(self, x: Node, is_turned: bool = True) -> Node:
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        x = self._stored(x)
        return nodes.transposed(x, order, self.site.op.position) if is_turned else x

    def _rows(self, x: Node) -> Node:
        """All of a batch's rows in one matrix, if `y` is a single one."""
        if x.rank == 2 or self.site.real(1).rank > 2:
            return x
        count = -1 if min(x.shape[:-1]) < 0 else math.prod(x.shape[:-1])
        return self.site.view(x, "flatten", (0, -2), (count, x.shape[-1]))

    def _times(self, a: Node, b: Node) -> Task:
        shape = (*nodes.broadcast([a.shape[:-2], b.shape[:-2]]), a.shape[-2], b.shape[-1])
        return Task(a.dtype, shape, [a, b], self.site.op.position, "product")

    def forward(self, x: Node | None, y: Node | None) -> Task | None:
        if x is None or y is None:
            return None
        return self._times(self._turned(x, self.turns_x), self._turned(y, self.turns_y))

    def of_x(self, dout: Node | None, y: Node | None) -> Task | None:
        if dout is None or y is None:
            return None
        if self.turns_x:
            return self._times(self._turned(y, self.turns_y), self._turned(dout))
        return self._times(self._stored(dout), self._turned(y, not self.turns_y))

    def of_y(self, x: Node | None, dout: Node | None) -> Task | None:
        if x is None or dout is None:
            return None
        pair = [self._rows(self._turned(x, self.turns_x)), self._rows(self._stored(dout))]
        left, right = reversed(pair) if self.turns_y else pair
        return self._times(self._turned(left), right)


@rule("matmul", "bmm", "linear_v2")
def _forward(site: TrainingSite) -> Results:
    product = Products.of(site).forward(site.real(0), site.real(1))
    assert product
    return site.formula("add", product, site.real(2)) if site.op.name == "linear_v2" else product


@rule("matmul_grad", "bmm_grad")
def _gradient(site: TrainingSite) -> Results:
    products, (x, y, dout) = Products.of(site), map(site.term, range(3))
    return site.wanted(lambda: products.of_x(dout, y), lambda: products.of_y(x, dout))


@rule("linear_v2_grad")
def _linear_gradient(site: TrainingSite) -> Results:
    products, (x, y, _, dout) = Products.of(site), map(site.real, range(4))
    return site.wanted(
        lambda: products.of_x(dout, y),
        lambda: products.of_y(x, dout),
        lambda: site.summed_to(dout, 2, [3]),
    )


@rule("matmul_double_grad")
def _double_gradient(site: TrainingSite) -> Results:
    products, (x, y, dout, ddx, ddy) = Products.of(site), map(site.term, range(5))
    return site.wanted(
        lambda: products.of_x(dout, ddy),
        lambda: products.of_y(ddx, dout),
        lambda: site.total(products.forward(ddx, y), products.forward(x, ddy)),
    )


@rule("matmul_triple_grad")
def _triple_gradient(site: TrainingSite) -> Results:
    products = Products.of(site)
    x, y, dout, ddx, ddy, of_dx, of_dy, of_ddout = map(site.term, range(8))
    return site.wanted(
        lambda: products.of_x(of_ddout, ddy),
        lambda: products.of_y(ddx, of_ddout),
        lambda: site.total(products.forward(of_dx, ddy), products.forward(ddx, of_dy)),
        lambda: site.total(products.of_x(dout, of_dy), products.of_x(of_ddout, y)),
        lambda: site.total(products.of_y(of_dx, dout), products.of_y(x, of_ddout)),
    )
