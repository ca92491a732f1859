"""Applications are told that CUDA is there. Paddle is not, since it would go on to call C++ that
the CPU wheel lacks."""

from __future__ import annotations

import functools
import importlib.metadata
import sys
from collections.abc import Callable
from typing import Any

from paddle.base import core, framework

from paddle_nvgpu import _backend, _places, _registry
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


def _module_at(depth: int) -> str:
    if sys.version_info >= (3, 12):
        return str(sys._getframemodulename(depth + 1))
    return str(sys._getframe(depth + 1).f_globals.get("__name__"))


def application_is_asking(depth: int = 1) -> bool:
    """Whether the frame `depth` above the caller's is outside Paddle and this package."""
    module = _module_at(depth + 1)
    if module.startswith("paddle.jit.sot."):  # `to_static` makes calls through one frame of its own
        module = _module_at(depth + 2)
    return module.partition(".")[0] not in ("paddle", "paddle_nvgpu")


def _answering(answer: Callable[..., Any], truth: Any) -> Any:
    if isinstance(truth, property):
        return property(_answering(answer, truth.fget), doc=truth.__doc__)

    def question(*args: Any) -> Any:
        return answer(*args) if application_is_asking() else truth(*args)

    return question


def _graph_runs_on_gpu(_: Any) -> bool:
    return _places.is_ours(framework._current_expected_place_())


class _DeviceName:
    """Applications compare the current device's name with "gpu", unless they have set ours."""

    ours_was_set = False

    @classmethod
    def set(cls, original: Callable[[Any], Any], device: Any) -> Any:
        place = original(device)
        if _places.is_ours(place) and application_is_asking(depth=2):
            cls.ours_was_set = isinstance(device, str) and device.startswith(_backend.DEVICE)
        return place

    @classmethod
    def get(cls, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        name = original(*args, **kwargs)
        if cls.ours_was_set or not isinstance(name, str) or not application_is_asking(depth=2):
            return name
        return name.replace(_backend.DEVICE, "gpu")


def _cuda_version() -> str:
    major, rest = divmod(_backend.native().cuda_version, 1000)
    return f"{major}.{rest // 10}"


def _cudnn_version() -> str:
    return ".".join(importlib.metadata.version(_backend.wheel_of("cudnn")).split(".")[:3])


def _cudnn_number() -> int:
    major, minor, patch = map(int, _cudnn_version().split("."))
    return 10_000 * major + 100 * minor + patch


def _nccl_version() -> str:
    return str(_backend.native().nccl_version())


def _architectures() -> list[int]:
    """Those of the cards in sight, which the kernels run on or the plugin would not have loaded."""
    return sorted({device["capability"] for device in _backend.native().devices()})


def _lies_on_gpu(tensor: Any) -> bool:
    return _places.is_ours(tensor.place)


def _has_kernel(op_type: str) -> bool:
    """The CPU route counts, and so does an op that needs no kernel on any device."""
    kernel = core._get_phi_kernel_name(op_type)
    backends = {key.backend for key in _registry.signatures(kernel)}
    return bool(backends & {_backend.DEVICE, _registry.BUILT_IN}) or core.op_support_gpu(op_type)


ANSWERS: dict[str, Callable[..., Any]] = {
    "paddle.base.core.is_compiled_with_cuda": lambda: True,
    "paddle.base.framework.is_compiled_with_cuda": lambda: True,
    "paddle.version.cuda": _cuda_version,
    "paddle.version.cuda_archs": _architectures,
    "paddle.version.cudnn": _cudnn_version,
    "paddle.version.nccl": _nccl_version,
    "paddle.device.get_cudnn_version": _cudnn_number,
    "paddle.base.core.op_support_gpu": _has_kernel,
    "paddle.base.core.Place.is_gpu_place": _places.is_ours,
    "paddle.Tensor.is_cuda": _lies_on_gpu,
    "paddle.pir.Value.is_cuda": _graph_runs_on_gpu,
}
for _target, _answer in ANSWERS.items():
    fix.rebuilds(_target)(functools.partial(_answering, _answer))
fix.defines("paddle.base.core.cudnn_version")(_cudnn_number)
fix.defines("paddle.base.core.get_cuda_device_count")(_places.count)
fix.defines("paddle.base.core.get_cuda_current_device_id")(_places.index_of)
fix.around("paddle.device.set_device")(_DeviceName.set)
fix.around("paddle.device.get_device")(_DeviceName.get)
