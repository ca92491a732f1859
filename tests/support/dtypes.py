"""Dtypes by name, and their values on the host. NumPy has no bfloat16."""

import numpy as np

HALVES = ("float16", "bfloat16")
FLOATS = ("float32", "float64", *HALVES)
COMPLEXES = ("complex64", "complex128")
INDICES = ("int64", "int32")
INTEGERS = (*INDICES, "int16", "int8", "uint8")
REALS = (*FLOATS, *INTEGERS)
INEXACT = (*FLOATS, *COMPLEXES)
NUMBERS = (*REALS, *COMPLEXES)
ALL_TYPES = (*NUMBERS, "bool")

# The relative error allowed in one op: two units in the last place for the half types, which are
# rounded once, and room for a long sum in the others.
TOLERANCE = {
    "float16": 2e-3,
    "bfloat16": 1.6e-2,
    "float32": 4e-6,
    "float64": 1e-13,
    "complex64": 4e-6,
    "complex128": 1e-13,
}


def bfloat16_bits(values):
    """Rounds to nearest, ties to even."""
    values = np.asarray(values, "float32")
    bits = values.view("uint32").astype("uint64")
    nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(values), 0x7FC0, nearest).astype("uint16")


def from_bfloat16_bits(bits):
    return np.asarray(bits.astype("uint32") << 16).view("float32")


def stored(values, dtype):
    """The array that Paddle takes for a tensor of `dtype`."""
    with np.errstate(all="ignore"):
        return bfloat16_bits(values) if dtype == "bfloat16" else np.asarray(values).astype(dtype)


def widened(array, dtype):
    """A stored array as references see it: float64, complex128, or its own integer type."""
    if dtype == "bfloat16":
        array = from_bfloat16_bits(array)
    if dtype in INEXACT:
        with np.errstate(invalid="ignore"):
            return array.astype("float64" if dtype in FLOATS else "complex128")
    return array


def rounded(values, dtype):
    return widened(stored(values, dtype), dtype)
