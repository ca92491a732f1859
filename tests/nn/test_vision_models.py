"""Whole networks against Paddle's CPU, in training and in mixed precision."""

import warnings

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import models

from tests.support.device import DeviceCase, needs_gpu, on_cpu

# One of each family, with the shape of an image that it takes.
FAMILIES = {
    "LeNet": (1, 28, 28),
    "alexnet": (3, 224, 224),
    "densenet121": (3, 64, 64),
    "googlenet": (3, 224, 224),
    "inception_v3": (3, 139, 139),
    "mobilenet_v1": (3, 96, 96),
    "mobilenet_v2": (3, 96, 96),
    "mobilenet_v3_small": (3, 96, 96),
    "resnet18": (3, 64, 64),
    "resnext50_32x4d": (3, 96, 96),
    "shufflenet_v2_swish": (3, 96, 96),
    "squeezenet1_1": (3, 96, 96),
    "vgg11": (3, 32, 32),
}


def block(inputs, outputs, **options):
    convolution = nn.Conv2D(inputs, outputs, 3, padding=options.get("dilation", 1), **options)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.ReLU())


class Segmenter(nn.Layer):
    """U-Net's skip connection around DeepLab's dilated and pooled branches."""

    def __init__(self):
        super().__init__()
        self.down, self.dilated, self.merge = block(3, 8), block(8, 8, dilation=2), block(16, 8)
        self.context, self.up = nn.Conv2D(8, 8, 1), nn.Conv2DTranspose(8, 8, 2, 2)
        self.classes = nn.Conv2D(8, 3, 1)

    def forward(self, images):
        fine = self.down(images)
        coarse = self.dilated(F.max_pool2d(fine, 2))
        context = self.context(F.adaptive_avg_pool2d(coarse, 2))
        coarse = coarse + F.interpolate(context, coarse.shape[2:], mode="bilinear")
        return self.classes(self.merge(paddle.concat([fine, self.up(coarse)], 1)))


def scores_of(model, images):
    scores = model(paddle.to_tensor(images))
    return sum(scores) if isinstance(scores, list | tuple) else scores


def training_pass(model, images):
    """The scores, and all the gradients as one vector."""
    model.clear_gradients(set_to_zero=False)
    scores = scores_of(model, images).astype("float32")
    with paddle.amp.auto_cast(enable=False):
        F.log_softmax(scores, 1)[:, 0].mean().backward()
    gradients = [p.grad.numpy().ravel() for p in model.parameters() if p.grad is not None]
    return scores.numpy(), np.concatenate(gradients)


def with_rounded_outputs(model, images):
    """A float32 pass, disturbed as float16 would disturb it. Deep random networks magnify that."""
    hooks = [
        layer.register_forward_post_hook(lambda _, __, out: out.astype("float16").astype("float32"))
        for layer in model.sublayers()
        if layer.parameters(include_sublayers=False)
    ]
    results = training_pass(model, images)
    for hook in hooks:
        hook.remove()
    return results


def error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


class TestNetworks(DeviceCase):
    def check(self, make, image_shape):
        self.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "When training")
        paddle.seed(0)
        model, images = make(), self.rng.standard_normal((4, *image_shape), "float32")
        for layer in model.sublayers():
            if isinstance(layer, nn.Dropout):
                layer.p = 0.0
        scores, gradients = training_pass(model, images)
        with paddle.amp.auto_cast(dtype="float16"):
            half_scores, half_gradients = training_pass(model, images)
        rough_scores, rough_gradients = with_rounded_outputs(model, images)
        model.clear_gradients(set_to_zero=False)
        with on_cpu():
            want_scores, want_gradients = training_pass(model.to("cpu"), images)

        # Rounding flips a few ReLUs, which moves the gradients far more than the scores.
        self.assertLess(error(scores, want_scores), 1e-3)
        self.assertLess(error(gradients, want_gradients), 0.05)
        self.assertLess(error(half_scores, want_scores), 4 * error(rough_scores, scores))
        self.assertLess(
            error(half_gradients, want_gradients), 0.05 + 2 * error(rough_gradients, gradients)
        )

    def test_segmentation(self):
        self.check(Segmenter, (3, 8, 12))


def family_test(name):
    def test(self):
        self.check(lambda: getattr(models, name)(num_classes=10), FAMILIES[name])

    return test if name == "LeNet" else needs_gpu(test)


for family in FAMILIES:
    setattr(TestNetworks, f"test_{family}", family_test(family))
