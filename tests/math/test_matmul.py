import itertools

import numpy as np
import paddle
from paddle_nvgpu._registry import registered_dtypes

from tests.support import layouts
from tests.support.device import DeviceCase, to_device
from tests.support.graphs import running
from tests.support.inputs import normal
from tests.support.op_case import OpCase

# A case's shape is (batch..., m, k, n).
PRODUCTS = [(3, 5, 7), (16, 32, 24), (1, 1, 1), (1, 9, 1), (70, 1, 3), (33, 300, 17)]
PRODUCTS += [(0, 3, 2), (2, 0, 3), (2, 3, 0)]
BATCHED = [(batch, *shape) for batch in (3, 1) for shape in PRODUCTS[:4]] + [(0, 2, 3, 2)]


def left(shape):
    return shape[:-1]


def right(shape):
    return (*shape[:-3], *shape[-2:])


def swapped(x, swap):
    return np.swapaxes(x, -1, -2) if swap and x.ndim > 1 else x


class Product(OpCase):
    # Libraries differ in where inf * 0 and inf - inf arise among complex parts, but not in NaNs.
    inputs = [normal(shape=left, special=(np.nan, 0)), normal(shape=right, special=(0,))]
    reference = np.matmul


class TestMatmul(Product):
    op = paddle.matmul
    shapes = PRODUCTS + BATCHED
    dtypes = sorted(registered_dtypes("matmul") - {"int8"})

    def test_int8_gives_int32(self):
        x, y = self.rng.integers(-128, 128, (2, 5, 70)), self.rng.integers(-128, 128, (3, 70))
        got = paddle.matmul(to_device(x, "int8"), to_device(y, "int8"), transpose_y=True)
        self.assertEqual(got.dtype, paddle.int32)
        self.assert_close(got, x @ y.T)

    def reference(x, y, transpose_x=False, transpose_y=False):
        return swapped(x, transpose_x) @ swapped(y, transpose_y)

    def test_every_broadcast_and_transpose(self):
        batches = [None, (), (1,), (3,), (2, 1), (2, 3)]  # None stands for a vector
        for a, b, *flags in itertools.product(batches, batches, (False, True), (False, True)):
            x = self.rng.normal(size=(4,) if a is None else (*a, 2, 4))
            y = self.rng.normal(size=(4,) if b is None else (*b, 4, 3))
            arrays = [(swapped(v, flag), "float64") for v, flag in zip((x, y), flags, strict=True)]
            options = dict(zip(("transpose_x", "transpose_y"), flags, strict=True))
            self.check(arrays, options)
            self.check_gradients(arrays, options)

    def test_batched_views(self):
        for layout, dtype in itertools.product(layouts.VIEWS, ("float32", "bfloat16", "complex64")):
            self.check(self.draw((2, 3, 8, 16, 8), dtype), {}, layout)

    def test_more_batches_than_a_grid_has(self):
        self.check(self.draw((66000, 2, 2, 2), "float32"), {})

    def test_half_precision_accumulation(self):
        for dtype in ("float16", "bfloat16"):
            x, y = to_device(np.ones((2, 16384)), dtype), to_device(np.ones((16384, 8)), dtype)
            self.assert_close(x @ y, np.full((2, 8), 16384), slack=0)

    def test_second_derivatives(self):
        x, y, dout, ddx, ddy = (
            self.rng.normal(size=shape)
            for shape in [(2, 3, 4), (5, 4), (2, 3, 5), (2, 3, 4), (5, 4)]
        )
        for a, b in [(1, 1), (1, 0), (0, 1)]:
            inputs = [to_device(each, grad=True) for each in (x, y, dout)]
            out = paddle.matmul(*inputs[:2], transpose_y=True)
            first = paddle.grad(out, inputs[:2], inputs[2], create_graph=True)
            used = [i for i in range(2) if (a, b)[i]]
            paddle.autograd.backward(
                [first[i] for i in used], [to_device((ddx, ddy)[i]) for i in used]
            )
            self.assert_close(inputs[2].grad, a * ddx @ y.T + b * x @ ddy.T)
            if b:
                self.assert_close(inputs[0].grad, dout @ ddy)
            if a:
                self.assert_close(inputs[1].grad, np.einsum("bmn,bmk->nk", dout, ddx))

    def test_gradients_of_a_real_and_a_complex_factor(self):
        real, complex_ = (self.draw((2, 3, 4, 2), dtype) for dtype in ("float64", "complex128"))
        self.check_gradients([real[0], complex_[1]], {})
        self.check_gradients([complex_[0], real[1]], {})

    def test_inner_sizes_that_differ(self):
        with self.assertRaises(ValueError):
            to_device(np.ones((2, 3))) @ to_device(np.ones((4, 2)))


class TestBmm(Product):
    op = paddle.bmm
    shapes = BATCHED


class TestMv(Product):
    op = paddle.mv
    inputs = [normal(), normal(shape=lambda shape: shape[1:])]
    shapes = [(5, 7), (1, 1), (300, 33), (0, 3)]


class TestLinearV2(Product):
    inputs = [normal(shape=left), normal(shape=lambda s: s[-2:]), normal(shape=lambda s: s[-1:])]
    shapes = PRODUCTS + BATCHED
    options = [{"transposed": False}, {"transposed": True}]

    def op(x, weight, bias, transposed):
        return paddle._C_ops.linear_v2(x, weight.T if transposed else weight, bias, transposed)

    def reference(x, weight, bias, transposed):
        return x @ weight + bias


def product_of(shape):
    return (*shape[:-2], shape[-1])


class TestAddmm(Product):
    op = paddle.addmm
    in_place = paddle.addmm_
    inputs = [normal(shape=product_of, special=(0,)), *Product.inputs]
    shapes = PRODUCTS[:6]
    options = [{}, {"beta": 0.5, "alpha": -2.0}, {"beta": 0.0, "alpha": 0.25}]

    def reference(terms, x, y, beta=1.0, alpha=1.0):
        return beta * terms + alpha * (x @ y)

    def test_terms_that_broadcast(self):
        _, *factors = self.draw((3, 5, 7), "float64")
        for shape, options in self.each([(7,), (1, 7), (3, 1), (1,)]):
            arrays = [(self.rng.normal(size=shape), "float64"), *factors]
            self.check(arrays, options)
            self.check_gradients(arrays, options)

    def test_terms_are_ignored_if_beta_is_zero(self):
        ones = to_device(np.ones((2, 2)))
        self.assert_close(paddle.addmm(ones * np.nan, ones, ones, beta=0), np.full((2, 2), 2))

    def test_the_product_is_scaled_before_it_is_rounded(self):
        big = to_device(np.full((8, 8), 256), "float16")
        self.assert_close(paddle.addmm(big, big, big, alpha=2**-10), np.full((8, 8), 768))


class TestBaddbmm(Product):
    op = paddle.baddbmm
    inputs, options, reference = TestAddmm.inputs, TestAddmm.options, TestAddmm.reference
    shapes = BATCHED[:-1]


class TestOpsOfSavedPrograms(DeviceCase):
    """Old programs and inference passes make these, and eager mode cannot call them."""

    def run_graph(self, build, arrays, kernels):
        program = paddle.static.Program()
        paddle.enable_static()
        self.addCleanup(paddle.disable_static)
        with paddle.static.program_guard(program):
            inputs = [paddle.static.data(f"x{i}", a.shape, "float64") for i, a in enumerate(arrays)]
            for each in inputs:
                each.stop_gradient = False
            outputs = build(*inputs)
        with running(*kernels):
            feed = {f"x{i}": array for i, array in enumerate(arrays)}
            return paddle.static.Executor().run(program, feed, outputs)

    def check(self, name, op, y_shape, factor):
        """The op must be a multiple of the product of a 3 x 8 and an 8 x 5 matrix."""
        x, y, dout = (self.rng.normal(size=shape) for shape in [(3, 8), (8, 5), (3, 5)])

        def build(x, y, dout):
            out = op(x, y)
            return [out, *paddle.static.gradients(out, [x, y], dout)]

        got = self.run_graph(build, [x, y.reshape(y_shape), dout], [name, f"{name}_grad"])
        for ours, want in zip(got, [x @ y, dout @ y.T, (x.T @ dout).reshape(y_shape)], strict=True):
            np.testing.assert_allclose(ours, factor * want, atol=1e-12)

    def test_legacy_matmul(self):
        def op(x, y):
            out = x.block.create_var(dtype="float64")
            slots = {"inputs": {"X": x, "Y": y}, "outputs": {"Out": out}, "attrs": {"alpha": 0.5}}
            x.block.append_op(type="matmul", **slots)
            return out

        paddle.enable_static()
        with paddle.pir_utils.OldIrGuard():
            self.check("legacy_matmul", op, (8, 5), 0.5)

    def test_matmul_with_flatten(self):
        def op(x, y):
            return paddle._C_ops.matmul_with_flatten(x, y, 1, 2)

        self.check("matmul_with_flatten", op, (2, 4, 5), 1)

    def test_second_derivatives(self):
        """Eager mode composes these from products."""
        arrays = [self.rng.normal(size=s) for s in [(3, 4), (5, 4), (3, 5), (3, 4), (5, 4)]]
        x, y, dout, ddx, ddy = arrays

        def build(x, y, dout, ddx, ddy):
            first = paddle.static.gradients(paddle.matmul(x, y, transpose_y=True), [x, y], dout)
            return paddle.static.gradients(first, [x, y, dout], [ddx, ddy])

        got = self.run_graph(build, arrays, ["matmul_double_grad"])
        for ours, want in zip(got, [dout @ ddy, dout.T @ ddx, ddx @ y.T + x @ ddy.T], strict=True):
            np.testing.assert_allclose(ours, want, atol=1e-12)

    def test_third_derivatives(self):
        shapes = [(2, 3, 4), (5, 4), (2, 3, 5), (2, 3, 4), (5, 4), (2, 3, 4), (5, 4), (2, 3, 5)]
        arrays = [self.rng.normal(size=shape) for shape in shapes]
        x, y, dout, ddx, ddy, d_dx, d_dy, d_ddout = arrays

        def build(x, y, dout, ddx, ddy, *incoming):
            first = paddle.static.gradients(paddle.matmul(x, y, transpose_y=True), [x, y], dout)
            second = paddle.static.gradients(first, [x, y, dout], [ddx, ddy])
            return paddle.static.gradients(second, [x, y, dout, ddx, ddy], incoming)

        expected = [
            d_ddout @ ddy,
            (d_ddout.mT @ ddx).sum(0),
            d_dx @ ddy.T + ddx @ d_dy.T,
            dout @ d_dy + d_ddout @ y,
            (dout.mT @ d_dx + d_ddout.mT @ x).sum(0),
        ]
        got = self.run_graph(build, arrays, ["matmul_triple_grad"])
        for ours, want in zip(got, expected, strict=True):
            np.testing.assert_allclose(ours, want, atol=1e-12)

    def test_fc(self):
        x, weight, bias = (self.rng.normal(size=shape) for shape in [(2, 3, 4), (4, 5), (5,)])

        def build(x, weight, bias):
            return [
                paddle._C_ops.fc(x, weight, bias, 2, "relu", False),
                paddle._C_ops.fc(x, weight, None, 2, "", False),
            ]

        got = self.run_graph(build, [x, weight, bias], ["fc"])
        np.testing.assert_allclose(got[0], np.maximum(x @ weight + bias, 0), atol=1e-12)
        np.testing.assert_allclose(got[1], x @ weight, atol=1e-12)
