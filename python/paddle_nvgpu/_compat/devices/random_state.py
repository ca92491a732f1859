"""Makes the generator that `paddle.seed` returns, and a state from the CPU, work on the device."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]
CPU = -1  # a state's device

# What the other generators' states were when `SeededGenerator` gave out one of these.
_companions: weakref.WeakKeyDictionary[Any, list[tuple[Any, Any]]] = weakref.WeakKeyDictionary()


def _device_generator(device: int | None = None) -> Any:
    return core.default_custom_device_generator(_places.place_of(device))


def _device_generators() -> list[Any]:
    return [_device_generator(device) for device in range(_places.count())]


def _new_state(device: int, seed: int, offset: int) -> Any:
    state = core.GeneratorState.__new__(core.GeneratorState)
    state.__setstate__((device, seed if seed < 2**63 else seed - 2**64, offset))
    return state


def _next_number(state: Any) -> int:
    generator = core.Generator()
    generator.set_state(state)
    return int(generator.random())


def _for_device(state: Any, device: int) -> Any:
    """The device draws by seed and offset, and the CPU keeps its progress in an engine instead."""
    source, seed, offset = state.__getstate__()[:3]
    if source == CPU and (progress := _next_number(state)) != _next_number(
        _new_state(CPU, seed, 0)
    ):
        offset = progress >> 1
    return _new_state(device, seed, offset)


@fix.around(
    "paddle.base.core.Generator.set_state", "paddle.base.core.Generator.register_state_index"
)
def _take_state(original: Original, self: Any, state: Any) -> Any:
    for device, generator in enumerate(_device_generators()):
        if self is generator and isinstance(state, core.GeneratorState):
            return original(self, _for_device(state, device))
    return original(self, state)


class SeededGenerator(core.Generator):
    """Stands for all that `paddle.seed` seeds. Its state is the current device's."""

    def manual_seed(self, seed: int) -> SeededGenerator:
        for generator in (core.default_cpu_generator(), *_device_generators()):
            generator.manual_seed(seed)
        return self

    def seed(self) -> int:
        self.manual_seed(seed := int(core.default_cpu_generator().seed()))
        return seed

    def get_state(self) -> Any:
        state = _device_generator().get_state()
        everyone = (core.default_cpu_generator(), *_device_generators())
        _companions[state] = [(generator, generator.get_state()) for generator in everyone]
        return state

    def set_state(self, state: Any) -> None:
        if state in _companions:
            for generator, companion in _companions[state]:
                generator.set_state(companion)
            return
        source, seed, _ = state.__getstate__()[:3]
        core.default_cpu_generator().set_state(state if source == CPU else _new_state(CPU, seed, 0))
        _device_generator().set_state(state)

    def initial_seed(self) -> int:
        return int(_device_generator().initial_seed())

    def random(self) -> int:
        return int(core.default_cpu_generator().random())

    def get_state_index(self) -> int:
        return int(_device_generator().get_state_index())

    def set_state_index(self, index: int) -> None:
        _device_generator().set_state_index(index)

    def register_state_index(self, state: Any) -> int:
        return int(_device_generator().register_state_index(state))


@fix.around("paddle.seed")
def _seed(original: Original, seed: int) -> Any:
    """Paddle returns the CPU's generator, and seeds the devices only in eager mode on one."""
    of_the_cpu = original(seed)
    for generator in _device_generators():
        generator.manual_seed(int(seed))
    is_current = _places.is_ours(paddle.framework._current_expected_place_())
    return SeededGenerator() if is_current else of_the_cpu


@fix.probe
def _is_needed() -> bool:
    generator = paddle.seed(1)
    state, first = generator.get_state(), paddle.rand([]).item()
    generator.set_state(state)
    return bool(paddle.rand([]).item() != first)
