"""What a variable holds: list entries, each with its origin and the conditions it needs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..text import TextFile
from .syntax import Argument, Command

SOURCE_SUFFIXES = (".cu", ".c", ".cc", ".cpp", ".cxx", ".hip")
HEADER_SUFFIXES = (".h", ".cuh", ".hh", ".hpp", ".hxx", ".inc", ".inl")
_CODE_SUFFIXES = SOURCE_SUFFIXES + HEADER_SUFFIXES

# A value that cannot be known stays in the text as its variable's name between two private-use
# characters. Paths that hold one still compare equal, so their duplicates are found.
UNKNOWN = re.compile("\ue000([^\ue000\ue001]*)\ue001")


def unknown(name: str) -> str:
    return f"\ue000{readable(name)}\ue001"


def is_known(text: str) -> bool:
    return "\ue000" not in text


def readable(text: str) -> str:
    return UNKNOWN.sub(r"${\1}", text)


BUILD_FOLDER = unknown("CMAKE_BINARY_DIR")

# The origin of values that no file spells out: built-in variables and -D options.
NOWHERE = Argument(TextFile(Path(), ""), 0, 0, "bracket", "", 0)


class Fact(NamedTuple):
    """One outcome of a condition that cannot be decided: `subject` is true, or equals `value`."""

    subject: str
    value: str | None = None
    holds: bool = True

    def negated(self) -> Fact:
        return self._replace(holds=not self.holds)

    def contradicts(self, other: Fact) -> bool:
        if self.subject != other.subject:
            return False
        if self.value == other.value:
            return self.holds != other.holds
        return self.holds and other.holds and None not in (self.value, other.value)


Guard = frozenset[Fact]
ALWAYS: Guard = frozenset()


def exclusive(first: Guard, second: Guard) -> bool:
    """Whether no configuration satisfies both guards."""
    subjects = {fact.subject for fact in first}
    rivals = [fact for fact in second if fact.subject in subjects]
    return any(one.contradicts(other) for other in rivals for one in first)


def covers(guards: set[Guard]) -> bool:
    """Whether every configuration satisfies one of `guards`."""
    if not guards or ALWAYS in guards:
        return bool(guards)
    fact = min(ALWAYS.union(*guards), key=str)
    return all(
        covers({guard - {outcome} for guard in guards if outcome.negated() not in guard})
        for outcome in (fact, fact.negated())
    )


class Overlap(NamedTuple):
    """A command that put a file into a list which already had it."""

    command: Command
    joined: str  # the variable or target that got both
    first_list: str


@dataclass(frozen=True)
class Entry:
    text: str
    origin: Argument = NOWHERE
    guard: Guard = ALWAYS
    home: str = ""  # the first list that held it
    pattern: str = ""  # the absolute glob that found it
    overlap: Overlap | None = None  # until list(REMOVE_DUPLICATES) settles it

    @property
    def is_source(self) -> bool:
        return self.is_code and self.text.endswith(SOURCE_SUFFIXES)

    @property
    def is_code(self) -> bool:
        """Whether this names a C++ or CUDA file, which a suffix alone does not."""
        return self.text.endswith(_CODE_SUFFIXES) and self.text not in _CODE_SUFFIXES

    def under(self, guard: Guard) -> Entry:
        return self if guard <= self.guard else replace(self, guard=self.guard | guard)

    def is_built_with(self, other: Entry) -> bool:
        """Whether every configuration that has `other` is sure to have this entry."""
        return self.guard <= other.guard and self.origin.runs_whenever(other.origin)

    def written_at(self, argument: Argument) -> Entry:
        """Gives an entry that no file spells out the place where it is first used."""
        return replace(self, origin=argument) if self.origin is NOWHERE else self

    def located(self, folder: Path) -> Entry:
        """This entry as an absolute path."""
        return replace(self, text=absolute(self.text, folder))


Value = tuple[Entry, ...]


@lru_cache(maxsize=1 << 14)  # each set(A ${A} ...) looks at the whole list again
def absolute(text: str, folder: Path) -> str:
    if UNKNOWN.match(text):
        # The unknown part may stand for many folders, so ".." must not cancel it.
        head, slash, tail = text.partition("/")
        return head + slash + os.path.normpath(tail.lstrip("/")) if tail else text
    return os.path.normpath(os.path.join(folder, text))


def split_list(text: str) -> list[str]:
    """Splits at each semicolon that is neither escaped nor inside square brackets."""
    items = [""]
    depth = 0
    for token in re.split(r"(\\;|[;\[\]])", text):
        depth += {"[": 1, "]": -1}.get(token, 0)
        if token == ";" and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return items


def is_file_list(value: Value, *, extends_one: bool = False) -> bool:
    """Tells a list of files from a command line or a table that happens to name one."""
    return (extends_one or any(entry.is_code for entry in value)) and all(
        not entry.text.startswith("-") and re.search("^$|[./\ue000]|\\$<", entry.text)
        for entry in value
    )
