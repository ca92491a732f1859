"""Convolutions by their definitions, in NumPy."""

import numpy as np


def per_axis(value, axes):
    return [value] * axes if isinstance(value, int) else list(value)


def padding_pairs(padding, sizes, taps, strides):
    if padding == "SAME":
        totals = [
            max((n - 1) // s * s + k - n, 0) for n, k, s in zip(sizes, taps, strides, strict=True)
        ]
        return [(total // 2, total - total // 2) for total in totals]
    values = per_axis(0 if padding == "VALID" else padding, len(sizes))
    return [(p, p) for p in values] if len(values) == len(sizes) else np.reshape(values, (-1, 2))


def each_tap(w, groups, counts, strides, dilations):
    """The weights of each tap as [group, out, in], and the padded positions that it reads."""
    for tap in np.ndindex(w.shape[2:]):
        steps = zip(tap, dilations, counts, strides, strict=True)
        where = [slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in steps]
        yield w[(..., *tap)].reshape(groups, len(w) // groups, w.shape[1]), (..., *where)


def conv(x, w, stride=1, padding=0, dilation=1, groups=1):
    strides, dilations = per_axis(stride, x.ndim - 2), per_axis(dilation, x.ndim - 2)
    x = np.pad(x, [(0, 0), (0, 0), *padding_pairs(padding, x.shape[2:], w.shape[2:], strides)])
    windows = (np.array(w.shape[2:]) - 1) * dilations + 1
    counts = (x.shape[2:] - windows) // strides + 1
    x = x.reshape(len(x), groups, w.shape[1], *x.shape[2:])
    taps = each_tap(w, groups, counts, strides, dilations)
    out = sum(np.einsum("goi,ngi...->ngo...", weights, x[where]) for weights, where in taps)
    return out.reshape(len(x), len(w), *counts)


def conv_transpose(x, w, stride=1, padding=0, dilation=1, groups=1, output_padding=0):
    strides, dilations = per_axis(stride, x.ndim - 2), per_axis(dilation, x.ndim - 2)
    counts = np.array(x.shape[2:])
    sizes = (counts - 1) * strides + (np.array(w.shape[2:]) - 1) * dilations + 1 + output_padding
    out = np.zeros((len(x), groups, w.shape[1], *sizes))
    x = x.reshape(len(x), groups, len(w) // groups, *counts)
    for weights, where in each_tap(w, groups, counts, strides, dilations):
        out[where] += np.einsum("goi,ngo...->ngi...", weights, x)
    pairs = padding_pairs(padding, counts, w.shape[2:], strides)
    kept = [slice(before, size - after) for (before, after), size in zip(pairs, sizes, strict=True)]
    return out.reshape(len(x), groups * w.shape[1], *sizes)[(..., *kept)]
