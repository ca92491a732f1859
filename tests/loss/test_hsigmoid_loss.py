import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.device import on_cpu, to_device
from tests.support.inputs import Input, indices, normal
from tests.support.op_case import OpCase

CLASSES = 6


def tree_loss(x, weight, bias, ways, depth):
    """Each way is a list of (node, turn)."""
    losses = [(depth - len(way)) * np.log(2) for way in ways]
    for row, way in enumerate(ways):
        for node, turn in way:
            logit = x[row] @ weight[node] + bias[node, 0]
            losses[row] -= special.log_expit(logit if turn else -logit)
    return np.reshape(losses, (-1, 1))


ROWS = normal(special=())
WEIGHT = normal(0.5, shape=lambda s: (CLASSES - 1, s[1]), special=())
BIAS = normal(shape=lambda s: (CLASSES - 1, 1), special=())
LABEL = indices(lambda s: CLASSES, negative=False, shape=lambda s: s[:1])


class TestHsigmoidLoss(OpCase):
    inputs = [ROWS, LABEL, WEIGHT, BIAS]
    shapes = [(9, 5), (1, 16), (300, 3)]

    def op(x, label, weight, bias):
        return F.hsigmoid_loss(x, label, CLASSES, weight, bias)

    def reference(x, label, weight, bias):
        codes = [f"{CLASSES + each:b}" for each in label]
        ways = [[(int(c[:i], 2) - 1, c[i] == "1") for i in range(1, len(c))] for c in codes]
        return tree_loss(x, weight, bias, ways, 3)

    def test_without_a_bias_it_agrees_with_the_cpu(self):
        for classes in (2, 8, 9):
            x, weight = self.rng.normal(size=(classes, 3)), self.rng.normal(size=(classes - 1, 3))
            arrays = (x, np.arange(classes), weight)
            with on_cpu():
                *first, last = map(to_device, arrays)
                expected = F.hsigmoid_loss(*first, classes, last).numpy()
            *first, last = map(to_device, arrays)
            self.assert_close(F.hsigmoid_loss(*first, classes, last), expected, 4)

    def test_its_second_output_is_the_softplus_of_each_logit(self):
        x, weight = to_device([[1.0], [-60.0]]), to_device([[2.0]])
        _, costs, _ = paddle._C_ops.hsigmoid_loss(
            x, to_device([0, 1]), weight, *[None] * 3, 2, False
        )
        self.assert_close(costs, np.logaddexp(0, [[2], [-120]]), scale=0)

    def test_the_label_after_the_last_class_raises_where_the_cpu_reads_past_the_weight(self):
        """Paddle's own example passes this label."""

        def loss(beyond):
            weight = to_device([[1.0]] * 4 + [[beyond]])[:4]
            return F.hsigmoid_loss(to_device([[1.0]]), to_device([5]), 5, weight).item()

        with on_cpu():
            self.assertNotEqual(loss(0.0), loss(9.0))
        with self.assertRaisesRegex(IndexError, r"index 5 is outside \[0, 5\)"):
            loss(0.0)


def table(low, high):
    return Input(lambda rng, s, _: rng.integers(low, high, s), lambda s: (s[0], 4), "int64", False)


class TestHsigmoidLossWithATreeOfItsOwn(OpCase):
    kernel = "hsigmoid_loss"
    inputs = [ROWS, WEIGHT, BIAS, table(-1, CLASSES - 1), table(0, 2)]
    shapes = [(9, 5)]

    def op(x, weight, bias, nodes, turns):
        return F.hsigmoid_loss(x, nodes[:, 0], CLASSES, weight, bias, nodes, turns)

    def reference(x, weight, bias, nodes, turns):
        on_way = np.minimum.accumulate(nodes >= 0, axis=1)
        ways = [np.stack([nodes, turns], -1)[row][on_way[row]] for row in range(len(x))]
        return tree_loss(x, weight, bias, ways, 4)
