"""A finding, and how messages spell paths."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .cmake.syntax import Argument, Command
from .cmake.values import is_known, readable
from .text import TextFile

Kind = Literal[
    "syntax",
    "unknown-variable",
    "missing",
    "duplicate",
    "overlap",
    "unreached",
    "cu-include",
    "unlisted-kernel",
    "incomplete-op",
]


@dataclass(frozen=True, order=True)
class Finding:
    path: Path
    line: int
    kind: Kind
    message: str

    @classmethod
    def at(cls, place: Argument | Command, kind: Kind, message: str) -> Finding:
        return cls(place.file.path, place.line, kind, message)


def is_ignored(file: TextFile, line: int) -> bool:
    return "sources: ignore" in file.line(line)


def shown(path: str | Path, root: Path) -> str:
    """`path` from `root` if it lies below it, and in full otherwise."""
    if is_known(str(path)) and Path(path).is_relative_to(root):
        return os.path.relpath(path, root)
    return readable(str(path))
