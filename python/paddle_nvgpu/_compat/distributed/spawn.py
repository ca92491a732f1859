"""Tells the processes of `paddle.distributed.spawn` to use the device's collectives.

Paddle picks them, but does not pass the choice on, so each process would move to the CPU.
"""

from __future__ import annotations

import importlib
from typing import Any

# `paddle.distributed.spawn` is the function, which hides the module.
_module: Any = importlib.import_module("paddle.distributed.spawn")
_original = _module._prepare_trainer_env


def _environment(cluster: Any, trainer: Any, backend: str | None = None) -> dict[str, str]:
    environment: dict[str, str] = _original(cluster, trainer, backend)
    if backend == "xccl":
        environment["PADDLE_DISTRI_BACKEND"] = backend
    return environment


def apply() -> None:
    _module._prepare_trainer_env = _environment
