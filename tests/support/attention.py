"""Attention in NumPy, on [batch, length, heads, width]."""

import numpy as np


def attention_weights(q, k, mask=None, causal=False, scale=None):
    k = np.repeat(k, q.shape[2] // k.shape[2], axis=2)
    scores = q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1) * (scale or q.shape[3] ** -0.5)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    if causal:
        scores = np.where(np.tri(*scores.shape[2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    total = weights.sum(-1, keepdims=True)
    return weights / np.where(total == 0, 1, total)


def attention(q, k, v, mask=None, causal=False, scale=None):
    v = np.repeat(v, q.shape[2] // v.shape[2], axis=2).transpose(0, 2, 1, 3)
    return (attention_weights(q, k, mask, causal, scale) @ v).transpose(0, 2, 1, 3)


def attention_gradients(q, k, v, dout, mask=None, causal=False, kept=1):
    """`kept` is what dropout multiplies the weights by."""
    weights, group = attention_weights(q, k, mask, causal), q.shape[2] // k.shape[2]
    q, dout = q.transpose(0, 2, 1, 3), dout.transpose(0, 2, 1, 3)
    k, v = (np.repeat(each, group, axis=2).transpose(0, 2, 1, 3) for each in (k, v))
    dweights = dout @ v.swapaxes(2, 3) * kept
    dscores = weights * (dweights - (weights * dweights).sum(-1, keepdims=True)) / q.shape[3] ** 0.5
    dk, dv = (
        each.reshape(len(each), -1, group, *each.shape[2:]).sum(2)
        for each in (dscores.swapaxes(2, 3) @ q, (weights * kept).swapaxes(2, 3) @ dout)
    )
    return [each.transpose(0, 2, 1, 3) for each in (dscores @ k, dk, dv)]


def turned(x, angles, neighbours):
    """Each pair of features is a complex number."""
    half = x.shape[-1] // 2
    real, imaginary = (np.s_[0::2], np.s_[1::2]) if neighbours else (np.s_[:half], np.s_[half:])
    z = (x[..., real] + 1j * x[..., imaginary]) * np.exp(1j * angles[..., None, :])
    out = np.empty_like(x)
    out[..., real], out[..., imaginary] = z.real, z.imag
    return out
