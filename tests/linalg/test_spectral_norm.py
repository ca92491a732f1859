import numpy as np
import paddle

from tests.support.device import dtype_of, to_device
from tests.support.inputs import normal
from tests.support.matrices import MatrixCase


class TestSpectralNorm(MatrixCase):
    inputs = [normal()]
    shapes = [(3, 4, 2), (2, 5)]
    options = [{"axis": 0, "steps": 0}, {"axis": 1, "steps": 0}]

    def start(shape, axis):
        return np.full(shape[axis], 0.5), np.arange(np.prod(shape) // shape[axis]) + 1.0

    def op(weight, axis, steps):
        dtype = dtype_of(weight)
        u, v = (to_device(x, dtype) for x in TestSpectralNorm.start(weight.shape, axis))
        return paddle._C_ops.spectral_norm(weight + 4, u, v, axis, steps, 1e-12)

    def reference(weight, axis, steps):
        u, v = TestSpectralNorm.start(weight.shape, axis)
        return (weight + 4) / (u @ np.moveaxis(weight + 4, axis, 0).reshape(len(u), -1) @ v)

    def test_the_iteration_finds_the_largest_singular_value(self):
        self.reference = lambda weight, **_: (weight + 4) / np.linalg.norm(weight + 4, 2)
        arrays = self.draw((3, 5), "float64")
        self.check(arrays, {"axis": 1, "steps": 20})
        self.check_gradients(arrays, {"axis": 1, "steps": 20})
