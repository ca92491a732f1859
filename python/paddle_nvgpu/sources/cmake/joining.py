"""Joins lists, noting each file that arrives a second time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from .context import Context
from .patterns import has_wildcard
from .project import Repeat
from .syntax import Command
from .values import ALWAYS, Entry, Fact, Overlap, Value, absolute, exclusive, is_file_list

_CONDITIONAL = re.compile(r"\$<(\$<.*>|BUILD_INTERFACE|[01]):(?=[^<>]*>?$)")
_CHOICE = re.compile(r"\$<IF:(.*),([^,<>]*),([^,<>]*)>")


def join(
    context: Context,
    command: Command,
    name: str,
    parts: Sequence[Value],
    *,
    is_target: bool = False,
) -> Value:
    """Concatenates `parts`, each already checked within itself, into the list `name`."""
    start, earlier = context.joins.pop((name, context.folder), ((), {}))
    if not (start and parts and parts[0] is start):
        start, earlier = (), {}
    groups = list(_without_generator_expressions(parts[1:] if start else parts))
    entries = tuple(entry for group in groups for entry in group)
    if not is_target and not is_file_list(entries, extends_one=bool(start)):
        return start + entries
    joined = list(start)
    for group in groups:
        known_before = len(joined)
        paths = [absolute(entry.text, context.folder) for entry in group]
        for entry, path in zip(group, paths, strict=True):
            is_new = not entry.home
            if entry.is_code and path in earlier:
                entry = _arrive_again(context, command, name, entry, earlier[path], is_target)
            joined.append(replace(entry, home=name) if is_new else entry)
            if is_new:
                earlier.setdefault(path, []).append(joined[-1])
        for entry, path in zip(joined[known_before:], paths, strict=True):
            earlier.setdefault(path, []).append(entry)
    result = tuple(joined)
    context.joins[name, context.folder] = result, earlier
    return result


def _arrive_again(
    context: Context,
    command: Command,
    name: str,
    entry: Entry,
    earlier: list[Entry],
    is_target: bool,
) -> Entry:
    rivals = [other for other in earlier if not exclusive(other.guard, entry.guard)]
    for first in rivals:
        is_certain = first.guard <= entry.guard | context.variables.guard
        is_written_again = (
            not entry.home
            and entry.origin is not first.origin
            and (entry.origin in command.arguments or entry.origin.is_beside(first.origin))
        )
        # Naming a file that a wildcard also finds is fine if REMOVE_DUPLICATES can follow.
        if is_certain and is_written_again and (is_target or not has_wildcard(first.pattern)):
            context.project.repeats.append(Repeat(entry.located(context.folder), first, command))
            return entry
    if rivals and not entry.overlap:
        return replace(entry, overlap=Overlap(command, name, rivals[0].home))
    return entry


def _without_generator_expressions(parts: Iterable[Value]) -> Iterator[Value]:
    """Turns $<condition:a;b> and $<IF:condition,a,b> into guarded entries."""
    guard = ALWAYS  # of an expression that is still open: one may span several arguments
    for part in parts:
        entries: list[Entry] = []
        for entry in part:
            if choice := _CHOICE.fullmatch(entry.text):
                fact = _fact(choice[1])
                for text, outcome in ((choice[2], fact), (choice[3], fact.negated())):
                    entries.append(replace(entry, text=text).under(frozenset({outcome})))
                continue
            text = entry.text
            if opening := _CONDITIONAL.match(text):
                guard, text = frozenset({_fact(opening[1])}), text[opening.end() :]
            if not guard:
                entries.append(entry)
                continue
            entries.append(replace(entry, text=text.removesuffix(">")).under(guard))
            if text.endswith(">"):
                guard = ALWAYS
        yield tuple(entries)


def _fact(condition: str) -> Fact:
    if negation := re.fullmatch(r"\$<NOT:(.*)>", condition):
        return _fact(negation[1]).negated()
    if choice := re.fullmatch(r"\$<(CONFIG|PLATFORM_ID|\w+_COMPILER_ID):(\w+)>", condition):
        return Fact(choice[1], choice[2])
    return Fact(condition)
