"""Inputs and a base class for linear algebra. A case's shape is that of its stack of matrices."""

import numpy as np

from tests.support.inputs import Input, normal
from tests.support.op_case import OpCase

# On a GPU, one thread takes the small ones, and the library factors those of 7 rows.
SQUARE = [(2, 3, 3), (1, 1), (2, 1, 7, 7), (7, 7), (0, 2, 2)]
RECTANGULAR = [(2, 4, 3), (2, 3, 5), (1, 1), (2, 7, 7), (8, 2), (0, 3, 2)]


def adjoint(a):
    return np.conj(np.swapaxes(a, -1, -2))


def graded(rows_moved=0, **settings):
    """Well conditioned, with singular values apart. Moving the rows makes elimination pivot."""

    def sample(rng, shape, _):
        diagonal = np.eye(*shape[-2:]) * np.linspace(1, 2, shape[-1])
        return np.roll(diagonal, rows_moved, -2) + 0.04 * rng.standard_normal(shape)

    return Input(sample, **settings)


def sides():
    """Two right-hand sides for each matrix."""
    return normal(shape=lambda shape: (*shape[:-1], 2))


class MatrixCase(OpCase):
    shapes = SQUARE
    slack = 4.0
    # A NaN spreads as the algorithm has it, and ties make a matrix singular.
    test_special_values = None
    test_ties = None
