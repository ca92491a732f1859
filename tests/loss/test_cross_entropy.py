import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops
from scipy.special import log_softmax

from tests.support import layouts
from tests.support.device import to_device, to_host
from tests.support.dtypes import rounded
from tests.support.graphs import as_graph
from tests.support.inputs import Input, indices, normal, uniform
from tests.support.op_case import OpCase

IGNORED = 2


def labels(shape):
    return indices(lambda case: case[1], negative=False, shape=shape)


def per_row(shape):
    return (shape[0], 1, *shape[2:])


def picked(x, label):
    return np.take_along_axis(x, label, 1)


class ClassesOnAxis1(OpCase):
    kernel = "cross_entropy_with_softmax"
    shapes = [(5, 7), (1, 1), (0, 3), (3, 5, 7), (2, 4, 3, 5), (4, 16), (3, 517), (261, 9)]


def cross_entropy(x, label, soft=False, use_softmax=True, ignore_index=-100):
    return _C_ops.cross_entropy_with_softmax(x, label, soft, use_softmax, True, ignore_index, 1)[1]


class TestHardLabels(ClassesOnAxis1):
    op = cross_entropy
    inputs = [normal(2, special=(-np.inf, np.nan, 0.0)), labels(per_row)]
    options = [{}, {"ignore_index": IGNORED}]

    def reference(x, label, ignore_index=-100):
        shifted = x - x.max(1, keepdims=True)
        loss = np.log(np.exp(shifted).sum(1, keepdims=True)) - picked(shifted, label)
        return np.where(label == ignore_index, 0, loss)

    def test_rows_as_long_as_a_vocabulary(self):
        lengths = (16385, 32776, 50257, 90001)
        for length, dtype in itertools.product(lengths, ("float32", "bfloat16")):
            x = rounded(3 * self.rng.normal(size=(3, length)), dtype)
            label = np.array([[0], [length - 1], [length // 2]])
            logits = to_device(x, dtype, grad=True)
            loss, softmax = F.softmax_with_cross_entropy(
                logits, to_device(label), return_softmax=True
            )
            log_p = log_softmax(x, 1)
            self.assert_close(softmax, np.exp(log_p))
            self.assert_close(loss, -picked(log_p, label))
            loss.sum().backward()
            self.assert_close(logits.grad, np.exp(log_p) - (np.arange(length) == label))

    def test_long_rows_at_an_odd_address(self):
        self.check(self.draw((2, 17000), "float32"), {}, layouts.offset)

    def test_far_below_the_peak(self):
        """Paddle's CPU kernel stops at 64."""
        self.assert_close(self.op(to_device([[0, -200]], "float32"), to_device([[1]])), [[200]])

    def test_confident_rows_keep_their_gradient(self):
        logits = to_device([[12, 0, 0]], "bfloat16", grad=True)
        self.op(logits, to_device([[0]])).backward()
        self.assert_close(logits.grad, np.exp(-12) * np.array([[-2, 1, 1]]))

    def test_bfloat16_has_the_float32_loss_that_paddle_infers(self):
        label, weight = to_device([0, 1]), to_device([1, 3], "float32")
        for options in ({}, {"weight": weight}, {"ignore_index": 5}):

            def loss_of(x, options=options):
                return F.cross_entropy(x, label, **options)

            for run in (loss_of, as_graph(loss_of)):
                logits = to_device(np.zeros((2, 2)), "bfloat16", grad=True)
                loss = run(logits)
                loss.backward()
                self.assertEqual((loss.dtype, logits.grad.dtype), (paddle.float32, paddle.bfloat16))
                self.assert_close(loss, np.log(2))

    def test_softmax_is_a_result_too(self):
        x = to_device(self.rng.normal(size=(3, 4, 5)), "float32")
        label = paddle.zeros([3, 4, 1], "int32")
        _, softmax = F.softmax_with_cross_entropy(x, label, return_softmax=True)
        self.assert_close(softmax, np.exp(log_softmax(to_host(x), -1)))

    def test_labels_of_the_wrong_kind(self):
        with self.assertRaisesRegex(ValueError, "must be integers"):
            self.op(to_device([[0.0, 1.0]]), to_device([[1.0]]))


def distributions(rng, shape, _):
    """Sixteenths, so that rows sum to 1 in every dtype."""
    counts = rng.multinomial(16, np.ones(shape[1]) / shape[1], (shape[0], *shape[2:]))
    return np.moveaxis(counts, -1, 1) / 16


class TestSoftLabels(ClassesOnAxis1):
    inputs = [normal(2, special=(-np.inf,)), Input(distributions, grad=False, special=())]
    options = [{"soft": True}]
    op = cross_entropy

    def reference(x, y, soft):
        return -np.where(y == 0, 0, y * log_softmax(x, 1)).sum(1, keepdims=True)

    def test_gradient_of_labels_that_do_not_sum_to_one(self):
        x, y = self.rng.normal(size=(3, 5, 2)), self.rng.random((3, 5, 2))
        self.check_gradients([(x, "float64"), (y, "float64")], {"soft": True})


class TestHardLabelsOfProbabilities(ClassesOnAxis1):
    inputs = [uniform(0.1, 1, special=()), labels(per_row)]
    options = [{"use_softmax": False, "ignore_index": IGNORED}]
    op = cross_entropy

    def reference(p, label, use_softmax, ignore_index):
        return np.where(label == ignore_index, 0, -np.log(picked(p, label)))


class TestSoftLabelsOfProbabilities(ClassesOnAxis1):
    inputs = [uniform(0.1, 1, special=()), Input(distributions, grad=False, special=())]
    options = [{"use_softmax": False, "soft": True}]
    op = cross_entropy

    def reference(p, y, use_softmax, soft):
        return -(y * np.log(p)).sum(1, keepdims=True)
