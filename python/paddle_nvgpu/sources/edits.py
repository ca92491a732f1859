"""Edits that fit the layout of the lines around them."""

from __future__ import annotations

import re

from .cmake.syntax import Argument, Command
from .text import Edit, TextFile


def removal(file: TextFile, start: int, end: int) -> Edit:
    """Removes a span and the space that set it off. Comments stay."""
    before, after = file.before(start), file.after(end)
    if before.strip():
        return Edit(start - (len(before) - len(before.rstrip())), end)
    line_start = start - len(before)
    if not after.strip():
        next_line = file.lines_text.find("\n", end) + 1
        return Edit(line_start, next_line or len(file.text))
    return Edit(start, end + len(after) - len(after.lstrip()))


def argument_removals(command: Command, doomed: set[Argument]) -> list[Edit]:
    """Removes arguments, or the whole of a command that is left with nothing to add."""
    file = command.file
    kept = [argument for argument in command.arguments if argument not in doomed]
    is_idle = (command.name, len(kept)) in (("list", 2), ("target_sources", 2))
    if is_idle and "#" not in file.text[command.start : command.end]:
        return [removal(file, command.start, command.end)]
    spans: list[tuple[int, int]] = []
    for argument in sorted(doomed, key=lambda argument: argument.start):
        if spans and not file.text[spans[-1][1] : argument.start].strip(" \t"):
            spans[-1] = (spans[-1][0], argument.end)
        else:
            spans.append((argument.start, argument.end))
    # A closing parenthesis that hugged the last argument hugs the new last one.
    tail = file.text[kept[-1].end : command.end]
    if spans[-1][1] == command.end - 1 and "#" not in tail:
        edits = [removal(file, *span) for span in spans if span[1] <= kept[-1].start]
        return [*edits, Edit(kept[-1].end, command.end - 1)]
    return [removal(file, *span) for span in spans]


def argument_after(anchor: Argument, text: str) -> Edit:
    """Adds the argument `text`: on a line of its own if `anchor` starts one, else beside it."""
    if anchor.file.before(anchor.start).strip():
        return Edit(anchor.end, anchor.end, f" {text}")
    return line_after(anchor, text)


def line_after(place: Argument | Command, text: str) -> Edit:
    """Adds a line that is indented like `place`, after any comment that follows it."""
    file = place.file
    after = file.after(place.end)
    ends_line = re.fullmatch(r"\s*(#(?!\[=*\[).*)?", after)
    position = place.end + (len(after) if ends_line else 0)
    indent = re.sub(r"\S", " ", file.before(place.start))
    return Edit(position, position, file.newline_at(place.end) + indent + text)


def spelt_like(anchor: Argument, prefix: str, path: str) -> str:
    """An argument made of the CMake text `prefix` and the plain text `path`."""
    escaped = re.sub(r'([\\"$;])', r"\\\1", path)
    needs_quotes = anchor.kind != "unquoted" or re.search(r"[^\w./+@=,-]", path)
    return f'"{prefix}{escaped}"' if needs_quotes else prefix + escaped
