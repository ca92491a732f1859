"""Reads the includes, registrations and names of a C++ or CUDA file, without compiling it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .text import TextFile

_COMMENT_OR_STRING = re.compile(
    r'(?P<blank>//(?:\\\r?\n|[^\n])*|/\*.*?\*/|\bR"(?P<fence>[^()\s]*)\(.*?\)(?P=fence)")'
    r"""|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*\'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t]*(#)[ \t]*(\w+)[ \t]*((?:\\\r?\n|[^\n])*)", re.MULTILINE)
_INCLUDED = re.compile(r'"[^"\n]+"|<[^>\n]+>')
_REGISTRATION = re.compile(
    r"^[ \t]*(?=[A-Z_]*(?:REGISTER|NVGPU_))[A-Z_]*KERNEL[A-Z_]*\s*\(", re.MULTILINE
)
_DEFINITION = re.compile(
    r"^[ \t]*(?!(?:else|return)\b)\w[\w:<>,*& \t]*[\s*&](\w+)\s*\([^;{}]*\)\s*\{"
    r"|\b(?:struct|class)\s+(\w+)\s*(?::[^;{]*)?\{"
    r"|^[ \t]*#[ \t]*define[ \t]+(\w+)",
    re.MULTILINE,
)
_STATEMENTS = {"if", "for", "while", "switch", "catch", "constexpr", "operator"}


@dataclass(frozen=True)
class Include:
    file: TextFile
    name: str
    start: int  # of the "#"
    name_start: int
    is_conditional: bool
    earlier_macros: frozenset[str]

    @property
    def end(self) -> int:
        return self.name_start + len(self.name) + 1

    @property
    def line(self) -> int:
        return self.file.line_of(self.start)


class CppFile:
    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._code = _without_dead_branches(_COMMENT_OR_STRING.sub(_blank_comment, file.lines_text))

    @cached_property
    def includes(self) -> list[Include]:
        return list(self._includes())

    @cached_property
    def registers_kernels(self) -> bool:
        return _REGISTRATION.search(self._code) is not None

    @cached_property
    def names(self) -> set[str]:
        """Every identifier outside the includes and strings, and what `name##Kernel` may make."""
        names = set(re.findall(r"\b[A-Za-z_]\w*", re.sub(r'"[^"\n]*"', "", self._code)))
        suffixes = set(re.findall(r"##\s*(\w*Kernel)\b", self._code))
        return names | {name + suffix for name in names for suffix in suffixes}

    @cached_property
    def definitions(self) -> set[str]:
        """The functions, classes and macros that have their body here."""
        names = {"".join(groups) for groups in _DEFINITION.findall(self._code)}
        return names - _STATEMENTS

    @property
    def declares_functions(self) -> bool:
        return re.search(r"\)\s*;", self._code) is not None

    def _includes(self) -> Iterator[Include]:
        depth = 0
        macros: frozenset[str] = frozenset()
        for directive in _DIRECTIVE.finditer(self._code):
            keyword = directive[2]
            depth += keyword.startswith("if") - (keyword == "endif")
            if keyword in ("define", "undef"):
                macros = macros.union(re.findall(r"^\w+", directive[3]))
            if keyword == "include" and (quoted := _INCLUDED.match(directive[3])):
                start, name_start = directive.start(1), directive.start(3) + 1
                name = quoted[0][1:-1]
                yield Include(self.file, name, start, name_start, depth > 0, macros)


def _blank(text: str) -> str:
    """Spaces in place of `text`, so that offsets and line numbers stay true."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _blank_comment(match: re.Match[str]) -> str:
    return _blank(match[0]) if match["blank"] else match[0]


def _without_dead_branches(code: str) -> str:
    """Blanks the inside of `#if 0`, and the `#else` of `#if 1`."""
    pieces = []
    position = 0
    branches: list[tuple[bool, bool]] = []  # is it dead; has a certain branch been taken
    for directive in _DIRECTIVE.finditer(code):
        keyword, condition = directive[2], directive[3].strip("() \t\r")
        if not keyword.startswith(("if", "el", "endif")):
            continue
        passed = code[position : directive.start()]
        pieces += [_blank(passed) if any(dead for dead, _ in branches) else passed, directive[0]]
        position = directive.end()
        is_settled = branches.pop()[1] if branches and not keyword.startswith("if") else False
        if keyword != "endif":
            is_dead = is_settled or condition in ("0", "false")
            branches.append((is_dead, is_settled or condition in ("1", "true")))
    return "".join(pieces) + code[position:]
