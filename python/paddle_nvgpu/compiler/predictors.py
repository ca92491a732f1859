"""Creates and runs a predictor whose program is compiled."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import paddle
from paddle import inference

from paddle_nvgpu._backend import DEVICE, native
from paddle_nvgpu._compat.programs import changing_constants
from paddle_nvgpu.compiler import hook, old_models, settings
from paddle_nvgpu.compiler.pipeline import Compiled, Options, compile_program

T = TypeVar("T")

# The compiler chooses the order in memory.
LAYOUT_PASSES = ("transfer_layout_pass", "auto_layout_pass")


class Runner:
    """What belongs to one predictor, and lasts as long."""

    def __init__(self, predictor: Any, options: Options, compiled: Compiled) -> None:
        self.options, self.compiled = options, compiled
        self.input_names = predictor.get_input_names()
        self.replays = None if compiled.obstacle_to_replay else native().Replays(options.device)
        self._named_ports: dict[str, Any] = {}
        self._ports = None
        with contextlib.suppress(ValueError):  # for a model that takes or gives strings or lists
            self._ports = native().Ports(
                compiled.variables, self.input_names, predictor.get_output_names(), []
            )

    def run(self, usual: Callable[..., Any]) -> None:
        self._ports.run(self.replays, usual) if self._ports else usual()
        self._wait()

    def _wait(self) -> None:
        """As Paddle does at the end of a run that is not replayed."""
        if self.replays and native().wait_finds_fault(self.options.device):
            paddle.device.synchronize(f"{DEVICE}:{self.options.device}")

    def port(self, name: str) -> Any:
        if name not in self._named_ports:
            self._named_ports[name] = native().Port(
                self.compiled.variables, name, self.options.device
            )
        return self._named_ports[name]

    def run_with(self, usual: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        are_dense = all(isinstance(each, paddle.Tensor) and each.is_dense() for each in inputs)
        if not self._ports or not are_dense:
            return usual(inputs)
        by_name = {each.name: each for each in inputs}
        if sorted(by_name) == sorted(self.input_names) and len(by_name) == len(inputs):
            inputs = [by_name[name] for name in self.input_names]
        outputs = self._ports.run_with(self.replays, list(inputs), usual)
        self._wait()
        return outputs


def _reason_not_to_compile(config: Any, old_ops: set[str] | None) -> str:
    chosen = settings.of(config)
    if not hook.is_on() or not config.ir_optim() or chosen.only_own_passes:
        return "the compiler is switched off"
    if chosen.loads_saved_model:
        return "use_optimized_model runs no passes"
    if config.shape_range_info_collected():
        return "it collects the ranges of its shapes"
    may_move = old_ops is not None and not chosen.refuses_new_ir
    if old_models.is_old(config) and not (config.new_ir_enabled() or may_move):
        return "it runs on Paddle's old executor"
    return ""


def compiling_config(config: Any, create: Callable[[Any], Any]) -> tuple[Any, Options] | None:
    """A copy of `config` that runs the compiler, if this predictor should be compiled."""
    chosen = settings.of(config)
    old_ops = old_models.translated_ops(config) if old_models.is_old(config) else None
    narrows_ends = chosen.narrows_ends and chosen.precision != "float32"
    if reason := _reason_not_to_compile(config, old_ops):
        if narrows_ends:
            raise NotImplementedError(f"enable_low_precision_io needs the compiler, but {reason}")
        if chosen.precision != "float32":
            warnings.warn(f"the model stays in float32, since {reason}", stacklevel=1)
        return None
    own = inference.Config(config)
    if chosen.saves_model:
        create(inference.Config(config))  # which saves a model that has no op of ours
        own.enable_save_optim_model(False)
    own.enable_new_ir(True)
    own.enable_new_executor(True)
    own.enable_custom_passes([*chosen.own_passes, hook.pass_name()], False)
    changes_values = any(
        changing_constants.OP.fullmatch(name.removeprefix("pd_op.")) for name in old_ops or ()
    )
    for name in LAYOUT_PASSES + (changing_constants.PASSES if changes_values else ()):
        own.delete_pass(name)
    assert chosen.device is not None
    return own, Options(chosen.device, chosen.precision, chosen.excluded, narrows_ends)


def created(
    options: Options, create: Callable[[], T], predictors_in: Callable[[T], Sequence[Any]]
) -> T:
    """Calls `create`, and gives each predictor that it makes the runner of its program."""
    compiler = functools.partial(compile_program, options=options)
    with hook.compiling(compiler, must_work=options.narrows_ends) as results:
        made = create()
    for predictor, compiled in zip(predictors_in(made), results, strict=False):
        if compiled:
            settings.runners[predictor] = Runner(predictor, options, compiled)
    return made
