"""Tells the processes of `paddle.distributed.spawn` to use the device's collectives.

Paddle picks them, but does not pass the choice on, so each process would move to the CPU.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from paddle.distributed.utils import launch_utils

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


# Paddle's name for the collectives of any plugin.
BACKEND = "xccl"


@fix.around("paddle.distributed.utils.launch_utils._prepare_trainer_env")
def _environment(
    original: Callable[..., dict[str, str]], cluster: Any, trainer: Any, backend: str | None = None
) -> dict[str, str]:
    environment = original(cluster, trainer, backend)
    if backend == BACKEND:
        environment["PADDLE_DISTRI_BACKEND"] = backend
    return environment


@fix.probe
def _is_needed() -> bool:
    cluster = SimpleNamespace(trainers_nranks=lambda: 1, trainers_endpoints=lambda: ["here"])
    trainer = SimpleNamespace(gpus=[0], rank=0, endpoint="here")
    return "PADDLE_DISTRI_BACKEND" not in launch_utils._prepare_trainer_env(
        cluster, trainer, BACKEND
    )
