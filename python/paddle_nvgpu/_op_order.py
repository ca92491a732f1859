"""Has Paddle's executors run a program's ops in their order, which only global flags ask."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from paddle.base import core


class SharedFlag:
    """It is on while any thread wants it, and then has the user's value again."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._runs = 0
        self._before = False

    @contextlib.contextmanager
    def on(self) -> Iterator[None]:
        flags = core.globals()
        with self._lock:
            if not self._runs:
                self._before, flags[self._name] = flags[self._name], True
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    flags[self._name] = self._before


# The new IR's executor then also stays in the calling thread.
TRACED = SharedFlag("FLAGS_enable_pir_in_executor_trace_run")
# The old IR's makes each op wait for the one before it.
SEQUENTIAL = SharedFlag("FLAGS_new_executor_sequential_run")
