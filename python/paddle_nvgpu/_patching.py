"""Replacing one of Paddle's functions under all the names that Paddle has imported it by."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import paddle


def _namespaces() -> Iterator[dict[str, Any]]:
    for name, module in list(sys.modules.items()):
        if name == "paddle" or name.startswith("paddle."):
            yield getattr(module, "__dict__", {})
    # `paddle.device` is a callable copy of the module that its functions live in.
    yield paddle.device.device_guard.__init__.__globals__


def replace(name: str, original: Any, replacement: Any) -> None:
    for namespace in _namespaces():
        if namespace.get(name) is original:
            namespace[name] = replacement
    if vars(paddle.Tensor).get(name) is original:
        setattr(paddle.Tensor, name, replacement)
    # `paddle.tensor` is both a module and a function, and keeps the function under this name.
    if paddle.tensor.method is original:
        vars(paddle.tensor)["method"] = replacement


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Makes the decorated function stand for `owner.name`, which it gets as its first argument."""

    def install(function: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return function(original, *args, **kwargs)

        if isinstance(owner, type):
            setattr(owner, name, wrapper)
        else:
            replace(name, original, wrapper)

    return install
