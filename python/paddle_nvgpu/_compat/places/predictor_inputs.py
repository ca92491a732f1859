"""Gives a predictor that computes on the CPU copies of the inputs that lie on the device.

New tensors lie there once this plugin is installed, so a program that has always run its predictor
on the CPU would crash.
"""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle import inference

from paddle_nvgpu import _places
from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(
    __name__,
    Kind.FAULT,
    after=["predictor", "dense_inputs", "compiled_predictors", "predictor_transfers"],
)

Original = Callable[..., Any]

# The configurations, pools and predictors that name a device. None of them can be asked.
_on_device: weakref.WeakSet[Any] = weakref.WeakSet()
# For each of the other predictors, by name, the device's tensors that it shares with the program.
_shared: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()
# For each of their input handles, that table and the input's name.
_entry_of: weakref.WeakKeyDictionary[Any, tuple[dict[str, Any], str]] = weakref.WeakKeyDictionary()


def _inherit(child: Any, parent: Any) -> Any:
    if parent in _on_device:
        _on_device.add(child)
    return child


@fix.around("paddle.inference.Config.enable_custom_device")
def _enable_device(original: Original, config: Any, *args: Any, **kwargs: Any) -> None:
    original(config, *args, **kwargs)
    _on_device.add(config)


@fix.around(
    "paddle.inference.Config.__init__",
    "paddle.inference.Predictor.__init__",
    "paddle.inference.PredictorPool.__init__",
)
def _construct(original: Original, self: Any, *args: Any, **kwargs: Any) -> None:
    original(self, *args, **kwargs)
    if args and isinstance(args[0], inference.Config):
        _inherit(self, args[0])


@fix.around(
    "paddle.inference.create_predictor",
    "paddle.inference.Predictor.clone",
    "paddle.inference.PredictorPool.retrieve",
)
def _derive(original: Original, parent: Any, *args: Any) -> Any:
    return _inherit(original(parent, *args), parent)


@fix.around("paddle.inference.Predictor.get_input_handle")
def _input_handle(original: Original, predictor: Any, name: str) -> Any:
    handle = original(predictor, name)
    if predictor not in _on_device:
        _entry_of[handle] = _shared.setdefault(predictor, {}), name
    return handle


def _lies_on_device(data: Any) -> bool:
    if isinstance(data, paddle.base.core.DenseTensor):
        return _places.is_ours(data._place())
    return is_eager_on_device(data)


@fix.around("paddle.inference.Tensor.copy_from_cpu")
def _copy_in(original: Original, self: Any, data: Any) -> None:
    if self in _entry_of:
        table, name = _entry_of[self]
        table.pop(name, None)
    original(self, data)


@fix.around("paddle.inference.Tensor.share_external_data")
def _share(original: Original, self: Any, data: Any) -> None:
    """The tensor may change before the run, so it is copied only then."""
    if self in _entry_of:
        table, name = _entry_of[self]
        if _lies_on_device(data):
            table[name] = data
            return
        table.pop(name, None)
    original(self, data)


@fix.around("paddle.inference.Predictor.run")
def _run(original: Original, predictor: Any, inputs: Any = None) -> Any:
    if inputs is None:
        for name, data in list(_shared.get(predictor, {}).items()):
            predictor.get_input_handle(name)._copy_from_cpu_bind(np.array(data, order="C"))
        return original(predictor)
    if predictor not in _on_device and isinstance(inputs, list | tuple):
        inputs = [each.detach().cpu() if is_eager_on_device(each) else each for each in inputs]
    return original(predictor, inputs)


@fix.probe
def _is_needed() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(
            paddle.nn.Linear(1, 1), f"{folder}/model", [paddle.static.InputSpec([1, 1])]
        )
        config = inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        predictor = inference.create_predictor(config)
    x = paddle.ones([1, 1])
    predictor.get_input_handle(*predictor.get_input_names()).share_external_data(x)
    return raises(predictor.run, "is not supported")
