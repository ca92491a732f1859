"""Mends to the nodes of Paddle's autograd."""

import itertools
import weakref

import numpy as np
import paddle
from paddle import linalg
from scipy import special

from tests.support.device import DeviceCase, to_device, to_host

OPS = (
    linalg.qr,
    lambda a: linalg.lu_unpack(*linalg.lu(a))[1:],
    paddle.compat.slogdet,
    lambda a: paddle.meshgrid(a[0], a[1]),
    lambda a: paddle.unstack(a, 1),
    lambda a: paddle.broadcast_tensors([a[0], a]),
)


class TestUnusedResults(DeviceCase):
    def test_an_unused_result_counts_as_one_with_a_gradient_of_zero(self):
        real, imag = self.rng.normal(size=(2, 3, 3))
        for op, values, used in itertools.product(OPS, (real, real + 1j * imag), (0, 1)):
            alone, with_zero = to_device(values, grad=True), to_device(values, grad=True)
            op(alone)[used].backward()
            results = op(with_zero)
            paddle.autograd.backward([results[used], 0 * results[1 - used]])
            self.assertTrue(np.isfinite(to_host(with_zero.grad)).all())
            self.assert_close(alone.grad, to_host(with_zero.grad))

    def test_a_second_backward_pass(self):
        for op in OPS:
            x = to_device(self.rng.normal(size=(3, 3)), grad=True)
            loss = op(x)[1].square().sum()
            loss.backward(retain_graph=True)
            once = to_host(x.grad)
            loss.backward()
            self.assert_close(x.grad, 2 * once)

    def test_results_with_no_elements(self):
        x = to_device(np.ones((2, 0)), grad=True)
        paddle.unstack(x)[0].sum().backward()
        self.assertEqual(x.grad.shape, [2, 0])


class TestRetainedSoftmax(DeviceCase):
    def test_a_second_pass_through_cross_entropy(self):
        logits, classes = self.rng.normal(size=(2, 3)), np.array([2, 0])
        soft = special.softmax(self.rng.normal(size=(2, 3)), 1)
        for label, target in ((classes, np.eye(3)[classes]), (soft, soft)):
            x = to_device(logits, grad=True)
            loss = paddle.nn.functional.cross_entropy(x, to_device(label), soft_label=label is soft)
            for retain in (True, True, False):
                loss.backward(retain_graph=retain)
            self.assert_close(x.grad, 3 * (special.softmax(logits, 1) - target) / 2)


class Square(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context, x, notes):
        context.save_for_backward(x)
        context.notes = notes
        return x * x

    @staticmethod
    def backward(context, gradient):
        if context.notes.fails:
            raise KeyError("no gradient today")
        return 2 * context.saved_tensor()[0] * gradient


class Notes:
    fails = False


class TestPythonLayers(DeviceCase):
    def setUp(self):
        super().setUp()
        self.x, notes = to_device([1.0, 2.0], grad=True), Notes()
        self.loss, self.notes = Square.apply(self.x, notes).sum(), weakref.ref(notes)

    def test_the_context_lives_until_a_pass_does_not_retain_the_graph(self):
        self.loss.backward(retain_graph=True)
        self.assert_close(paddle.grad(self.loss, self.x, retain_graph=True)[0], [2, 4])
        self.assertIsNotNone(self.notes())
        self.loss.backward()
        self.assert_close(self.x.grad, [4, 8])
        self.assertIsNone(self.notes())

    def test_a_retained_context_goes_with_its_graph(self):
        self.loss.backward(retain_graph=True)
        del self.loss
        self.assertIsNone(self.notes())

    def test_a_pass_too_many_raises(self):
        y = Square.apply(self.x, Notes())
        y.backward()
        for again in (y.backward, lambda: paddle.grad(y, self.x)):
            with self.assertRaisesRegex(RuntimeError, "retain_graph=True"):
                again()

    def test_a_pass_that_fails_may_be_repeated(self):
        self.notes().fails = True
        with self.assertRaisesRegex(Exception, "no gradient today"):
            self.loss.backward(retain_graph=True)
        self.notes().fails = False
        self.loss.backward()
        self.assert_close(self.x.grad, [2, 4])
