"""Tensors on a chosen side, for tests that mix the two."""

import itertools

import numpy as np
import paddle

from tests.support.device import DeviceCase

SIDES = ("cpu", "nvgpu")
# Each side with the other.
CROSSINGS = list(itertools.permutations(SIDES))


def on(side, values, grad=False, dtype="float32"):
    return paddle.to_tensor(np.array(values, dtype), place=side, stop_gradient=not grad)


def side_of(tensor):
    return "cpu" if tensor.place.is_cpu_place() else "nvgpu"


class MixedCase(DeviceCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(paddle.set_device, "nvgpu")

    def normal(self, *shape):
        return self.rng.normal(size=shape).astype("float32")

    def assert_holds(self, tensor, want, side=None):
        self.assertIsNotNone(tensor)
        np.testing.assert_allclose(tensor.numpy(), want, rtol=1e-4, atol=1e-5)
        self.assertEqual(side_of(tensor), side or side_of(tensor))
