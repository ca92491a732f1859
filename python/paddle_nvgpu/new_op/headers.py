"""Finds the declarations of kernels in Paddle's headers."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_MACRO = re.compile(r"^#\s*define\s+(\w+)\(([^)]*)\)(.*)$", re.MULTILINE)
_DECLARATION = re.compile(
    r"template\s*<([^<>]*)>\s*(?:\w+_API\s+)?void\s+(\w+)\s*\(([^;{]*)\)\s*[;{]"
)
_TEMPLATE_ARGUMENTS = re.compile(r"<[^()]*?>+")
_KERNELS = "paddle/phi/kernels"
# Registration can include the headers of these folders. The others need more than Paddle ships.
_PUBLIC_FOLDERS = ("kernels", "legacy")


class Declaration(NamedTuple):
    header: str | None  # as it is included, if it can be
    parameters: list[tuple[str, str]]  # type and name (or "") of each but the context


def declarations(include: Path, function: str) -> list[Declaration]:
    """Those of `function`, the ones that can be included first."""
    found = _all_declarations(include).get(function, [])
    return sorted(found, key=lambda declaration: declaration.header is None)


@functools.cache
def _all_declarations(include: Path) -> dict[str, list[Declaration]]:
    found: dict[str, list[Declaration]] = {}
    for path in sorted((include / _KERNELS).rglob("*kernel*.h")):
        if {"sparse", "selected_rows"} & set(path.relative_to(include).parts):
            continue
        text = _COMMENT.sub(" ", path.read_text(errors="replace"))
        header = path.relative_to(include).as_posix()
        for template, function, parameters in _DECLARATION.findall(_expand_macros(text)):
            usable = template.count(",") <= 1 and _can_include(include, header)
            named = list(_types_and_names(parameters))[1:]
            found.setdefault(function, []).append(Declaration(header if usable else None, named))
    return found


@functools.cache
def _can_include(include: Path, header: str) -> bool:
    path = include / header
    if not path.is_file() or not path.is_relative_to(include / _KERNELS):
        return path.is_file()
    included = re.findall(r'^#include "(.*)"', path.read_text(errors="replace"), re.MULTILINE)
    return path.parent.name in _PUBLIC_FOLDERS and all(
        _can_include(include, name) for name in included if name != header
    )


def _expand_macros(text: str) -> str:
    """Enough of the preprocessor for the macros that declare families of kernels."""
    text = text.replace("\\\n", " ")
    macros = _MACRO.findall(text)
    text = _MACRO.sub("", text)
    for name, parameters, body in macros:
        expand = functools.partial(_expand_call, re.findall(r"\w+", parameters), body)
        text = re.sub(rf"\b{name}\(([^()]*)\)", expand, text)
    return text


def _expand_call(parameters: list[str], body: str, call: re.Match[str]) -> str:
    values = dict(zip(parameters, map(str.strip, call[1].split(",")), strict=False))
    return re.sub(r"\s*##\s*", "", re.sub(r"\w+", lambda word: values.get(word[0], word[0]), body))


def _types_and_names(parameters: str) -> Iterator[tuple[str, str]]:
    for parameter in _TEMPLATE_ARGUMENTS.sub("", parameters).split(","):
        words = re.findall(r"[\w:]+", parameter.partition("=")[0])
        words = [word for word in words if word not in ("const", "UNUSED")]
        if words:
            yield words[0], words[-1] if len(words) > 1 else ""
