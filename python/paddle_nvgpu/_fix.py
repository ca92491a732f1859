"""How a module declares a fix to Paddle's Python.

    fix = Fix(__name__, Kind.SPEED, after=["another_fix_of_the_same_target"])

    @fix.around("paddle.signbit")
    def _signbit(original, x, name=None): ...

    @fix.probe
    def _is_needed() -> bool: ...

The fix has its module's name, and the first paragraph of the module's docstring describes it.
Declaring changes nothing: `apply` does. A target changes under all of Paddle's names for it, unless
it is declared with `everywhere=False`.
"""

from __future__ import annotations

import enum
import functools
import sys
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeVar

from paddle_nvgpu import _patching
from paddle_nvgpu._patching import Patch

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class Kind(enum.Enum):
    FEATURE = "enables a feature"
    FAULT = "mends a fault"
    SPEED = "saves time"


class Fix:
    """`after` names the fixes that it wraps, where they share a target.

    `when` tells whether this process has a use for it.
    """

    def __init__(
        self,
        module: str,
        kind: Kind,
        *,
        after: Sequence[str] = (),
        when: Callable[[], bool] = lambda: True,
    ) -> None:
        self.module, self.name = module, module.rpartition(".")[2]
        self.kind, self.after, self.when = kind, tuple(after), when
        self.patches: list[Patch] = []
        self.targets: list[str] = []
        self.is_needed: Callable[[], bool] | None = None
        self._setup: Callable[[], None] = lambda: None

    @property
    def summary(self) -> str:
        return " ".join((sys.modules[self.module].__doc__ or "").split("\n\n")[0].split())

    def _add(self, targets: Sequence[str], make: Callable[[Any], Any], **options: bool) -> None:
        self.patches += [Patch(target, make, **options) for target in targets]
        self.targets += targets

    def around(self, *targets: str) -> Callable[[F], F]:
        """The function stands for each target, and gets the original as its first argument."""

        def declare(function: F) -> F:
            self._add(targets, functools.partial(_patching.wrapping, function))
            return function

        return declare

    def rebuilds(self, *targets: str, everywhere: bool = True) -> Callable[[F], F]:
        """The function gets each target once and returns its stand-in, which saves a call."""

        def declare(function: F) -> F:
            def make(original: Any) -> Any:
                made = function(original)
                is_function = isinstance(made, FunctionType)
                return _patching.resembling(original, made) if is_function else made

            self._add(targets, make, everywhere=everywhere)
            return function

        return declare

    def defines(self, *targets: str, everywhere: bool = True) -> Callable[[T], T]:
        """The function, class or property becomes each target, whether Paddle has one or not."""

        def declare(value: T) -> T:
            def make(original: Any) -> Any:
                is_ours = isinstance(value, FunctionType) and value.__module__.startswith(
                    "paddle_nvgpu"
                )
                if is_ours and everywhere and callable(original):
                    return _patching.resembling(original, _patching.copy_of(value))
                return value

            self._add(targets, make, must_exist=False, everywhere=everywhere)
            return value

        return declare

    def setup(self, *targets: str) -> Callable[[Callable[[], None]], Callable[[], None]]:
        """The function makes one change of any other kind. It runs last, since none undoes it."""

        def declare(function: Callable[[], None]) -> Callable[[], None]:
            self._setup = function
            self.targets += targets
            return function

        return declare

    def probe(self, function: Callable[[], bool]) -> Callable[[], bool]:
        """The function tells whether Paddle still needs the fix. A crash means that it does.

        It runs on the device, in a process that has no fixes and that other probes share.
        """
        self.is_needed = function
        return function

    def apply(self, patcher: _patching.Patcher) -> None:
        with patcher.all_or_nothing():
            for patch in self.patches:
                patcher.apply(patch)
            self._setup()
