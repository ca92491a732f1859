import itertools

import numpy as np
import paddle
from paddle import sparse

from tests.sparse.sparse_case import FORMATS, SparseCase, densely, to_sparse
from tests.support.device import (
    dtype_of,
    to_device,
    to_host,
)
from tests.support.graphs import as_graph


class TestConversions(SparseCase):
    def test_parts_of_each_format(self):
        for shape, dtype in itertools.product(
            [(4, 5), (3, 2, 7), (0, 3), (2, 0)], ("float16", "int64", "complex64", "bool")
        ):
            x = self.rng.integers(0, 3, shape) * (self.rng.random(shape) < 0.5)
            x = x.astype(dtype)
            dense, want = to_device(x), to_sparse(x, x != 0, "csr", dtype)
            coo = dense.to_sparse_coo(len(shape))
            for got in (coo, want.to_sparse_coo(len(shape))):
                self.assert_close(got.indices(), np.nonzero(x))
                self.assert_close(got.values(), x[x != 0])
            for got in (dense.to_sparse_csr(), coo.to_sparse_csr()):
                self.assert_close(got.crows(), to_host(want.crows()))
                self.assert_close(got.cols(), np.nonzero(x)[-1])
                self.assert_close(got.to_dense(), x)

    def test_dense_axes_and_no_entries(self):
        x = self.normal(3, 4, 2) * self.pattern(3, 4, 1) * [0, 1]
        for values in (x, 0 * x):
            coo = to_device(values).to_sparse_coo(2)
            self.assertEqual(coo.nnz(), values.any(-1).sum())
            self.assert_close(
                sparse.nn.functional.relu(sparse.add(coo, coo)).to_dense(), 2 * values.clip(0)
            )

    def test_entries_at_one_place_add_up(self):
        for dtype in ("float32", "bfloat16", "int16"):
            x = sparse.sparse_coo_tensor(
                to_device([[1, 0, 1], [2, 1, 2]], "int32"), to_device([1, 2, 4], dtype), [2, 3]
            )
            merged = sparse.coalesce(x)
            self.assertEqual(
                (merged.indices().tolist(), dtype_of(merged.indices())), ([[0, 1], [1, 2]], "int32")
            )
            for each in (x, merged, x.to_sparse_csr()):
                self.assert_close(each.to_dense(), [[0, 2, 0], [0, 0, 5]])

    def test_gradients_through_every_conversion(self):
        x = (self.normal(2, 4, 5), self.pattern(2, 4, 5))
        for op in (
            lambda x: x,
            lambda x: x.to_sparse_coo(3),
            lambda x: x.to_sparse_coo(3).to_sparse_csr(),
        ):
            self.assert_sparse_op(op, lambda x: x, [x])
        self.assert_sparse_op(lambda x: x.values(), lambda values: values[x[1]], [x], ["csr"])
        for op in (lambda x: x.to_sparse_coo(2), lambda x: x.to_sparse_csr()):
            self.assert_sparse_op(op, lambda x: x, [x[0]], ["coo"])

    def test_a_converted_tensor_keeps_its_gradient(self):
        csr = to_device([[0, 2.0], [3, 0]], grad=True).to_sparse_csr()
        paddle.sparse.square(csr).to_dense().sum().backward()
        self.assert_close(csr.grad.values(), [4, 6])

    def test_the_op_that_gives_indices(self):
        coo = to_device([[0, 2.0], [3, 0]]).to_sparse_coo(2)
        self.assert_close(paddle._C_ops.sparse_indices(coo), [[0, 1], [1, 0]])

    def test_gradients_of_values_that_are_merged(self):
        def op(values):
            x = sparse.sparse_coo_tensor([[2, 0, 2]], values, [3], stop_gradient=False)
            return sparse.square(sparse.coalesce(x)).values()

        self.assert_is(op, lambda v: np.array([v[1], v[0] + v[2]]) ** 2, [self.normal(3)])

    def test_a_tensor_that_is_used_twice_gets_both_gradients(self):
        x, stored = self.normal(3, 4), self.pattern(3, 4)
        for kind in FORMATS:
            leaf = to_sparse(x, stored, kind, grad=True)
            for passes in (1, 2):
                inner = sparse.square(leaf)
                sparse.add(sparse.add(sparse.sin(inner), inner), leaf).to_dense().sum().backward()
                self.assert_close(
                    leaf.grad.to_dense(), passes * (2 * x * (np.cos(x**2) + 1) + 1) * stored
                )

    def test_a_sparse_loss_and_a_cast(self):
        x, stored = self.normal(3, 4), self.pattern(3, 4)
        for kind in FORMATS:
            leaf = to_sparse(x, stored, kind, grad=True)
            narrow = sparse.cast(leaf, "int32", "float32")
            self.assertEqual(
                dtype_of(narrow.indices() if kind == "coo" else narrow.cols()), "int32"
            )
            narrow.backward()
            self.assertEqual((dtype_of(narrow), dtype_of(leaf.grad)), ("float32", "float64"))
            self.assert_close(leaf.grad.to_dense(), stored)

    def test_bad_indices(self):
        for bad in (3, -1):
            with self.assertRaisesRegex(IndexError, f"index {bad} "):
                paddle._C_ops.sparse_sparse_coo_tensor(
                    paddle.ones([1]), to_device([[bad]]), [3]
                ).to_dense().numpy()
        cases = [
            ([0, 1, 2], [0, 7], IndexError, "index 7 "),
            ([0, 3, 2], [0, 1], ValueError, "crows must rise"),
            ([0, 1, 1], [0, 1], ValueError, "crows"),
        ]
        for (offsets, columns, error, words), use in itertools.product(
            cases, (densely, lambda x: sparse.matmul(x, paddle.ones([2, 4])))
        ):
            with self.assertRaisesRegex(error, words):
                use(sparse.sparse_csr_tensor(offsets, columns, [1.0, 1.0], [2, 2])).numpy()

    def test_in_a_graph(self):
        def totals(indices, values):
            x = sparse.sparse_coo_tensor(indices, values, [3, 4])
            return sparse.sum(sparse.tanh(x), 1).to_dense()

        a = self.normal(3, 4) * self.pattern(3, 4)
        self.assert_close(
            as_graph(totals)(to_device(np.nonzero(a)), to_device(a[a != 0])), np.tanh(a).sum(1)
        )
