"""Compiles a predictor's program into fused kernels, and replays it once its shapes repeat."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import paddle
from paddle.inference import PrecisionType

from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import settings

fix = Fix(__name__, Kind.SPEED)

T = TypeVar("T")
Original = Callable[..., Any]
CONFIG, PREDICTOR = "paddle.inference.Config", "paddle.inference.Predictor"

# A pool's predictors have Python objects only while something refers to them.
_members: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()


@functools.cache
def _predictors() -> Any:
    """Imported by the first predictor, so that other programs start sooner."""
    from paddle_nvgpu.compiler import predictors

    return predictors


@fix.around(f"{CONFIG}.__init__")
def _construct(original: Original, config: Any, *args: Any, **kwargs: Any) -> None:
    original(config, *args, **kwargs)
    if args and isinstance(args[0], paddle.inference.Config):
        settings.inherit(config, args[0])


@fix.around(f"{CONFIG}.enable_custom_device")
def _enable_device(
    original: Original,
    config: Any,
    device_type: str,
    device_id: int = 0,
    precision: Any = PrecisionType.Float32,
) -> None:
    """Paddle's own pass for half precision knows only the kernels of a CUDA build."""
    is_ours, chosen = device_type == DEVICE, settings.of(config)
    original(config, device_type, device_id, PrecisionType.Float32 if is_ours else precision)
    chosen.device = device_id if is_ours else None
    chosen.device_precision = settings.precision_named(precision)


@fix.around(f"{CONFIG}.exp_disable_mixed_precision_ops")
def _exclude(original: Original, config: Any, names: Iterable[str]) -> None:
    original(config, names)
    settings.of(config).excluded = frozenset(names)


@fix.around(f"{CONFIG}.enable_low_precision_io")
def _narrow_ends(original: Original, config: Any, x: bool = True) -> None:
    chosen = settings.of(config)
    if chosen.device is None or chosen.precision == "float32":
        original(config, x)  # which refuses it
    chosen.narrows_ends = x


@fix.around(f"{CONFIG}.enable_custom_passes")
def _own_passes(
    original: Original, config: Any, passes: Sequence[str] = (), custom_pass_only: bool = False
) -> None:
    original(config, list(passes), custom_pass_only)
    chosen = settings.of(config)
    chosen.own_passes, chosen.only_own_passes = tuple(passes), custom_pass_only


@fix.around(f"{CONFIG}.enable_new_ir")
def _new_ir(original: Original, config: Any, x: bool = True) -> None:
    original(config, x)
    settings.of(config).refuses_new_ir = not x


@fix.around(f"{CONFIG}.enable_save_optim_model")
def _save_model(original: Original, config: Any, save_optimized_model: bool = False) -> None:
    original(config, save_optimized_model)
    settings.of(config).saves_model = save_optimized_model


@fix.around(f"{CONFIG}.use_optimized_model")
def _load_saved_model(original: Original, config: Any, x: bool = True) -> None:
    original(config, x)
    settings.of(config).loads_saved_model = x


@fix.around(f"{CONFIG}.set_model_buffer")
def _set_buffer(original: Original, config: Any, program: Any, size: int, *weights: Any) -> None:
    original(config, program, size, *weights)
    data = program.encode() if isinstance(program, str) else bytes(program)
    settings.of(config).program_in_memory = data[:size]


@fix.around(f"{CONFIG}.enable_cinn")
def _enable_cinn(_original: Original, _config: Any) -> None:
    settings.announce_stand_in("CINN")


def _compiled(config: Any, create: Callable[[Any], T], members: Callable[[T], Sequence[Any]]) -> T:
    """Calls `create` with a config that compiles, and gives the predictors their runners."""
    if not isinstance(config, paddle.inference.Config) or settings.of(config).device is None:
        return create(config)
    plain_create = inspect.unwrap(paddle.inference.create_predictor)
    if not (found := _predictors().compiling_config(config, plain_create)):
        return create(config)
    own, options = found
    made: T = _predictors().created(options, lambda: create(own), members)
    return made


@fix.around("paddle.inference.create_predictor")
def _create(original: Original, config: Any) -> Any:
    return _compiled(config, original, lambda made: [made])


@fix.around(f"{PREDICTOR}.__init__")
def _construct_predictor(original: Original, predictor: Any, config: Any) -> None:
    _compiled(config, functools.partial(original, predictor), lambda _: [predictor])


@fix.around("paddle.inference.PredictorPool.__init__")
def _create_pool(original: Original, pool: Any, config: Any, size: int) -> None:
    def members(_: None) -> list[Any]:
        return _members.setdefault(pool, [pool.retrieve(at) for at in range(size)])

    _compiled(config, lambda own: original(pool, own, size), members)


@fix.around(f"{PREDICTOR}.clone")
def _clone(original: Original, predictor: Any) -> Any:
    if not (runner := settings.runners.get(predictor)):
        return original(predictor)
    return _predictors().created(runner.options, lambda: original(predictor), lambda made: [made])


@fix.around(f"{PREDICTOR}.run")
def _run(original: Original, predictor: Any, inputs: Any = None) -> Any:
    usual, runner = functools.partial(original, predictor), settings.runners.get(predictor)
    if inputs is None:
        return runner.run(usual) if runner else usual()
    return (
        runner.run_with(usual, inputs)
        if runner and isinstance(inputs, list | tuple)
        else usual(inputs)
    )


@fix.around(f"{PREDICTOR}.register_input_hook", f"{PREDICTOR}.register_output_hook")
def _register_hook(original: Original, predictor: Any, *args: Any) -> None:
    """A replay would call no hook."""
    if runner := settings.runners.get(predictor):
        runner.replays = None
    original(predictor, *args)


@fix.around(f"{PREDICTOR}.try_shrink_memory")
def _shrink(original: Original, predictor: Any) -> Any:
    if (runner := settings.runners.get(predictor)) and runner.replays:
        runner.replays.clear()
    return original(predictor)


@fix.probe
def _is_needed() -> bool:
    return not paddle.is_compiled_with_cinn()
