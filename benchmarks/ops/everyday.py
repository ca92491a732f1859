"""Everyday tensor work at wide, narrow and odd shapes."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.ops.case import Case, Op, uniform

# Each is several times the size of the L2 cache, in bfloat16 too.
SHAPES = {"wide": (16384, 4096), "narrow": (2**21, 32), "odd": (65521, 1023)}
K = 8

# With the number of tensors that each reads and writes.
OPS: dict[str, tuple[int, Op]] = {
    "add": (3, lambda _, x, y, row: x + y),
    "bias add": (2, lambda _, x, y, row: x + row),
    "gelu": (2, lambda api, x, y, row: api.nn.functional.gelu(x)),
    "transposed copy": (2, lambda _, x, y, row: x.T.contiguous()),
    "concat": (4, lambda api, x, y, row: api.concat([x, y], 1)),
    "row sum": (1, lambda _, x, y, row: x.sum(1)),
    "column sum": (1, lambda _, x, y, row: x.sum(0)),
    "softmax": (2, lambda api, x, y, row: api.nn.functional.softmax(x, -1)),
    "cumsum": (2, lambda _, x, y, row: x.cumsum(1)),
    "topk": (1, lambda _, x, y, row: x.topk(K)[0]),
    "argsort": (0, lambda api, x, y, row: api.argsort(x, stable=True)),
}


def cases() -> Iterator[Case]:
    for dtype in ("float32", "bfloat16"):
        for kind, shape in SHAPES.items():
            operands = [uniform(size, dtype, -1, 2) for size in (shape, shape, shape[1:])]
            for name, (passes, op) in OPS.items():
                yield Case(f"{name} {kind} {dtype}", op, operands, passes * operands[0].nbytes)
