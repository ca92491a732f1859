"""Shows which ops ran on the CPU for want of a native kernel."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from types import FrameType

from paddle_nvgpu import _backend, _run

_warned: set[str] = set()


class FallbackWarning(UserWarning):
    """An op ran on the CPU, which is correct but slow."""


def warn_once(op: str, dtype: str) -> None:
    """The plugin calls this after the first use of an op and dtype on the CPU route."""
    if op in _warned:
        return
    _warned.add(op)
    _run.note_cpu_op(op)
    message = (
        f"{op} has no {_backend.DEVICE} kernel for {dtype}, so it runs on the CPU, which is slow. "
        "paddle_nvgpu.fallbacks() counts such calls."
    )
    warnings.warn(message, FallbackWarning, stacklevel=_level_of_user_code())


def _level_of_user_code() -> int:
    level = 1
    frame: FrameType = sys._getframe(1)
    while frame.f_back and _package_of(frame) in ("paddle", "paddle_nvgpu", "decorator"):
        level, frame = level + 1, frame.f_back
    return level


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _calls_so_far() -> Counter[str]:
    return Counter(_backend.native().routed_calls() if _backend.loaded_backend() else ())


class _Counts(Mapping[str, int]):
    """The calls since it was made, until it is stopped."""

    def __init__(self) -> None:
        self._start = _calls_so_far()
        self._end: Counter[str] | None = None

    def stop(self) -> None:
        self._end = _calls_so_far()

    def _counts(self) -> dict[str, int]:
        end = _calls_so_far() if self._end is None else self._end
        return dict((end - self._start).most_common())

    def __getitem__(self, op: str) -> int:
        return self._counts()[op]

    def __iter__(self) -> Iterator[str]:
        return iter(self._counts())

    def __len__(self) -> int:
        return len(self._counts())

    def __repr__(self) -> str:
        return repr(self._counts())


@contextlib.contextmanager
def fallbacks() -> Iterator[Mapping[str, int]]:
    """Counts, by kernel name, the calls that take the CPU route while the block runs.

        with paddle_nvgpu.fallbacks() as counts:
            train_step()
        print(counts)  # {'matrix_nms': 2}

    The most frequent comes first. Blocks may nest, and every thread's calls are counted.
    """
    counts = _Counts()
    try:
        yield counts
    finally:
        counts.stop()
