import numpy as np
import paddle

from tests.support.inputs import normal
from tests.support.op_case import OpCase


def link(position):
    """A case's shape lists the sizes along the chain, with -1 at an end that is a vector."""
    return normal(
        shape=lambda sizes: [n for n in sizes[position : position + 2] if n > 0], special=(0,)
    )


class TestMultiDot(OpCase):
    inputs = [link(position) for position in range(4)]
    shapes = [(3, 4, 2, 5, 3), (9, 2, 9, 2, 9), (2, 9, 9, 9, 1)]
    shapes += [(-1, 3, 4, 2, 5), (2, 3, 4, 2, -1), (-1, 3, 4, 2, -1)]
    slack = 3.0  # each product is rounded

    def op(*matrices):
        return paddle.linalg.multi_dot(list(matrices))

    def reference(*matrices):
        return np.linalg.multi_dot(matrices)
