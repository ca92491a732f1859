import itertools

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import (
    DeviceCase,
    counting_calls,
    dtype_of,
    to_device,
    to_host,
    uncompiled,
)


class TestLinear(DeviceCase):
    def setUp(self):
        super().setUp()
        self.arrays = [self.rng.normal(size=shape) for shape in [(2, 3, 8), (8, 5), (5,)]]
        self.tensors = [to_device(each, "float32", grad=True) for each in self.arrays]
        self.exact = self.arrays[0] @ self.arrays[1] + self.arrays[2]

    @uncompiled
    def test_one_kernel_each_way(self):
        def linear(x, weight, bias):
            return F.linear(x, weight, bias)

        graphs = [paddle.jit.to_static(linear, full_graph=f) for f in (0, 1)]
        for function in (linear, *graphs):
            for tensor in self.tensors:
                tensor.clear_gradient(False)
            with counting_calls() as calls:
                with paddle.amp.auto_cast():
                    out = function(*self.tensors)
                out.backward()
            self.assertEqual((calls["linear_v2"], calls["linear_v2_grad"], calls["add"]), (1, 1, 0))
            self.assert_close(out, self.exact, slack=2)
            self.assert_close(self.tensors[2].grad, np.full(5, 6))

    def test_auto_cast(self):
        with paddle.amp.auto_cast(dtype="float16"):
            out = F.linear(*self.tensors)
        out.backward()
        self.assertEqual((dtype_of(out), dtype_of(self.tensors[2].grad)), ("float16", "float32"))
        self.assert_close(out, self.exact, slack=2)

    def test_second_derivatives(self):
        x, weight, bias = self.tensors
        (slope,) = paddle.grad(F.linear(x, weight, bias), x, create_graph=True)
        (slope * slope).sum().backward()
        self.assert_close(weight.grad, np.repeat(12 * self.arrays[1].sum(1, keepdims=True), 5, 1))

    def test_second_derivatives_through_the_parameters(self):
        for values in (self.arrays[0], self.arrays[0][0, 0]):
            x, weight, bias = (to_device(a, grad=True) for a in (values, *self.arrays[1:]))
            loss = F.linear(x, weight, bias).square().sum() / 2
            slopes = paddle.grad(loss, [weight, bias], create_graph=True)
            sum(slope.sum() for slope in slopes).backward()
            rows = values.reshape(-1, 8)
            factors = rows.sum(1) + 1
            self.assert_close(weight.grad, np.outer(factors @ rows, np.ones(5)))
            self.assert_close(bias.grad, np.full(5, factors.sum()))

    def check_penalty(self, values, wrap=lambda function: function, mixed=True, frozen=()):
        """The gradient of the squared gradients of half the squared result."""

        def penalty(x, weight, bias):
            tensors = [x, weight, bias]
            with paddle.amp.auto_cast(mixed):
                loss = F.linear(*tensors).astype("float32").square().sum() / 2
                slopes = paddle.grad(
                    loss, [t for t in tensors if not t.stop_gradient], create_graph=True
                )
            return sum(slope.square().sum() for slope in slopes) / 2

        arrays = [values / 4, self.arrays[1] / 4, self.arrays[2] / 4]
        tensors = [to_device(a, "float32", grad=i not in frozen) for i, a in enumerate(arrays)]
        with counting_calls() as calls:
            wrap(penalty)(*tensors).backward()
        self.assertEqual(calls["linear_v2"], 1)
        x, weight, bias = arrays[0].reshape(-1, 8), *arrays[1:]
        y = x @ weight + bias
        dx, dweight, dbias = (
            s * (i not in frozen) for i, s in enumerate((y @ weight.T, x.T @ y, y.sum(0)))
        )
        dy = dx @ weight + x @ dweight + dbias
        exact = (
            (y @ dweight.T + dy @ weight.T).reshape(values.shape),
            dx.T @ y + x.T @ dy,
            dy.sum(0),
        )
        for tensor, want in zip(tensors, exact, strict=True):
            if not tensor.stop_gradient:
                self.assert_close(tensor.grad, want, slack=4, dtype="float16" if mixed else None)

    def test_second_derivatives_of_the_fused_op(self):
        for values, mixed in itertools.product(
            (self.arrays[0], self.arrays[0][0, 0]), (True, False)
        ):
            for frozen in ((), (0,), (1, 2), (0, 1)):
                self.check_penalty(values, mixed=mixed, frozen=frozen)

    @uncompiled
    def test_second_derivatives_of_the_fused_op_in_a_graph(self):
        def graph(function):
            return paddle.jit.to_static(function, full_graph=True)

        for frozen in ((), (0,), (1, 2), (0, 1)):
            self.check_penalty(self.arrays[0], graph, frozen=frozen)
        self.check_penalty(self.arrays[0][0, 0], graph)

    def test_a_third_derivative(self):
        x, weight, bias = self.tensors
        y = F.linear(x, weight, bias)
        slope = y * y * y
        for creates_graph in (True, True, False):
            (slope,) = paddle.grad(slope.sum(), bias, create_graph=creates_graph)
        self.assert_close(slope, np.full(5, 36))

    def test_a_computed_bias_keeps_its_second_derivative(self):
        x, weight, source = self.tensors
        with paddle.amp.auto_cast():
            out = F.linear(x, weight, 2 * source)
        (slope,) = paddle.grad(out.astype("float32").square().sum() / 2, source, create_graph=True)
        slope.sum().backward()
        self.assert_close(source.grad, np.full(5, 24))

    def test_the_flag_may_be_set_at_any_time(self):
        paddle.set_flags({"FLAGS_use_legacy_linear": True})
        self.addCleanup(paddle.set_flags, {"FLAGS_use_legacy_linear": False})
        with counting_calls() as calls:
            self.assert_close(F.linear(*self.tensors), self.exact)
        self.assertNotIn("linear_v2", calls)

    def test_second_derivatives_in_a_graph(self):
        def penalty(x, weight, bias):
            (slope,) = paddle.grad(F.linear(x, weight, bias), x, create_graph=True)
            return (slope * slope).sum()

        paddle.jit.to_static(penalty, full_graph=True)(*self.tensors).backward()
        want = np.repeat(12 * self.arrays[1].sum(1, keepdims=True), 5, 1)
        self.assert_close(self.tensors[1].grad, want)

    def test_one_kernel_without_gradients(self):
        with paddle.no_grad(), counting_calls() as calls:
            self.assert_close(F.linear(*self.tensors), self.exact)
        self.assertEqual((calls["linear_v2"], calls["add"]), (1, 0))

    def test_inputs_of_every_rank(self):
        x, weight, bias = self.tensors
        self.assert_close(F.linear(x[0, 0], weight, bias), self.exact[0, 0])
        self.assert_close(F.linear(x[:0], weight, bias), self.exact[:0])

    def test_what_the_kernel_does_not_take(self):
        x, weight, bias = self.tensors
        self.assert_close(F.linear(x, weight, bias.expand([3, 5])), self.exact)
        self.assert_close(F.linear(x, weight.expand([2, 8, 5]), bias), self.exact)
        self.assert_close(F.linear(x * 1j, weight, bias).imag(), self.exact - self.arrays[2])

    def test_cpu_tensors(self):
        out = F.linear(*(each.cpu() for each in self.tensors))
        self.assertTrue(out.place.is_cpu_place())
        np.testing.assert_allclose(to_host(out), self.exact, atol=1e-5)
