import itertools

import numpy as np
import paddle
from paddle import sparse

from tests.sparse.sparse_case import FORMATS, SparseCase, to_sparse
from tests.support.attention import attention
from tests.support.device import (
    needs_gpu,
    never_waiting,
    to_device,
)


class TestProducts(SparseCase):
    def matrix(self, *shape):
        return self.normal(*shape), self.pattern(*shape)

    def test_with_a_dense_factor(self):
        for batch, width, dtype in itertools.product(
            [(), (2,)], (1, 3, 16), ("float64", "float32", "bfloat16")
        ):
            self.assert_sparse_op(
                sparse.matmul,
                np.matmul,
                [self.matrix(*batch, 5, 7), self.normal(*batch, 7, width)],
                dtype=dtype,
            )
        self.assert_sparse_op(sparse.mv, np.matmul, [self.matrix(5, 7), self.normal(7)])

    def test_complex_numbers(self):
        (a, stored), x, dout = (
            self.matrix(3, 4),
            self.normal(4, 2) * (1 + 2j),
            self.normal(3, 2) * (2 - 1j),
        )
        a = a * (1 - 3j) * stored
        left, right = (
            to_sparse(a, stored, "csr", "complex64", True),
            to_device(x, "complex64", True),
        )
        out = sparse.matmul(left, right)
        out.backward(to_device(dout, "complex64"))
        self.assert_close(out, a @ x, 4)
        self.assert_close(left.grad.to_dense(), dout @ x.conj().T * stored, 4)
        self.assert_close(right.grad, a.conj().T @ dout, 4)

    @needs_gpu
    def test_a_large_matrix_with_one_full_row(self):
        stored = self.pattern(900, 3000, share=0.01)
        stored[5] = True
        self.assert_sparse_op(
            sparse.matmul,
            np.matmul,
            [(self.normal(900, 3000), stored), self.normal(3000, 40)],
            dtype="float32",
            slack=16,
        )

    def test_it_does_not_wait(self):
        for kind in FORMATS:
            a, x = (
                to_sparse(*self.matrix(5, 7), kind, grad=True),
                to_device(self.normal(7, 4), grad=True),
            )
            with never_waiting():
                sparse.matmul(a, x).sum().backward()

    def test_two_sparse_factors(self):
        for batch in [(), (2,)]:
            self.assert_sparse_op(
                sparse.matmul, np.matmul, [self.matrix(*batch, 5, 7), self.matrix(*batch, 7, 4)]
            )

    def test_addmm(self):
        for addend, right in [
            (self.normal(5, 4), self.normal(7, 4)),
            (self.matrix(5, 4), self.matrix(7, 4)),
        ]:
            self.assert_sparse_op(
                lambda *terms: sparse.addmm(*terms, 0.5, 3.0),
                lambda c, a, b: c / 2 + 3 * a @ b,
                [addend, self.matrix(5, 7), right],
            )

    def test_only_the_entries_of_a_mask(self):
        for batch in [(), (2,)]:
            values, stored = self.matrix(*batch, 5, 4)
            mask = to_sparse(values, stored, "csr")
            self.assert_sparse_op(
                lambda x, y, mask=mask: sparse.masked_matmul(x, y, mask),
                lambda x, y, stored=stored: x @ y * stored,
                [self.normal(*batch, 5, 7), self.normal(*batch, 7, 4)],
                ["csr"],
            )

    def test_attention(self):
        stored = self.rng.permuted(np.tile(np.arange(6) < 3, (4, 6, 1)), axis=2)
        keys, pairs = self.pattern(2, 6, share=0.8), self.pattern(6, 6, share=0.8)
        mask, hiding = (
            to_sparse(np.ones(stored.shape), stored, "csr"),
            [to_device(each, "float64") for each in (keys, pairs)],
        )
        parts = [each.astype("int32").reshape([2, 2, -1]) for each in (mask.crows(), mask.cols())]
        visible = stored.reshape(2, 2, 6, 6) & keys[:, None, None] & pairs
        for op in (
            lambda *qkv: sparse.nn.functional.attention(*qkv, mask, *hiding),
            lambda *qkv: paddle.nn.functional.sparse_attention(*qkv, *parts, *hiding),
        ):
            self.assert_is(
                op,
                lambda *qkv: attention(*(x.swapaxes(1, 2) for x in qkv), visible).swapaxes(1, 2),
                self.normal(3, 2, 2, 6, 4),
            )

    def test_attention_whose_heads_leave_some_columns_unused(self):
        visible = np.array([[[1, 0, 1], [0, 1, 0], [1, 1, 0]], [[0, 0, 1], [1, 0, 0], [0, 1, 0]]])
        columns = to_device([[[0, 2, 1, 0, 1, -1], [2, 0, 1, 99, 0, 0]]], "int32")

        def attend(*qkv, last=3):
            offsets = to_device([[[0, 2, 3, 5], [0, 1, 2, last]]], "int32")
            return paddle.nn.functional.sparse_attention(*qkv, offsets, columns)

        self.assert_is(
            attend,
            lambda *qkv: attention(*(x.swapaxes(1, 2) for x in qkv), visible > 0).swapaxes(1, 2),
            self.normal(3, 1, 2, 3, 4),
        )
        for last in (1, 7):
            with self.assertRaisesRegex((ValueError, IndexError), "crows must rise|index 99"):
                attend(*[paddle.ones([1, 2, 3, 4])] * 3, last=last).numpy()

    def test_factors_that_do_not_fit(self):
        with self.assertRaisesRegex(ValueError, "cannot multiply float32 .* by float64"):
            sparse.matmul(paddle.ones([2, 3]).to_sparse_csr(), paddle.ones([3, 3], "float64"))

    def test_a_graph_network_trains_as_its_dense_twin(self):
        (edges, stored), features = self.matrix(12, 12), to_device(self.normal(12, 5), "float32")
        labels, losses = to_device(self.rng.integers(3, size=12)), []
        for adjacency in [
            *(to_sparse(edges, stored, kind, "float32") for kind in FORMATS),
            to_device(edges * stored, "float32"),
        ]:
            paddle.seed(1)
            first, second = paddle.nn.Linear(5, 8), paddle.nn.Linear(8, 3)
            optimizer = paddle.optimizer.Adam(
                0.05, parameters=first.parameters() + second.parameters()
            )
            spread = sparse.matmul if adjacency.is_sparse() else paddle.matmul
            for _ in range(20):
                loss = paddle.nn.functional.cross_entropy(
                    spread(adjacency, second(spread(adjacency, first(features)).tanh())), labels
                )
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
                losses.append(loss.item())
        *curves, dense = np.reshape(losses, (3, -1))
        self.assertLess(dense[-1], dense[0] / 2)
        np.testing.assert_allclose(curves, [dense, dense], 1e-3)
