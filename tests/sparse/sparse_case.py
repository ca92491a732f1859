"""Sparse tensors from NumPy's arrays, and checks against the dense mathematics."""

import numpy as np
import paddle

from tests.support.definitions import DefinitionCase
from tests.support.device import to_device

FORMATS = ("coo", "csr")


def to_sparse(values, stored, kind, dtype="float64", grad=False, order=None):
    """`stored` is a mask over the sparse axes. A COO tensor's entries may come in any `order`."""
    if kind == "coo":
        order = slice(None) if order is None else order
        parts = [
            to_device(np.array(np.nonzero(stored))[:, order]),
            to_device(values[stored][order], dtype),
        ]
        make = paddle.sparse.sparse_coo_tensor
    else:
        offsets = np.insert(stored.sum(-1).cumsum(-1), 0, 0, -1).ravel()
        parts = [
            to_device(offsets),
            to_device(np.nonzero(stored)[-1]),
            to_device(values[stored], dtype),
        ]
        make = paddle.sparse.sparse_csr_tensor
    tensor = make(*parts, values.shape)
    tensor.stop_gradient = not grad
    return tensor


def densely(x):
    return x.to_dense() if x.is_sparse() else x


class SparseCase(DefinitionCase):
    def pattern(self, *shape, share=0.4):
        stored = self.rng.random(shape) < share
        stored.flat[0] = True
        return stored

    def assert_sparse_op(self, op, definition, inputs, kinds=FORMATS, dtype="float64", slack=4):
        """Each input is an array, or an array and the mask of its entries.

        The result and its gradients are compared as dense tensors, with COO entries out of order.
        """
        pairs = [each if isinstance(each, tuple) else (each, None) for each in inputs]

        def masked(values, stored):
            return (
                values
                if stored is None
                else values * np.expand_dims(stored, tuple(range(stored.ndim, values.ndim)))
            )

        def sparsely(tensor, stored, kind):
            if stored is None:
                return tensor
            order = self.rng.permutation(stored.sum())
            return paddle.sparse.mask_as(
                tensor, to_sparse(np.ones(tensor.shape), stored, kind, dtype, order=order)
            )

        for kind in kinds:
            self.assert_is(
                lambda *tensors, kind=kind: densely(
                    op(
                        *(
                            sparsely(x, stored, kind)
                            for x, (_, stored) in zip(tensors, pairs, strict=True)
                        )
                    )
                ),
                lambda *arrays: definition(
                    *(masked(x, stored) for x, (_, stored) in zip(arrays, pairs, strict=True))
                ),
                [values for values, _ in pairs],
                dtype,
                slack,
            )
