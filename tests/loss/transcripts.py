"""Labels and lengths for the losses of sequences."""

from tests.support.inputs import Input


def integers(low, high, shape, dtype):
    """Between `low` and high(case's shape), inclusive. The first is the largest."""

    def sample(rng, own_shape, case):
        values = rng.integers(low, high(case) + 1, own_shape)
        values.flat[:1] = high(case)
        return values

    return Input(sample, shape, dtype, grad=False)
