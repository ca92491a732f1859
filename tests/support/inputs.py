"""Descriptions of an op's inputs, from which OpCase draws values of every kind."""

import dataclasses
import enum
from collections.abc import Callable

import numpy as np

from tests.support.dtypes import COMPLEXES, FLOATS, rounded

SPECIAL_FLOATS = (np.nan, np.inf, -np.inf, 0.0, -0.0)


class Kind(enum.Enum):
    PLAIN = enum.auto()
    SPECIAL = enum.auto()  # NaN, infinities and zeros, or the ends of an integer's range
    TIED = enum.auto()  # a few values, each many times
    ONE_SIGN = enum.auto()  # nothing cancels, so a half-precision sum would stall


def whole(shape):
    return shape


@dataclasses.dataclass(frozen=True)
class Input:
    """`sample(rng, own_shape, case_shape)` gives float64 values, or integers if `dtype` is set.

    shape:   maps the case's shape to this input's
    dtype:   fixed, in place of the case's
    grad:    whether the op has a gradient for it
    special: the values mixed in for Kind.SPECIAL
    """

    sample: Callable
    shape: Callable = whole
    dtype: str | None = None
    grad: bool = True
    special: tuple = SPECIAL_FLOATS
    integer_range: tuple = (-9, 10)
    zero_is_valid: bool = True
    length: Callable | None = None  # set for indices: the case's shape to the length indexed

    def draw(self, rng, case_shape, dtype, kind):
        """Values that `dtype` holds exactly, in the type that references see."""
        shape = tuple(self.shape(case_shape))
        if self.dtype is not None and self.dtype not in FLOATS:
            return np.asarray(self.sample(rng, shape, case_shape)).astype(dtype)
        values = self._sample_as(rng, shape, case_shape, dtype)
        if kind is Kind.TIED and values.size:
            values = rng.choice(values.ravel()[:3], shape)
        if kind is Kind.ONE_SIGN and dtype in FLOATS:
            values = np.where((values < 0).any() and (values > 0).any(), np.abs(values), values)
        if kind is Kind.SPECIAL and (special := self._special_values(dtype)):
            # Some rows stay clean and some hold one, or every reduction would just be NaN.
            share = np.linspace(-0.2, 0.5, values.size).reshape(shape)
            mixed_in = rng.choice(np.array(special, values.dtype), shape)
            values = np.where(rng.random(shape) < share, mixed_in, values)
        return rounded(values, dtype)

    def _sample_as(self, rng, shape, case_shape, dtype):
        if dtype in FLOATS:
            return np.asarray(self.sample(rng, shape, case_shape), "float64")
        if dtype in COMPLEXES:
            real, imag = (self.sample(rng, shape, case_shape) for _ in range(2))
            return np.asarray(real + 1j * imag)
        low, high = (0, 2) if dtype == "bool" else self.integer_range
        values = rng.integers(max(low, 0) if dtype == "uint8" else low, high, shape)
        return np.where(self.zero_is_valid | (values != 0), values, 1).astype(dtype)

    def _special_values(self, dtype):
        if dtype in FLOATS or not self.special:
            return self.special
        if dtype in COMPLEXES or dtype == "bool":
            return ()
        ends = np.iinfo(dtype)
        return tuple(v for v in (ends.min, ends.max, 1) if v or self.zero_is_valid)


def normal(spread=1.0, **settings):
    return Input(lambda rng, shape, _: spread * rng.standard_normal(shape), **settings)


def uniform(low, high, **settings):
    settings.setdefault("integer_range", (int(np.ceil(low)), int(np.floor(high)) + 1))
    return Input(lambda rng, shape, _: rng.uniform(low, high, shape), **settings)


def positive(**settings):
    return uniform(0.25, 4, **settings)


def nonzero(**settings):
    """Both signs, well away from zero: a divisor."""

    def sample(rng, shape, _):
        return rng.choice([-1, 1], shape) * rng.uniform(0.5, 2, shape)

    return Input(sample, zero_is_valid=False, **settings)


def mask(**settings):
    return Input(
        lambda rng, shape, _: rng.random(shape) < 0.5, dtype="bool", grad=False, **settings
    )


def indices(length, negative=True, unique=False, **settings):
    """Indices into an axis of `length(case_shape)`: repeated, and of both signs.

    OpCase also tries them as int32, and expects an IndexError for one that is out of range.
    """

    def sample(rng, shape, case_shape):
        count = length(case_shape)
        if unique:
            values = rng.permutation(count)[: int(np.prod(shape))].reshape(shape)
        else:
            values = rng.integers(0, max(count, 1), shape)
        return values - count * (rng.random(shape) < 0.5 * negative)

    return Input(sample, dtype="int64", grad=False, length=length, **settings)
