import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.inputs import Input, normal, positive, uniform
from tests.support.op_case import OpCase

LABELS = uniform(0, 1, grad=False, special=(0, 1))


class TestBceLoss(OpCase):
    inputs = [uniform(0.05, 0.95, special=(0, 1)), LABELS]

    def op(x, label):
        return F.binary_cross_entropy(x, label, reduction="none")

    def reference(x, y):
        return -y * np.maximum(np.log(x), -100) - (1 - y) * np.maximum(np.log1p(-x), -100)

    def test_the_gradient_of_a_certain_prediction_is_finite(self):
        x = to_device([0.0, 1.0, 0.0, 1.0], grad=True)
        self.op(x, to_device([0.0, 1.0, 1.0, 0.0])).backward()
        self.assert_close(x.grad, [0, 0, -1e12, 1e12], scale=0)


class TestLogLoss(OpCase):
    op = F.log_loss
    inputs = [uniform(0.05, 0.95, special=(0, 1, np.nan)), LABELS]
    shapes = [(37, 1), (1, 1), (0, 1), (700, 1)]
    options = [{"epsilon": 2.0**-10}]

    def reference(x, y, epsilon):
        return -y * np.log(x + epsilon) - (1 - y) * np.log(1 - x + epsilon)


def sigmoid_loss(x, y, pos_weight=1):
    terms = [(pos_weight * y, x), (1 - y, -x)]
    return -sum(np.where((w == 0) & np.isinf(z), 0, w * special.log_expit(z)) for w, z in terms)


class TestSigmoidCrossEntropyWithLogits(OpCase):
    inputs = [normal(3), LABELS]
    reference = sigmoid_loss

    def op(x, label):
        return F.binary_cross_entropy_with_logits(x, label, reduction="none")

    def test_small_losses_keep_their_digits(self):
        logits, labels = np.array([-30.0, 30]), np.array([0.0, 1])
        x = to_device(logits, "float32", grad=True)
        loss = self.op(x, to_device(labels, "float32"))
        loss.backward()
        self.assert_close(loss, sigmoid_loss(logits, labels), scale=0)
        self.assert_close(x.grad, np.exp(-30) * np.array([1, -1]), scale=0)


class TestWithAWeightForPositives(OpCase):
    kernel = "sigmoid_cross_entropy_with_logits"
    inputs = [normal(special=()), LABELS, positive(grad=False, special=(), shape=lambda s: s[-1:])]
    shapes = [(5, 7), (4, 16)]
    reference = sigmoid_loss
    slack = 2  # Python rounds the weights three times

    def op(x, label, pos_weight):
        return F.binary_cross_entropy_with_logits(x, label, None, "none", pos_weight)


class TestWithIgnoredLabels(OpCase):
    kernel = "sigmoid_cross_entropy_with_logits"
    inputs = [
        normal(),
        Input(lambda rng, shape, _: rng.integers(-1, 2, shape), grad=False, special=(-1,)),
    ]
    shapes = [(5, 7), (3, 400)]
    options = [{"normalize": False}, {"normalize": True}]

    def op(x, label, normalize):
        return paddle._C_ops.sigmoid_cross_entropy_with_logits(x, label, None, normalize, -1)

    def reference(x, y, normalize):
        return np.where(y == -1, 0, sigmoid_loss(x, y) / (np.sum(y != -1) if normalize else 1))


class TestHuberLoss(OpCase):
    inputs = [normal()] * 2
    options = [{"delta": 0.75}]

    def op(x, label, delta):
        return F.smooth_l1_loss(x, label, "none", delta)

    def reference(x, y, delta):
        return special.huber(delta, x - y)


class TestLabelSmooth(OpCase):
    op = F.label_smooth
    inputs = [uniform(0, 1)]
    options = [{"epsilon": 0.25}]
    ranks = range(1, 10)

    def reference(label, epsilon):
        return (1 - epsilon) * label + epsilon / np.float64(label.shape[-1])


class TestLabelSmoothWithAPrior(OpCase):
    kernel = "label_smooth"
    op = F.label_smooth
    inputs = [uniform(0, 1), uniform(0, 1, grad=False, shape=lambda shape: (1, shape[-1]))]
    options = [{"epsilon": 0.25}]
    shapes = [(2, 5, 7), (16,)]

    def reference(label, prior, epsilon):
        return (1 - epsilon) * label + epsilon * prior[0]

    def test_a_prior_of_another_length(self):
        with self.assertRaisesRegex(ValueError, "3 classes"):
            F.label_smooth(paddle.ones([2, 3]), paddle.ones([1, 2]))


class TestIdentityLoss(OpCase):
    op = paddle.incubate.identity_loss
    inputs = [normal()]
    options = [{"reduction": name} for name in ("sum", "mean", "none")]
    shapes = [(5, 7), (), (3, 400)]

    def reference(x, reduction):
        return {"sum": np.sum, "mean": np.mean, "none": np.asarray}[reduction](x)
