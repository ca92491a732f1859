"""Checking an op that OpCase cannot describe against its definition in NumPy."""

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device, to_host
from tests.support.dtypes import TOLERANCE, rounded

STEP = 1e-6


class DefinitionCase(DeviceCase):
    def normal(self, *shape, dtype="float32"):
        return rounded(self.rng.normal(size=shape), dtype)

    def assert_is(self, op, definition, arrays, dtype="float64", slack=4):
        """Compares the result, and each gradient's random projections with finite differences."""
        arrays = [rounded(each, dtype) for each in arrays]
        tensors = [to_device(each, dtype, grad=True) for each in arrays]
        out, want = op(*tensors), definition(*arrays)
        self.assert_close(out, want, slack, dtype=dtype)
        weights = self.normal(*want.shape, dtype="bfloat16")
        paddle.autograd.backward([out], [to_device(weights, "float64").astype(out.dtype)])
        for position, tensor in enumerate(tensors):
            self.assertEqual(tensor.grad.shape, tensor.shape)
            for direction in self.rng.normal(size=(3, *tensor.shape)):
                ends = [
                    definition(
                        *arrays[:position],
                        arrays[position] + step * direction,
                        *arrays[position + 1 :],
                    )
                    for step in (STEP, -STEP)
                ]
                terms = to_host(tensor.grad) * direction
                allowed = max(2 * slack * TOLERANCE[dtype], 1e-6) * (np.linalg.norm(terms) + 1)
                slope = np.sum(weights * (ends[0] - ends[1])) / (2 * STEP)
                self.assertAlmostEqual(terms.sum(), slope, delta=allowed, msg=f"input {position}")
