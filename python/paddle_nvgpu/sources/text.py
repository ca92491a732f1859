"""Text files that can be edited and written back with every other byte unchanged."""

from __future__ import annotations

import codecs
import difflib
import os
import re
import shutil
import tempfile
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True, order=True)
class Edit:
    """Replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str = ""


@dataclass(frozen=True, eq=False)
class TextFile:
    path: Path
    text: str
    mark: bytes = b""

    @classmethod
    def read(cls, path: Path) -> TextFile:
        data = path.read_bytes()
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        return cls(path, data.removeprefix(mark).decode("utf-8", "surrogateescape"), mark)

    @cached_property
    def lines_text(self) -> str:
        """The text, at the same offsets, with LF for CR if all its lines end in a bare CR."""
        return self.text if "\n" in self.text else self.text.replace("\r", "\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.lines_text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line(self, number: int) -> str:
        return self.after(self._line_starts[number - 1])

    def before(self, offset: int) -> str:
        """The part of the line that precedes `offset`."""
        return self.text[self.lines_text.rfind("\n", 0, offset) + 1 : offset]

    def after(self, offset: int) -> str:
        """The rest of the line from `offset`, without the line end."""
        end = self.lines_text.find("\n", offset)
        return self.text[offset : end if end >= 0 else None].removesuffix("\r")

    def newline_at(self, offset: int) -> str:
        """The line end in use at `offset`, since a file may mix both kinds."""
        end = self.lines_text.find("\n", offset)
        if end < 0:
            end = self.lines_text.rfind("\n")
        if end < 0:
            return "\n"
        return "\r\n" if self.text.endswith("\r\n", 0, end + 1) else self.text[end]

    def edited(self, edits: Iterable[Edit]) -> TextFile:
        pieces = []
        position = 0
        for edit in sorted(set(edits)):
            pieces += [self.text[position : edit.start], edit.text]
            position = max(position, edit.end)
        return replace(self, text="".join(pieces) + self.text[position:])

    def encode(self) -> bytes:
        return self.mark + self.text.encode("utf-8", "surrogateescape")

    def write(self) -> None:
        """Replaces the file in one step, so that a failure leaves the old one whole."""
        descriptor, temporary = tempfile.mkstemp(dir=self.path.parent, prefix=".sources-")
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(self.encode())
            shutil.copymode(self.path, temporary)
            os.replace(temporary, self.path)
        finally:
            Path(temporary).unlink(missing_ok=True)

    def diff_from(self, old: TextFile, name: str) -> str:
        """A unified diff that `patch -p1` and `git apply` accept."""
        before, after = (
            re.findall(r"[^\n]*\n|[^\n]+", file.encode().decode("utf-8", "surrogateescape"))
            for file in (old, self)
        )
        end = "\t" if " " in name else ""  # tells patch where such a name stops
        return "".join(
            line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
            for line in difflib.unified_diff(before, after, f"a/{name}{end}", f"b/{name}{end}")
        )


class Workspace:
    """The files on disk, seen through the edits made so far."""

    def __init__(self) -> None:
        self._on_disk: dict[Path, TextFile] = {}
        self._edited: dict[Path, TextFile] = {}

    def read(self, path: Path) -> TextFile:
        path = path.resolve()
        if path not in self._on_disk:
            self._on_disk[path] = TextFile.read(path)
        return self._edited.get(path, self._on_disk[path])

    def edited(self, edits: Iterable[tuple[Path, Edit]]) -> Workspace:
        """A workspace with `edits` made; this one and the disk stay as they are."""
        by_path: dict[Path, list[Edit]] = {}
        for path, edit in edits:
            by_path.setdefault(path, []).append(edit)
        result = Workspace()
        result._on_disk = self._on_disk
        result._edited = self._edited | {
            path: self.read(path).edited(group) for path, group in by_path.items()
        }
        return result

    def changes(self) -> list[tuple[TextFile, TextFile]]:
        """Each edited file, as it is on disk and as it is here."""
        return [(self._on_disk[path], self._edited[path]) for path in sorted(self._edited)]
