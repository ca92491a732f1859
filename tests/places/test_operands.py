"""Ops with several tensors give the CPU's values and gradients, wherever each of those lies."""

import itertools

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.places.sides import SIDES, MixedCase, on, side_of


def integers(*values):
    return np.array(values, "int64")


def ops(normal):
    """Each op with its operands. Those of float32 get gradients."""
    x, y, row, image = normal(3, 3), normal(3, 3), normal(3), normal(1, 2, 4, 4)
    rows, mask, two = integers(2, 0, 1), x > 0, np.array(2)
    return {
        "matmul": (paddle.matmul, x, y),
        "linear": (F.linear, x, y, row),
        "einsum": (lambda a, b: paddle.einsum("ij,jk", a, b), x, y),
        "multi_dot": (lambda *each: paddle.linalg.multi_dot(each), x, y),
        "solve": (paddle.linalg.solve, x + 4 * np.eye(3, dtype="float32"), y),
        "concat": (lambda a, b, axis: paddle.concat([a, b], axis - 1), x, y, two),
        "stack": (lambda *each: paddle.stack(each), x, y),
        "add_n": (lambda *each: paddle.add_n(each), x, y),
        "meshgrid": (lambda *each: paddle.add(*paddle.meshgrid(*each)), row, row),
        "broadcast": (lambda *each: paddle.multiply(*paddle.broadcast_tensors(each)), x, row),
        "multiplex": (
            lambda a, b, i: paddle.multiplex([a, b], i),
            x,
            y,
            (rows[:, None] % 2).astype("int32"),
        ),
        "where": (paddle.where, mask, x, y),
        "mask": (lambda a, m: a[m], x, mask),
        "two indices": (lambda a, i, j: a[i, j], x, rows, rows),
        "later index": (lambda a, i: a[:, i], x, rows),
        "scalar index": (lambda a, i: a[i], x, two),
        "slice": (lambda a, i: a[:i], x, two),
        "gather": (paddle.gather, x, rows),
        "index_select": (paddle.index_select, x, rows),
        "index_sample": (paddle.index_sample, x, rows[:, None]),
        "index_add": (lambda a, i, b: paddle.index_add(a, i, 0, b), x, rows, y),
        "index_put": (lambda a, i, j, v: paddle.index_put(a, (i, j), v), x, rows, rows, row),
        "along an axis": (lambda a, i: paddle.take_along_axis(a, i, 1), x, rows[:, None]),
        "masked_fill": (
            lambda a, m, v: a.masked_fill(m, v.detach()),
            x,
            mask,
            np.array(2, "float32"),
        ),
        "embedding": (F.embedding, rows, x),
        "one_hot": (lambda i, n: F.one_hot(i, n + 1), rows, two),
        "cross_entropy": (F.cross_entropy, x, rows),
        "conv": (F.conv2d, image, normal(3, 2, 3, 3), row),
        "layer_norm": (lambda a, w, b: F.layer_norm(a, 3, w, b), x, row, row),
        "size": (lambda a, size: F.interpolate(a, size), image, np.array([2, 8], "int32")),
        "sizes": (lambda a, n: F.interpolate(a, [n, n]), image, np.array([2], "int32")),
        "pad": (lambda a, n: F.pad(a, n), image, np.array([1, 0, 0, 1], "int32")),
        "clip": (lambda a, low: paddle.clip(a, low.detach()), x, np.array(0, "float32")),
        "scale": (lambda a, by: paddle.scale(a, by.detach()), x, np.array(2, "float32")),
        "promotion": (lambda a, b: a * b.astype("float64"), x, y),
        "reshape": (paddle.reshape, x, integers(9, 1)),
        "expand_as": (lambda a, b: paddle.expand_as(a, b.detach()), row, x),
        "tile": (paddle.tile, row, integers(2, 1)),
        "repeat": (lambda a, n: paddle.repeat_interleave(a, n), row, rows),
        "topk": (lambda a, k: paddle.topk(a, k)[0], x, two),
        "full": (lambda shape, n: paddle.full(shape, n), integers(2, 1), two),
        "arange": (lambda a, b: paddle.arange(a, b + 3), two, two),
        "linspace": (lambda a, n: paddle.linspace(a, 5, n.astype("int32")), two, two),
        "searchsorted": (lambda a, b: paddle.searchsorted(a.sort(), b), row, x),
    }


class TestOperands(MixedCase):
    def evaluate(self, op, operands, sides, current):
        paddle.set_device(current)
        tensors = [
            on(side, each, grad=each.dtype == "float32", dtype=each.dtype)
            for side, each in zip(sides, operands, strict=True)
        ]
        result = op(*tensors)
        if not result.stop_gradient:
            result.square().sum().backward()
        return result, tensors

    def test_every_placement(self):
        for name, (op, *operands) in ops(self.normal).items():
            want, models = self.evaluate(op, operands, ["cpu"] * len(operands), "cpu")
            for current, *sides in itertools.product(SIDES, repeat=len(operands) + 1):
                with self.subTest(name, current=current, sides=sides):
                    result, tensors = self.evaluate(op, operands, sides, current)
                    self.assert_holds(result, want.numpy())
                    self.assertEqual(list(map(side_of, tensors)), sides)
                    for tensor, model, side in zip(tensors, models, sides, strict=True):
                        if model.grad is not None:
                            self.assert_holds(tensor.grad, model.grad.numpy(), side)
