"""What probes have in common."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any


def raises(call: Callable[[], Any], words: str) -> bool:
    """Whether `call` raises an error with those words. Any other error is the probe's own."""
    try:
        call()
    except Exception as error:
        if words not in repr(error):
            raise
        return True
    return False


def mentions(function: Any, words: str) -> bool:
    """For a fault that takes several processes or devices to show, or that shows only by chance."""
    return words in inspect.getsource(function)
