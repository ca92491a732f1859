"""Compiles and replays a program for `static.Executor`. Its parameters stay live in the scope."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from paddle.base import core
from paddle.base.executor import _StandaloneExecutor

from paddle_nvgpu import _op_order, _places
from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler import hook, pipeline, splitting
from paddle_nvgpu.compiler.source import Source
from paddle_nvgpu.compiler.training import pipeline as training

# A program that does not train, and has fewer ops than this, would not repay compiling.
FEWEST_OPS = 8


def _standalone(program: Any, place: Any, scope: Any, kept: Iterable[str] = ()) -> Any:
    job = core.Job("default")
    job.set_skip_gc_vars(set(kept))
    return _StandaloneExecutor(place, core.Plan([job], {"default": program}), scope)


def _only_child(scope: Any) -> Any:
    [child] = scope._kids()
    # Python would delete it, though its parent does too.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(child))
    return child


def _compile(program: Any, device: int, state: list[str], backward_end: int | None) -> Any:
    parameters = frozenset(state)
    if backward_end is None:
        options = pipeline.Options(device, parameter_names=parameters)
        return hook.compile_now(
            program, functools.partial(pipeline.compile_program, options=options)
        )
    # Nothing can happen between the passes, so they count as one.
    both = training.Options(device, backward_end, backward_end, backward_end, parameters)
    return hook.compile_now(program, functools.partial(training.compile_program, options=both))


class Names(NamedTuple):
    """Of the variables that the first part of a program reads, and of those that it writes."""

    fed: list[str]
    state: list[str]
    results: list[str]


class Passes:
    """The first part of a program, which leaves its results in `scope`."""

    def __init__(self, program: Any, request: Any, has_gradients: bool, names: Names) -> None:
        device = _places.index_of(request.place)
        end = len(program.global_block().ops) if has_gradients else None
        # It owns the fused groups, so it lives as long as the program.
        compiled = self._compiled = _compile(program, device, names.state, end)
        is_replayable = compiled and not compiled.obstacle_to_replay
        if is_replayable and has_gradients:
            is_replayable = compiled.updated.isdisjoint(names.fed)  # which a replay has copies of
        self.replays = native().Replays(device) if is_replayable else None

        for name in names.fed:
            request.scope.var(name).get_tensor()  # so that both parts read the one that is fed
        own = request.scope.new_scope()
        self._executor = _standalone(program, request.place, own, names.results + names.fed)
        self.scope = _only_child(own)
        variables = native().Variables(self.scope)
        self._ports = native().Ports(variables, names.fed, names.results, names.state)

    @contextlib.contextmanager
    def results(self) -> Iterator[None]:
        try:
            self._ports.run(self.replays, lambda: self._executor.run([], False))
            yield
        finally:
            self._ports.clear_outputs()


class CompiledExecutor:
    """Stands for one of Paddle's, which still serves when `applies` is false."""

    def __init__(
        self, usual: Any, applies: Callable[[], bool], rest: Any, passes: Passes | None = None
    ) -> None:
        self._usual, self._applies, self._rest, self._passes = usual, applies, rest, passes

    def run(self, *args: Any) -> Any:
        if not self._applies():
            return self._usual.run(*args)
        first = self._passes.results() if self._passes else contextlib.nullcontext()
        # Paddle does not know what a fused op writes and draws, and a recording sees one thread.
        with _op_order.TRACED.on(), first:
            return self._rest.run(*args)


def compiled(program: Any, usual: Any, request: Any) -> Any:
    """What runs `program`, which has its fetches, in place of the `usual` executor."""
    if not training.is_compilable(program) or not (source := hook.compile_now(program, Source)):
        return usual
    end, device = splitting.end_of_passes(source), _places.index_of(request.place)
    work = [op for op in source.ops[:end] if op.name not in splitting.REPEATABLE]
    has_gradients = any(map(splitting.is_gradient, work))
    trains = has_gradients and source.first_update() is not None
    if not trains and len(work) < FEWEST_OPS:
        return usual
    read = source.variables_read_before(end)
    fed = [name for name in read if name in (request.feed or ())]
    state = [name for name in read if name not in fed]
    variables = native().Variables(request.scope)
    # A fused op would update a copy of statistics that lie elsewhere.
    lies_here = variables.check_of_place(state, device)

    def applies() -> bool:
        return hook.suits_training() and bool(lies_here())

    if not all(map(variables.describe, state)):
        return usual
    if cut := splitting.find_cut(source, end):
        passes = Passes(
            splitting.first_part(program, cut),
            request,
            has_gradients,
            Names(fed, state, list(cut.handed_over)),
        )
        rest = _standalone(splitting.second_part(program, cut), request.place, passes.scope)
        return CompiledExecutor(usual, applies, rest, passes)
    if not trains:
        return usual
    whole = program.clone()
    _compile(whole, device, state, end)
    return CompiledExecutor(usual, applies, _standalone(whole, request.place, request.scope))
