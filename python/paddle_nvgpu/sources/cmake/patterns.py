"""CMake's globs and regular expressions."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator

from .values import UNKNOWN

_WILDCARD = re.compile(r"(\*|\?|\[[^\]/]+\])")


def has_wildcard(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is not None


def glob(
    pattern: str, *, recurse: bool, list_folders: bool, follow_links: bool = False
) -> list[str]:
    """The matches of an absolute pattern. Unlike a shell's, they include hidden files."""
    *steps, name = pattern.split("/")
    folders = [""]
    for step in steps[1:]:
        folders = [path for folder in folders for path in _children(folder, step)]
    if recurse:
        regex = compile_regex(_translate(name))
        return [
            path
            for folder in folders
            for path, is_folder in _descendants(folder, follow_links, frozenset())
            if (list_folders if is_folder else regex.fullmatch(os.path.basename(path)))
        ]
    paths = (path for folder in folders for path in _children(folder, name))
    return [path for path in paths if list_folders or not os.path.isdir(path)]


def could_match(pattern: str, path: str) -> bool:
    """Whether some value of the unknown variables in `pattern` would make it match `path`."""
    known_parts = UNKNOWN.split(pattern)[::2]
    if not any(known_parts):
        return False
    regex = ".*".join(_translate(re.sub(r"^(/\.\.)+", "", part)) for part in known_parts)
    return compile_regex(regex).fullmatch(path) is not None


def compile_regex(regex: str) -> re.Pattern[str]:
    """Compiles `regex`; one that Python rejects matches nothing."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # "[[" is an ordinary set in CMake
        try:
            return re.compile(regex, re.DOTALL)
        except re.error:
            return re.compile("(?!)")


def cmake_regex(regex: str) -> re.Pattern[str]:
    """CMake has no classes such as \\d: a backslash only makes the next character plain."""
    return compile_regex(re.sub(r"\\(.)", lambda match: re.escape(match[1]), regex))


def regex_replace(regex: str, replacement: str, text: str) -> str:
    def substitute(match: re.Match[str]) -> str:
        groups = dict(enumerate((match[0], *match.groups(""))))
        return re.sub(r"\\(\d)", lambda group: groups.get(int(group[1]), ""), replacement)

    return cmake_regex(regex).sub(substitute, text)


def _translate(pattern: str) -> str:
    pieces = _WILDCARD.split(pattern)
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (
        {"*": "[^/]*", "?": "[^/]"}.get(wildcard, wildcard.replace("[!", "[^", 1))
        for wildcard in pieces[1::2]
    )
    return "".join(pieces)


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder or "/"))
    except OSError:  # CMake passes over what it cannot list
        return []


def _children(folder: str, pattern: str) -> list[str]:
    if not has_wildcard(pattern):
        path = f"{folder}/{pattern}"
        return [path] if os.path.lexists(path) else []
    regex = compile_regex(_translate(pattern))
    return [f"{folder}/{name}" for name in _names(folder) if regex.fullmatch(name)]


def _descendants(
    folder: str, follow_links: bool, ancestors: frozenset[str]
) -> Iterator[tuple[str, bool]]:
    real = os.path.realpath(folder or "/")
    if real in ancestors:
        return
    for name in _names(folder):
        path = f"{folder}/{name}"
        is_folder = os.path.isdir(path) and (follow_links or not os.path.islink(path))
        yield path, is_folder
        if is_folder:
            yield from _descendants(path, follow_links, ancestors | {real})
