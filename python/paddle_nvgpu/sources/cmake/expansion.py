"""Replaces the variable references and escapes in arguments."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from .syntax import Argument, CMakeSyntaxError
from .values import ALWAYS, NOWHERE, Entry, Fact, Guard, Value, exclusive, split_list, unknown
from .variables import Variables

# Text that depends on more undecided conditions than this counts as unknown. Compiler flags
# gather dozens, and their combinations would take forever.
_MAX_CONDITIONS = 5

_TOKEN = re.compile(r"(\\.|\$(?:ENV|CACHE)?\{|\})", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", "\\;": "\\;", "\\\n": ""}


class _Reference(NamedTuple):
    in_environment: bool
    name: Sequence[str | _Reference]


class Reading(NamedTuple):
    """The text of an argument in the configurations that satisfy `guard`."""

    text: str
    guard: Guard = ALWAYS
    origin: Argument = NOWHERE


class Expander:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self.yields: Counter[Argument] = Counter()  # how many entries each argument has given

    def entries(self, argument: Argument, *, use: bool = True) -> Value:
        """The list that `argument` stands for. With `use`, its variables count as passed on."""
        parts = _parse(argument)
        found: list[Entry] = []
        if len(parts) == 1 and isinstance(parts[0], _Reference):
            for name in self._names(parts[0], use):
                value = self._value(name.text)
                found += (entry.under(name.guard).written_at(argument) for entry in value)
        else:
            for text, guard, origin in self._readings(parts, use):
                origin = argument if origin is NOWHERE else origin
                found += (Entry(item, origin, guard) for item in split_list(text))
        self.yields[argument] += len(found)
        if argument.kind == "unquoted":
            return tuple(entry for entry in found if entry.text)
        return tuple(found) or (Entry("", argument),)

    def flat(self, arguments: Sequence[Argument], *, use: bool = True) -> Value:
        return tuple(entry for argument in arguments for entry in self.entries(argument, use=use))

    def positional(self, arguments: Sequence[Argument]) -> list[Value]:
        """One value for each argument as a function sees them. Alternatives share a place."""
        places: list[Value] = []
        for argument in arguments:
            entries = self.entries(argument)
            if argument.kind != "unquoted":
                places.append(entries)
                continue
            for index, entry in enumerate(entries):
                if index and all(exclusive(entry.guard, other.guard) for other in places[-1]):
                    places[-1] += (entry,)
                else:
                    places.append((entry,))
        return places

    def readings(self, argument: Argument) -> list[Reading]:
        return self._readings(_parse(argument), use=False)

    def word(self, argument: Argument) -> str:
        """The text of an argument that holds a name or a keyword."""
        return next((reading.text for reading in self.readings(argument)), "")

    def words(self, arguments: Sequence[Argument]) -> Iterator[tuple[Guard, list[str]]]:
        """The plain arguments of a command, once for each configuration in which they differ."""
        choices = [self._readings(_parse(argument), use=True) for argument in arguments]
        if (
            len({_condition(fact) for c in choices for r in c for fact in r.guard})
            > _MAX_CONDITIONS
        ):
            choices = [c if len(c) == 1 else [Reading(unknown("?"))] for c in choices]
        for readings in product(*choices):
            guard = ALWAYS.union(*(reading.guard for reading in readings))
            if not exclusive(guard, guard):
                pairs = zip(arguments, readings, strict=True)
                yield guard, [word for pair in pairs for word in _words(*pair)]

    def _value(self, name: str) -> Value:
        value = self._variables.macro_arguments.get(name, self._variables.get(name))
        return (Entry(unknown(name)),) if value is None else value

    def _names(self, reference: _Reference, use: bool) -> list[Reading]:
        names = self._readings(reference.name, use)
        if reference.in_environment:
            return [name._replace(text=f"ENV{{{name.text}}}") for name in names]
        if use:
            for name in names:
                self._variables.mark_used(name.text)
        return names

    def _readings(self, parts: Sequence[str | _Reference], use: bool) -> list[Reading]:
        readings = [Reading("")]
        for index, part in enumerate(parts):
            if isinstance(part, str):
                tails = [Reading(part)]
            else:
                tails = [
                    tail
                    for name in self._names(part, use)
                    for tail in self._substitutes(name, index == 0, index == len(parts) - 1)
                ]
            readings = [
                Reading(
                    head.text + tail.text,
                    head.guard | tail.guard,
                    head.origin if tail.origin is NOWHERE else tail.origin,
                )
                for head in readings
                for tail in tails
                if not exclusive(head.guard, tail.guard)
            ][: 2**_MAX_CONDITIONS]
        return readings

    def _substitutes(self, name: Reading, is_first: bool, is_last: bool) -> Iterator[Reading]:
        value = self._value(name.text)
        assumed = self._variables.guard
        # A root folder that only some branches set was meant to be given in the others.
        is_root = is_first and not is_last
        if is_root and value:
            assumed |= frozenset.intersection(*(entry.guard for entry in value))
        conditions = {_condition(fact) for entry in value for fact in entry.guard - assumed}
        if len(conditions) > _MAX_CONDITIONS:
            yield Reading(unknown(name.text), name.guard)
            return
        # In "${ROOT}/${file}", the line to point at is the one that spells the file.
        names_the_file = name.text in self._variables.loop_variables or (is_last and not is_first)
        for outcome in product(*((fact, fact.negated()) for fact in sorted(conditions, key=str))):
            guard = name.guard.union(outcome)
            present = [entry for entry in value if entry.guard <= guard | assumed]
            lacks_root = is_root and value and not present
            if not lacks_root and not exclusive(guard, guard):
                origin = present[0].origin if names_the_file and len(present) == 1 else NOWHERE
                yield Reading(";".join(entry.text for entry in present), guard, origin)


def _condition(fact: Fact) -> Fact:
    return fact._replace(holds=True)


def _words(argument: Argument, reading: Reading) -> list[str]:
    if argument.kind == "unquoted":
        return [word for word in split_list(reading.text) if word]
    return [reading.text]


def _parse(argument: Argument) -> list[str | _Reference]:
    if argument.kind == "bracket":
        return [argument.text]
    stack: list[list[str | _Reference]] = [[]]
    for token in filter(None, _TOKEN.split(argument.text)):
        if token in ("${", "$ENV{", "$CACHE{"):
            name: list[str | _Reference] = []
            stack[-1].append(_Reference(token == "$ENV{", name))
            stack.append(name)
        elif token == "}" and len(stack) > 1:
            stack.pop()
        else:
            stack[-1].append(_ESCAPES.get(token, token.removeprefix("\\")))
    if len(stack) > 1:
        message = f"a variable reference in {argument.text!r} has no closing brace"
        raise CMakeSyntaxError(argument.file, argument.start, message)
    return stack[0]
