"""Moves the tensors of `predictor.run([...])` to where the predictor computes.

Paddle hands them to its kernels as they are. New tensors lie on the GPU once this plugin is
installed, so a program that has always run its predictor on the CPU would crash.
"""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle import inference

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["predictor"])

Original = Callable[..., Any]

# Of predictors, and of the configurations that name a device. Neither can be asked.
_place_of: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


@fix.around("paddle.inference.Config.enable_custom_device")
def _enable_device(
    original: Original, config: Any, device_type: str, device_id: int = 0, *args: Any, **kwargs: Any
) -> None:
    original(config, device_type, device_id, *args, **kwargs)
    _place_of[config] = paddle.CustomPlace(device_type, device_id)


@fix.around("paddle.inference.Config.__init__")
def _configure(original: Original, config: Any, *args: Any, **kwargs: Any) -> None:
    original(config, *args, **kwargs)
    if args and isinstance(args[0], inference.Config) and args[0] in _place_of:  # a copy
        _place_of[config] = _place_of[args[0]]


@fix.around("paddle.inference.create_predictor")
def _create(original: Original, config: Any) -> Any:
    predictor = original(config)
    _place_of[predictor] = _place_of.get(config, paddle.CPUPlace())
    return predictor


@fix.around("paddle.inference.Predictor.clone")
def _clone(original: Original, predictor: Any, *args: Any) -> Any:
    clone = original(predictor, *args)
    _place_of[clone] = _place_of.get(predictor)
    return clone


def _moved(tensor: Any, place: Any) -> Any:
    if not isinstance(tensor, paddle.Tensor) or tensor.place._equals(place):
        return tensor
    ours = _places.is_ours(tensor.place) or _places.is_ours(place)
    return tensor._copy_to(place, True) if ours else tensor


@fix.around("paddle.inference.Predictor.run")
def _run(original: Original, predictor: Any, inputs: Any = None) -> Any:
    if inputs is None:
        return original(predictor)
    if (place := _place_of.get(predictor)) is not None and isinstance(inputs, list | tuple):
        inputs = [_moved(tensor, place) for tensor in inputs]
    return original(predictor, inputs)


@fix.probe
def _is_needed() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(
            paddle.nn.Linear(1, 1), f"{folder}/model", [paddle.static.InputSpec([1, 1])]
        )
        config = inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        config.enable_custom_device(DEVICE)
        predictor = inference.create_predictor(config)
    return raises(lambda: predictor.run([paddle.ones([1, 1]).cpu()]), "is not on the device")
