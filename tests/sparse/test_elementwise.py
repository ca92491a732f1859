import itertools

import numpy as np
import paddle
from paddle import sparse

from tests.sparse.sparse_case import FORMATS, SparseCase, to_sparse

UNARY = {
    "sin": np.sin,
    "tan": np.tan,
    "asin": np.arcsin,
    "atan": np.arctan,
    "sinh": np.sinh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "atanh": np.arctanh,
    "sqrt": np.sqrt,
    "square": np.square,
    "log1p": np.log1p,
    "expm1": np.expm1,
    "abs": np.abs,
    "neg": np.negative,
}


class TestElementwise(SparseCase):
    def test_unary(self):
        x = (self.rng.uniform(0.1, 0.9, (3, 4)), self.pattern(3, 4))
        for name, definition in UNARY.items():
            self.assert_sparse_op(getattr(sparse, name), definition, [x])

    def test_with_numbers(self):
        functional = sparse.nn.functional
        cases = [
            (functional.relu, lambda x: x.clip(0)),
            (functional.relu6, lambda x: x.clip(0, 6)),
            (lambda x: functional.leaky_relu(x, 0.25), lambda x: np.maximum(x, x / 4)),
            (lambda x: sparse.pow(x, 3), lambda x: x**3),
            (lambda x: sparse.divide(x, 4), lambda x: x / 4),
            (lambda x: sparse.multiply(x, 3), lambda x: x * 3),
        ]
        for (op, definition), dtype in itertools.product(cases, ("float64", "float16")):
            self.assert_sparse_op(
                op, definition, [(5 * self.normal(2, 3, 4), self.pattern(2, 3, 4))], dtype=dtype
            )

    def test_isnan(self):
        for kind in FORMATS:
            self.assert_close(
                sparse.isnan(
                    to_sparse(np.array([[np.nan, 1]]), np.ones((1, 2), bool), kind)
                ).values(),
                [True, False],
            )

    def test_two_patterns(self):
        inputs = [(self.normal(2, 3, 4), self.pattern(2, 3, 4)) for _ in "xy"]
        for name in ("add", "subtract", "multiply"):
            self.assert_sparse_op(getattr(sparse, name), getattr(np, name), inputs)
        self.assert_sparse_op(
            sparse.divide,
            np.divide,
            [inputs[0], (2 + self.rng.random((2, 3, 4)), np.ones((2, 3, 4), bool))],
        )

    def test_positions_that_one_side_lacks(self):
        x, y = np.array([[np.inf, 2, 0, 0, 3]]), np.array([[0, 0, 5, 0, 2.0]])
        for kind in FORMATS:
            left, right = (to_sparse(each, each != 0, kind) for each in (x, y))
            self.assert_close(sparse.multiply(left, right).values(), [np.nan, 6])
            self.assert_close(sparse.divide(left, right).to_dense(), x / y)

    def test_a_bias(self):
        stored = self.pattern(3, 4)
        self.assert_sparse_op(
            sparse.add,
            lambda x, bias: x + bias * stored[..., None],
            [(self.normal(3, 4, 2), stored), self.normal(2)],
            ["coo"],
        )

    def test_different_shapes(self):
        with self.assertRaisesRegex(ValueError, r"\[2, 2\] .* \[1, 2\]"):
            sparse.add(paddle.ones([2, 2]).to_sparse_coo(2), paddle.ones([1, 2]).to_sparse_coo(2))
