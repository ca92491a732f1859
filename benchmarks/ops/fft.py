"""Fourier transforms. Both frameworks call cuFFT, so these time what each does around it."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from benchmarks.ops.case import DEVICE, Case, pair

TRANSFORMS = [
    ("fft2", (64, 512, 512), "complex64"),
    ("ifft2", (64, 512, 512), "complex64"),
    ("fft2", (4096, 4096), "complex64"),
    ("fft2", (16, 1000, 750), "complex128"),
    ("fft2", (64, 512, 512), "float32"),
    ("rfft2", (64, 512, 512), "float32"),
    ("irfft2", (64, 512, 257), "complex64"),
    ("fft2", (8, 32, 32), "complex64"),
]


def case(name: str, shape: tuple[int, ...], dtype: str) -> Case:
    values = torch.randn(shape, dtype=getattr(torch, dtype), device=DEVICE)
    if name == "irfft2":  # PyTorch's result is undefined unless this is a real signal's spectrum
        values = torch.fft.rfft2(torch.fft.irfft2(values)).contiguous()
    size = " x ".join(map(str, shape))
    return Case(f"{name} {size} {dtype}", lambda api, x: getattr(api.fft, name)(x), [pair(values)])


def cases() -> Iterator[Case]:
    return (case(*transform) for transform in TRANSFORMS)
