"""Decides if() conditions, or names the fact on which they depend."""

from __future__ import annotations

import operator
import os
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .expansion import Expander
from .patterns import cmake_regex
from .syntax import Argument
from .values import Fact, is_known, split_list, unknown
from .variables import Variables, literal

Outcome = bool | Fact

_FALSE = re.compile(r"(?i:0*\.?0*|OFF|NO|FALSE|N|IGNORE)|(.*-)?NOTFOUND")
_TRUE = re.compile(r"(?i:ON|YES|TRUE|Y)|-?\d+\.?\d*")
_COMPARISON = re.compile(r"(STR|VERSION_|PATH_)?(EQUAL|(?:LESS|GREATER)(?:_EQUAL)?)")
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
}
_PATH_TESTS: dict[str, Callable[[str], bool]] = {
    "EXISTS": os.path.exists,
    "IS_ABSOLUTE": os.path.isabs,
    "IS_DIRECTORY": os.path.isdir,
    "IS_SYMLINK": os.path.islink,
}
_OTHER_TESTS = ("COMMAND", "POLICY", "TARGET", "TEST", "IS_READABLE", "IS_WRITABLE")


class _Token(NamedTuple):
    text: str
    is_quoted: bool = True
    is_spelt_out: bool = False  # written as it stands, with no reference in it


def decide(arguments: Sequence[Argument], variables: Variables, expander: Expander) -> Outcome:
    tokens: deque[_Token] = deque()
    for argument in arguments:
        texts = sorted({reading.text for reading in expander.readings(argument)})
        text = texts[0] if len(texts) == 1 else unknown("|".join(texts))
        tokens.append(_Token(text, argument.kind != "unquoted", text == argument.text))
    return _Condition(tokens, variables).expression()


class _Condition:
    def __init__(self, tokens: deque[_Token], variables: Variables) -> None:
        self._tokens = tokens
        self._variables = variables

    def expression(self) -> Outcome:
        # In CMake, AND binds no tighter than OR.
        result = self._term()
        while keyword := self._accept("AND", "OR"):
            other = self._term()
            if keyword == "AND":
                result = _both(result, other)
            else:
                result = _negate(_both(_negate(result), _negate(other)))
        return result

    def _term(self) -> Outcome:
        if self._accept("NOT"):
            return _negate(self._term())
        if self._accept("("):
            result = self.expression()
            self._accept(")")
            return result
        if test := self._accept("DEFINED", *_PATH_TESTS, *_OTHER_TESTS):
            return self._test(test, self._next().text)
        left = self._next()
        if self._tokens and self._tokens[0].text not in ("AND", "OR", ")"):
            return self._compare(left, self._next().text, self._next())
        return self._truth(left)

    def _accept(self, *keywords: str) -> str:
        if self._tokens and not self._tokens[0].is_quoted and self._tokens[0].text in keywords:
            return self._next().text
        return ""

    def _next(self) -> _Token:
        return self._tokens.popleft() if self._tokens else _Token("")

    def _test(self, test: str, operand: str) -> Outcome:
        if test in _PATH_TESTS and is_known(operand):
            return _PATH_TESTS[test](operand)
        if test == "DEFINED":
            value = self._variables.get(operand)
            if value is None and operand.startswith("ENV{"):
                return False
            if value == () or (value and any(e.guard <= self._variables.guard for e in value)):
                return bool(value)
        return self._open(Fact(f"{test} {operand}"))

    def _truth(self, token: _Token) -> Outcome:
        if not is_known(token.text):
            return self._open(Fact(token.text))
        if _FALSE.fullmatch(token.text):
            return False
        if _TRUE.fullmatch(token.text):
            return True
        if token.is_quoted:
            return False
        text = self._variable(token.text)
        return not _FALSE.fullmatch(text) if is_known(text) else self._open(Fact(text))

    def _compare(self, first: _Token, test: str, second: _Token) -> Outcome:
        # A bare word on the left is a variable even if nothing sets it; on the right it is text.
        left = self._operand(first, first.is_spelt_out and first.text.isidentifier())
        right = self._operand(second, test == "IN_LIST")
        if is_known(left + right):
            if test == "MATCHES":
                return self._matches(left, second.text)
            if test == "IN_LIST":
                return left in split_list(right)
            if comparison := _COMPARISON.fullmatch(test):
                return _ordered(comparison[1], comparison[2], left, right)
        if test in ("STREQUAL", "EQUAL") and is_known(right):
            return self._open(Fact(left, right))
        return self._open(Fact(f"{left} {test} {right}"))

    def _matches(self, text: str, regex: str) -> bool:
        match = cmake_regex(regex).search(text)
        for number, group in enumerate((match[0], *match.groups("")) if match else ()):
            self._variables.current.values[f"CMAKE_MATCH_{number}"] = literal(group)
        return match is not None

    def _operand(self, token: _Token, is_variable: bool) -> str:
        if token.is_quoted or (not is_variable and self._variables.get(token.text) is None):
            return token.text
        return self._variable(token.text)

    def _variable(self, name: str) -> str:
        value = self._variables.get(name)
        if value is None or self._variables.is_setting(name):
            return unknown(name)
        text = ";".join(entry.text for entry in value)
        is_certain = all(entry.guard <= self._variables.guard for entry in value)
        return text if is_certain else unknown(f"{name}={text}")

    def _open(self, fact: Fact) -> Outcome:
        """`fact`, unless an enclosing branch has settled it."""
        if fact in self._variables.guard:
            return True
        return False if any(map(fact.contradicts, self._variables.guard)) else fact


def _negate(outcome: Outcome) -> Outcome:
    return not outcome if isinstance(outcome, bool) else outcome.negated()


def _both(first: Outcome, second: Outcome) -> Outcome:
    if isinstance(first, bool):
        return first and second
    if isinstance(second, bool):
        return second and first
    return Fact(f"{first} AND {second}")


def _ordered(kind: str | None, order: str, left: str, right: str) -> bool:
    if kind == "VERSION_":
        return _ORDERS[order](_version(left), _version(right))
    if kind:
        return _ORDERS[order](left, right)
    try:
        return _ORDERS[order](float(left), float(right))
    except ValueError:
        return False


def _version(text: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", text)), 0, 0, 0, 0][:4]
