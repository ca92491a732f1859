"""Parses a CMake file into commands and blocks that know where they were written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..text import TextFile

_BRACKETS = r"\[(?P<level>=*)\[.*?\](?P=level)\]"
_BLANK = re.compile(rf"(?:[ \t\r\n]+|#{_BRACKETS}|#(?!\[=*\[)[^\n]*)*", re.DOTALL)
_COMMAND = re.compile(r"([A-Za-z_]\w*)[ \t]*\(", re.ASCII)
_PLAIN = r'\$\(\w*\)|[^ \t\r\n()#"\\]|\\[^\n]'
_ARGUMENT = re.compile(
    rf"(?P<bracket>{_BRACKETS})"
    r'|(?P<quoted>"(?:[^"\\]|\\.)*")'
    # An unquoted argument may hold quotes after its first character, as in -DNAME="a b".
    rf'|(?P<unquoted>[()]|(?!\[=*\[)(?:{_PLAIN})(?:{_PLAIN}|"(?:[^"\\\n()#]|\\[^\n])*")*)',
    re.DOTALL,
)
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_BLOCK_ENDS = {"else", "elseif", *(f"end{block}" for block in _BLOCKS)}

Quoting = Literal["unquoted", "quoted", "bracket"]


class CMakeSyntaxError(Exception):
    def __init__(self, file: TextFile, offset: int, message: str) -> None:
        super().__init__(message)
        self.path = file.path
        self.line = file.line_of(offset)


@dataclass(frozen=True, eq=False)
class Argument:
    file: TextFile
    start: int
    end: int
    kind: Quoting
    text: str  # without quotes or brackets; references and escapes are still as written
    command_start: int
    branches: tuple[int, ...] = ()  # where each enclosing if(), elseif() or else() starts

    @property
    def line(self) -> int:
        return self.file.line_of(self.start)

    def is_beside(self, other: Argument) -> bool:
        """Whether both are arguments of one command."""
        return self.file is other.file and self.command_start == other.command_start

    def runs_whenever(self, other: Argument) -> bool:
        """Whether every branch around this argument is around `other` too."""
        if self.file is not other.file:
            return not self.branches
        return set(self.branches) <= set(other.branches)


@dataclass(frozen=True, eq=False)
class Command:
    file: TextFile
    start: int
    end: int
    name: str  # in lower case
    arguments: tuple[Argument, ...]

    @property
    def line(self) -> int:
        return self.file.line_of(self.start)


@dataclass
class Node:
    """A command, with its body if it opens a block. An elseif is an if inside `otherwise`."""

    command: Command
    body: list[Node] = field(default_factory=list)
    otherwise: list[Node] = field(default_factory=list)


def parse(file: TextFile) -> list[Node]:
    if "\0" in file.text:  # as in UTF-16
        raise CMakeSyntaxError(file, 0, "CMake cannot read this encoding; save the file as UTF-8")
    if "\r" in file.text.rstrip() and "\n" not in file.text:
        raise CMakeSyntaxError(file, 0, "lines end in a bare CR; save the file with LF or CRLF")
    nodes, stray = _sequence(_commands(file))
    if stray:
        raise CMakeSyntaxError(file, stray.start, f"{stray.name}() is outside any block")
    return nodes


def _sequence(commands: Iterator[Command]) -> tuple[list[Node], Command | None]:
    """Reads nodes up to the command that ends their block, and returns that too."""
    nodes: list[Node] = []
    for command in commands:
        if command.name in _BLOCK_ENDS:
            return nodes, command
        is_block = command.name in _BLOCKS
        nodes.append(_block(commands, command, command.name) if is_block else Node(command))
    return nodes, None


def _block(commands: Iterator[Command], opener: Command, kind: str) -> Node:
    body, end = _sequence(commands)
    otherwise: list[Node] = []
    if kind == "if" and end and end.name == "elseif":
        return Node(opener, body, [_block(commands, end, kind)])
    if kind == "if" and end and end.name == "else":
        otherwise, end = _sequence(commands)
    if not end or end.name != f"end{kind}":
        raise CMakeSyntaxError(opener.file, opener.start, f"{opener.name}() has no end{kind}()")
    return Node(opener, body, otherwise)


def _commands(file: TextFile) -> Iterator[Command]:
    branches: tuple[int, ...] = ()
    position = _skip_blank(file, 0)
    while position < len(file.text):
        opening = _COMMAND.match(file.text, position)
        if not opening:
            found = file.after(position)[:40]
            raise CMakeSyntaxError(file, position, f"expected a command, found {found!r}")
        command = _command(file, opening, branches)
        yield command
        if command.name in ("elseif", "else", "endif"):
            branches = branches[:-1]
        if command.name in ("if", "elseif", "else"):
            branches += (command.start,)
        position = _skip_blank(file, command.end)


def _command(file: TextFile, opening: re.Match[str], branches: tuple[int, ...]) -> Command:
    arguments: list[Argument] = []
    position = opening.end()
    depth = 1
    while (position := _skip_blank(file, position)) < len(file.text):
        match = _ARGUMENT.match(file.text, position)
        if not match:
            found = file.after(position)[:40]
            raise CMakeSyntaxError(file, position, f"the argument {found!r} is never closed")
        position = match.end()
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0:
            return Command(file, opening.start(), position, opening[1].lower(), tuple(arguments))
        arguments.append(Argument(file, *match.span(), *_unquote(match), opening.start(), branches))
    raise CMakeSyntaxError(file, opening.start(), f"{opening[1]}( has no closing parenthesis")


def _unquote(match: re.Match[str]) -> tuple[Quoting, str]:
    text = match[0].replace("\r\n", "\n")
    if match["bracket"]:
        width = len(match["level"]) + 2
        return "bracket", text[width:-width].removeprefix("\n")
    return ("quoted", text[1:-1]) if match["quoted"] else ("unquoted", text)


def _skip_blank(file: TextFile, position: int) -> int:
    blank = _BLANK.match(file.text, position)
    end = blank.end() if blank else position
    if file.text.startswith("#", end):
        raise CMakeSyntaxError(file, end, "this bracket comment is never closed")
    return end
