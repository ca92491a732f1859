"""Replacing a part of Paddle under all the names that Paddle knows it by, in a way that undoes."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any, NamedTuple

Function = Callable[..., Any]
# A class or a module's namespace, and a name in it.
Slot = tuple[Any, str]

ABSENT: Any = object()


class Patch(NamedTuple):
    target: str
    # From the original, or from None if `must_exist` is off and there is none, to its stand-in.
    make: Callable[[Any], Any]
    must_exist: bool = True
    # Whether Paddle's other names for the original change too.
    everywhere: bool = True


def find(path: str) -> Any:
    """A module comes before an attribute, since `paddle.amp.auto_cast` names both."""
    if path in sys.modules:
        return sys.modules[path]
    parent, _, name = path.rpartition(".")
    found = getattr(find(parent), name, ABSENT) if parent else ABSENT
    return importlib.import_module(path) if found is ABSENT else found


def resembling(original: Function, replacement: Function) -> Function:
    """Gives `replacement` the name, docstring and signature of `original`."""
    functools.update_wrapper(replacement, original)
    if hasattr(original, "__objclass__"):  # a method in C names no module, which pickle needs
        replacement.__module__ = original.__objclass__.__module__
    # `inspect.getfullargspec` does not follow `__wrapped__`.
    is_plain = isinstance(original, FunctionType) and not hasattr(original, "__wrapped__")
    if is_plain or getattr(original, "__text_signature__", None):
        with contextlib.suppress(ValueError):  # for a text that does not parse
            vars(replacement)["__signature__"] = inspect.signature(original)
    return replacement


def copy_of(function: Any, namespace: dict[str, Any] | None = None) -> Function:
    copy = FunctionType(
        function.__code__,
        namespace or function.__globals__,
        None,
        function.__defaults__,
        function.__closure__,
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(copy, function, updated=())


def wrapping(function: Function, original: Function) -> Function:
    """A stand-in for `original` that calls `function` with it and the caller's arguments."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(original, *args, **kwargs)

    return resembling(original, wrapper)


class _Closure:
    """A function's free variables, with as much of a dictionary as a holder needs."""

    def __init__(self, function: FunctionType) -> None:
        self._cells = dict(
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )

    def get(self, name: str, default: Any = None) -> Any:
        with contextlib.suppress(ValueError):  # for a cell that is empty
            return self._cells[name].cell_contents
        return default

    def items(self) -> list[tuple[str, Any]]:
        return [(name, self.get(name)) for name in self._cells]

    def update(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self._cells[name].cell_contents = value


def _holders() -> Iterator[Any]:
    paddle = find("paddle")
    for name, module in list(sys.modules.items()):
        if name == "paddle" or name.startswith("paddle."):
            yield getattr(module, "__dict__", {})
    # `paddle.device` is a callable copy of the module that its functions live in.
    yield paddle.device.device_guard.__init__.__globals__
    # `paddle.tensor` is an object that stands for both a module and a function.
    yield from (vars(paddle.tensor), paddle.Tensor, paddle.pir.Value)
    # An operator of a graph's values holds its function, and tells `/` by comparing that.
    for name, method in vars(paddle.pir.Value).items():
        if name.startswith("__") and isinstance(method, FunctionType):
            yield _Closure(method)


def _members(holder: Any) -> Any:
    return vars(holder) if isinstance(holder, type) else holder


def _write(holder: Any, name: str, value: Any) -> None:
    if not isinstance(holder, type):
        holder.pop(name) if value is ABSENT else holder.update({name: value})
    elif value is ABSENT:
        delattr(holder, name)
    else:
        setattr(holder, name, value)


def _name_after(owner: Any, path: str, name: str, function: Function) -> None:
    """Pickle finds a function by its name, and the original's still leads to the original."""
    if isinstance(owner, type):
        function.__module__, function.__qualname__ = (
            owner.__module__,
            f"{owner.__qualname__}.{name}",
        )
    else:  # `paddle._C_ops` has overwritten its own name
        is_module = sys.modules.get(path) is owner
        function.__module__, function.__qualname__ = path if is_module else owner.__name__, name


class Patcher:
    """Looks through Paddle's modules once, so it serves for one round of changes."""

    def __init__(self) -> None:
        self._slots: defaultdict[int, list[Slot]] = defaultdict(list)
        self._journal: list[tuple[Any, str, Any]] = []
        for holder in _holders():
            for name, value in _members(holder).items():
                if issubclass(type(value), (FunctionType, BuiltinFunctionType, type)):
                    self._slots[id(value)].append((holder, name))

    def apply(self, patch: Patch) -> None:
        path, _, name = patch.target.rpartition(".")
        owner = find(path)
        original = getattr(owner, name) if patch.must_exist else getattr(owner, name, None)
        replacement = patch.make(original)
        if not patch.everywhere and getattr(replacement, "__wrapped__", ABSENT) is original:
            _name_after(owner, path, name, replacement)
        self._set(owner if isinstance(owner, type) else vars(owner), name, replacement)
        for holder, alias in list(self._slots[id(original)]) if patch.everywhere else ():
            if _members(holder).get(alias) is original:
                self._set(holder, alias, replacement)

    def _set(self, holder: Any, name: str, value: Any) -> None:
        before = _members(holder).get(name, ABSENT)
        _write(holder, name, value)
        self._journal.append((holder, name, before))
        self._slots[id(value)].append((holder, name))

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        self._journal.clear()
        try:
            yield
        except BaseException:
            for change in reversed(self._journal):
                _write(*change)
            raise
