"""The programs that use the same parameters share the memory of their replays.

Paddle traces a function again for a new shape, and each trace would keep a step's activations.
"""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from typing import Any

from paddle_nvgpu._backend import native

# How many calls that all await their backward passes are replayed.
MOST_AT_ONCE = 4


class Family:
    def __init__(self, device: int) -> None:
        self._device = device
        self._replays: list[Any] = []

    def free_replays(self) -> Any:
        """If all are in use, one that will run the program the usual way."""
        for replays in self._replays:
            if replays.is_free():
                return replays
        if len(self._replays) < MOST_AT_ONCE:
            self._replays.append(native().Replays(self._device))
        return self._replays[-1]

    def figures(self) -> list[tuple[int, int, str]]:
        return [replays.figures() for replays in self._replays]


_families: weakref.WeakValueDictionary[Hashable, Family] = weakref.WeakValueDictionary()


def family_of(parameters: Sequence[Any], device: int, is_training: bool) -> Family:
    if not parameters:
        return Family(device)
    return _families.setdefault((device, is_training, *map(id, parameters)), Family(device))
