"""Gives dense tensors to the two parts of Paddle that copy a device's memory as it lies.

A DataLoader and a predictor's `share_external_data` ignore the strides of a view, such as a batch
of transposed images.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import dense_copy, is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


def _dense(value: Any) -> Any:
    return dense_copy(value) if is_eager_on_device(value) and not value.is_contiguous() else value


@fix.around("paddle.io.dataloader.dataloader_iter._flatten_batch")
def _flatten_batch(original: Callable[[Any], Any], batch: Any) -> Any:
    fields, structure = original(batch)
    return [_dense(field) for field in fields], structure


@fix.around("paddle.inference.Tensor.share_external_data")
def _share(original: Callable[[Any, Any], None], handle: Any, data: Any) -> None:
    """The predictor keeps only an address, so the tensor itself becomes dense."""
    original(handle, data.contiguous() if is_eager_on_device(data) else data)


@fix.probe
def _is_needed() -> bool:
    view = paddle.arange(6.0).reshape([2, 3]).T
    loader = paddle.io.DataLoader([0], collate_fn=lambda _: [view])
    return bool(next(iter(loader))[0].tolist() != view.tolist())
