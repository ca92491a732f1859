"""Variable scopes, and the merging of scopes after both branches of an if() have run."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

from .values import ALWAYS, Entry, Fact, Guard, Value, exclusive, split_list, unknown

# Scripts that search for a library multiply its candidates at every if() and foreach().
_MAX_FACTS = 32


def literal(text: str) -> Value:
    return tuple(Entry(item) for item in split_list(text))


@dataclass
class Scope:
    values: dict[str, Value] = field(default_factory=dict)
    unused: set[str] = field(default_factory=set)  # set here, and not passed on since

    def copy(self) -> Scope:
        return Scope(dict(self.values), set(self.unused))

    def set(self, name: str, value: Value) -> None:
        self.values[name] = _bounded(name, value)
        self.unused.add(name)


class Variables:
    def __init__(self, defines: Mapping[str, str]) -> None:
        self.defines = {name: literal(text) for name, text in defines.items()}
        self.scopes = [Scope(), Scope(dict(self.defines))]  # the cache, then outermost first
        self.guard = ALWAYS  # what the branch being run takes for granted
        self.macro_arguments: dict[str, Value] = {}
        self.loop_variables: list[str] = []

    @property
    def cache(self) -> Scope:
        return self.scopes[0]

    @property
    def current(self) -> Scope:
        return self.scopes[-1]

    def get(self, name: str) -> Value | None:
        """The value in this branch: empty after unset(), None if the project never set it."""
        value = self.current.values.get(name)
        if not value:
            value = self.cache.values.get(name, value)
        if value is None and name.startswith("ENV{") and name[4:-1] in os.environ:
            return literal(os.environ[name[4:-1]])
        if value and self.guard:
            return tuple(entry for entry in value if not exclusive(entry.guard, self.guard))
        return value

    def is_setting(self, name: str) -> bool:
        """Whether `name` only has a default in the cache, which a user is free to change."""
        return name in self.cache.values and not self.current.values.get(name)

    def set(self, name: str, value: Value) -> None:
        self.current.set(name, value)

    def set_in_parent(self, name: str, value: Value) -> None:
        if len(self.scopes) > 2:
            self.scopes[-2].set(name, value)

    def mark_used(self, name: str) -> None:
        for scope in reversed(self.scopes):
            if name in scope.unused:
                scope.unused.remove(name)
                return

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.scopes.append(Scope(dict(self.current.values)))
        yield
        self.scopes.pop()

    @contextmanager
    def assuming(self, guard: Guard) -> Iterator[None]:
        outer = self.guard
        self.guard = outer | guard
        yield
        self.guard = outer

    def snapshot(self) -> list[Scope]:
        return [scope.copy() for scope in self.scopes]

    def merge(self, fact: Fact, if_true: list[Scope], if_false: list[Scope]) -> None:
        """Continues from two branches at once. Entries that only one has get its guard."""
        self.scopes = []
        for one, other in zip(if_true, if_false, strict=True):
            values = one.values | other.values
            for name in values:
                if one.values.get(name) is not other.values.get(name):
                    merged = _merge(fact, one.values.get(name, ()), other.values.get(name, ()))
                    values[name] = _bounded(name, merged)
            unused = {
                name
                for name in one.unused | other.unused
                if all(name in scope.unused or name not in scope.values for scope in (one, other))
            }
            self.scopes.append(Scope(values, unused))


def _bounded(name: str, value: Value) -> Value:
    """`value`, or an unknown if it names no file and has too many variants to follow."""
    if any(entry.is_code for entry in value):
        return value
    fact_count = sum(map(len, {entry.guard for entry in value}))
    return literal(unknown(name)) if fact_count > _MAX_FACTS else value


def _merge(fact: Fact, if_true: Value, if_false: Value) -> Value:
    # A folder that both branches spell alike is one value. Files keep both places, for the repairs.
    if len(if_true) == len(if_false) == 1:
        one, other = if_true[0], if_false[0]
        if (one.text, one.guard) == (other.text, other.guard) and not one.is_code:
            return if_true
    # Most branches only append, so most of a long list needs no comparing.
    start = sum(takewhile(bool, map(operator.is_, if_true, if_false)))
    head, if_true, if_false = if_true[:start], if_true[start:], if_false[start:]
    shared = set(if_true) & set(if_false)
    holds, fails = frozenset({fact}), frozenset({fact.negated()})
    return (
        *head,
        *(entry if entry in shared else entry.under(holds) for entry in if_true),
        *(entry.under(fails) for entry in if_false if entry not in shared),
    )
