"""Serves `paddle.tensorrt.export`, and so PaddleOCR's `use_tensorrt`, with our compiler."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import settings

fix = Fix(__name__, Kind.FEATURE)

PADDLEX_CACHE = (".cache", "paddle", "trt")
# For each model that PaddleX takes to be in its cache, the real files and the precision.
_stand_ins: dict[Path, tuple[Path, Path, str]] = {}


class PrecisionMode(enum.Enum):
    FP32 = "FP32"
    FP16 = "FP16"
    BF16 = "BF16"
    INT8 = "INT8"


DTYPES = {PrecisionMode.FP16: "float16", PrecisionMode.BF16: "bfloat16"}


class Input:
    """TensorRT needs a range of shapes for each input. The compiler's kernels take any."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(kwargs)


@dataclass
class TensorRTConfig:
    """Only `save_model_dir`, `precision_mode` and `ops_run_float` have any effect."""

    inputs: Any
    min_subgraph_size: int = 3
    save_model_dir: str | None = None
    disable_ops: Any = None
    precision_mode: PrecisionMode = PrecisionMode.FP32
    ops_run_float: Any = None
    optimization_level: int = 3
    disable_passes: Any = field(default_factory=list)
    workspace_size: int = 1 << 30
    use_cuda_graph: bool = False
    refit_params_path: str | None = None
    disable_logging: bool = True


def convert(model_path: str, config: TensorRTConfig) -> None:
    """Saves the model as `config.save_model_dir`, in its precision, for a predictor to run."""
    from paddle_nvgpu.compiler import converting

    settings.announce_stand_in("TensorRT")
    programs = [Path(f"{model_path}{suffix}") for suffix in (".json", ".pdmodel")]
    if not (found := next(filter(Path.is_file, programs), None)):
        raise FileNotFoundError(f"there is no model {programs[0]} or {programs[1]}")
    if not config.save_model_dir:
        raise ValueError("the TensorRTConfig needs a save_model_dir")
    files = found, Path(f"{model_path}.pdiparams")
    target, dtype = (
        Path(f"{config.save_model_dir}.json"),
        DTYPES.get(config.precision_mode, "float32"),
    )
    # PaddleX would use a saved file again whatever precision it is asked for later.
    if target.parent.parts[-3:] == PADDLEX_CACHE:
        _stand_ins[target] = *files, dtype
        return
    kept = [config.ops_run_float] if isinstance(config.ops_run_float, str) else config.ops_run_float
    excluded = [name.removeprefix("pd_op.") for name in kept or ()]
    converting.convert(files, (target, target.with_suffix(".pdiparams")), dtype, excluded=excluded)


@fix.around("paddle.inference.Config.__init__")
def _construct(original: Callable[..., None], config: Any, *args: Any, **kwargs: Any) -> None:
    if not (args and isinstance(args[0], str) and (found := _stand_ins.get(Path(args[0])))):
        original(config, *args, **kwargs)
        return
    program, parameters, dtype = found
    original(config, str(program), str(parameters))
    settings.of(config).engine_precision = dtype


@fix.defines("paddle.inference.Config.enable_tensorrt_engine")
def _enable_engine(
    config: Any,
    workspace_size: int = 1 << 30,
    max_batch_size: int = 1,
    min_subgraph_size: int = 3,
    precision_mode: Any = paddle.inference.PrecisionType.Float32,
    *args: Any,
    **kwargs: Any,
) -> None:
    settings.announce_stand_in("TensorRT")
    settings.of(config).engine_precision = settings.precision_named(precision_mode)


@fix.setup("paddle.tensorrt")
def _add_modules() -> None:
    package, export = ModuleType("paddle.tensorrt"), ModuleType("paddle.tensorrt.export")
    for module in (package, export):
        vars(module).update(
            {each.__name__: each for each in (Input, PrecisionMode, TensorRTConfig)}
        )
        vars(module)["convert"] = convert
        sys.modules[module.__name__] = module
    vars(package).update(export=export, __path__=[])
    vars(paddle)["tensorrt"] = package
