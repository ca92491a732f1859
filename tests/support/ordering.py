"""The order in which every sorting op puts its elements."""

import numpy as np


def stable_order(x, axis=-1, descending=False):
    """NaN is the largest value, and ties keep their order in both directions."""
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
