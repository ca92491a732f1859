import itertools

import numpy as np
from paddle import sparse
from scipy import special

from tests.sparse.sparse_case import FORMATS, SparseCase


class TestAxes(SparseCase):
    def setUp(self):
        super().setUp()
        self.x = (self.normal(3, 4, 5), self.pattern(3, 4, 5))
        self.hybrid = (self.normal(3, 4, 2, 3), self.pattern(3, 4))

    def test_transpose(self):
        for x, perm, kinds in [
            (self.x, [2, 0, 1], FORMATS),
            (self.x, [0, 2, 1], FORMATS),
            (self.hybrid, [1, 0, 3, 2], ["coo"]),
        ]:
            self.assert_sparse_op(
                lambda x, perm=perm: sparse.transpose(x, perm),
                lambda x, perm=perm: x.transpose(perm),
                [x],
                kinds,
            )

    def test_reshape(self):
        self.assert_sparse_op(
            lambda x: sparse.reshape(x, [0, -1]), lambda x: x.reshape(3, -1), [self.x]
        )
        self.assert_sparse_op(
            lambda x: sparse.reshape(x, [12, 2, 3]),
            lambda x: x.reshape(12, 2, 3),
            [self.hybrid],
            ["coo"],
        )

    def test_slice(self):
        self.assert_sparse_op(
            lambda x: sparse.slice(x, [0, -1], [1, -4], [9, -1]),
            lambda x: x[1:, :, -4:-1],
            [self.x],
        )
        self.assert_sparse_op(
            lambda x: sparse.slice(x, [1, 3], [1, 0], [3, 2]),
            lambda x: x[:, 1:3, :, :2],
            [self.hybrid],
            ["coo"],
        )

    def test_sum(self):
        for axis, keeps in itertools.product((0, 1, -1), (False, True)):
            for x, kinds in ((self.x, FORMATS), (self.hybrid, ["coo"])):
                self.assert_sparse_op(
                    lambda x, axis=axis, keeps=keeps: sparse.sum(x, axis, keepdim=keeps),
                    lambda x, axis=axis, keeps=keeps: x.sum(axis, keepdims=keeps),
                    [x],
                    kinds,
                )
        self.assert_sparse_op(sparse.sum, lambda x: x.sum().reshape(1), [self.hybrid], ["coo"])
        self.assert_sparse_op(sparse.sum, lambda x: x.sum().reshape(1, 1), [self.x], ["csr"])
        self.assert_sparse_op(
            lambda x: sparse.sum(x, -1),
            lambda x: x.sum(-1, keepdims=True),
            [(self.x[0][0], self.x[1][0])],
            ["csr"],
        )

    def test_softmax(self):
        def definition(x, stored, axis):
            return np.where(
                stored, np.nan_to_num(special.softmax(np.where(stored, x, -np.inf), axis)), 0
            )

        long = (self.normal(2, 200), self.pattern(2, 200))
        cases = [
            (self.x, -1, FORMATS),
            (self.x, 0, FORMATS),
            (long, 1, FORMATS),
            (self.hybrid, 1, ["coo"]),
            (self.hybrid, 2, ["coo"]),
        ]
        for ((values, stored), axis, kinds), dtype in itertools.product(
            cases, ("float64", "bfloat16")
        ):
            mask = np.expand_dims(stored, tuple(range(stored.ndim, values.ndim)))
            self.assert_sparse_op(
                lambda x, axis=axis: sparse.nn.functional.softmax(x, axis),
                lambda x, axis=axis, mask=mask: definition(x, mask, axis),
                [(values, stored)],
                kinds,
                dtype,
            )
