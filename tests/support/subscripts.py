"""Random subscripts, and what NumPy makes of them once their integers have been applied."""

import numpy as np
import paddle

SHAPE = (3, 2, 4, 3)
VALUES = np.arange(72.0).reshape(SHAPE)
KINDS = ("integer", "slice", "whole", "none", "none", "truth", "array", "mask", "wide", "rest")


def _part(rng, kind, sizes):
    size = sizes[0] if sizes else 0
    if kind == "integer":
        return int(rng.integers(-size, size))
    if kind == "slice":
        return [slice(1, None), slice(None, -1), slice(None, None, 2), slice(None, None, -1)][
            rng.integers(4)
        ]
    if kind == "array":
        shape = [(2,), (1,), (2, 1)][rng.integers(3)]
        return rng.permutation(size)[: shape[0]].reshape(shape) - size * rng.integers(2)
    if kind in ("mask", "wide"):
        shape = sizes[: 1 + (kind == "wide")]
        return rng.permutation(np.prod(shape)).reshape(shape) < 2
    return {"whole": slice(None), "none": None, "truth": bool(rng.random() < 0.85), "rest": ...}[
        kind
    ]


def _draw(rng):
    kinds = list(rng.choice(KINDS, rng.integers(1, 6)))
    taken = [{"none": 0, "truth": 0, "rest": 0, "wide": 2}.get(kind, 1) for kind in kinds]
    if sum(taken) > len(SHAPE) or kinds.count("rest") > 1:
        return None
    parts, axis = [], 0
    for kind, count in zip(kinds, taken, strict=True):
        parts.append(_part(rng, kind, SHAPE[axis:]))
        axis += len(SHAPE) - sum(taken) if kind == "rest" else count
    return tuple(parts)


def _axes_taken(part):
    if isinstance(part, np.ndarray):
        return part.ndim if part.dtype == bool else 1
    return int(type(part) in (int, slice))


def selected(x, parts):
    """An ellipsis that stands for no axis separates nothing."""
    widths = list(map(_axes_taken, parts))
    basic, rest = [], []
    for part, width in zip(parts, widths, strict=True):
        if part is ...:
            basic += [slice(None)] * (x.ndim - sum(widths))
            rest += [slice(None)] * (x.ndim - sum(widths))
        elif type(part) is int:
            basic.append(part)
        else:
            basic += [slice(None)] * width
            rest.append(part)
    return np.asarray(x[tuple(basic)])[tuple(rest)]


def with_tensors(rng, parts):
    """Most arrays, and some integers and truth values, become tensors."""
    chances = {np.ndarray: 0.7, int: 0.1, bool: 0.1}
    return tuple(
        paddle.to_tensor(p) if rng.random() < chances.get(type(p), 0) else p for p in parts
    )


def assigned(rng, positions):
    """A number or an array that broadcasts, and VALUES once it has been put at the positions."""
    value = np.asarray(-rng.random(positions.shape[rng.integers(positions.ndim + 1) :]))
    value = value if value.ndim else -1.0
    result = VALUES.copy()
    result.reshape(-1)[positions] = value
    return value, result


def subscripts(rng, count):
    """Pairs of a subscript and the positions that it selects, with at most six axes at any step."""
    positions = VALUES.astype(int)
    while count:
        if (parts := _draw(rng)) is None:
            continue
        try:
            found = selected(positions, parts)
        except IndexError:
            continue
        if found.ndim <= 6 and sum(p is None or type(p) is bool for p in parts) < 3:
            count -= 1
            yield parts, np.asarray(found)
