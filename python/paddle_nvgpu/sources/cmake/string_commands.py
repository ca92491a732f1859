"""Commands that compute one string or path from others."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from .context import Context, Handler
from .patterns import cmake_regex, regex_replace
from .syntax import Command
from .values import BUILD_FOLDER, Entry, absolute, is_known, split_list, unknown

CONVERSIONS: dict[str, Callable[[str], str]] = {
    "TOLOWER": str.lower,
    "TOUPPER": str.upper,
    "STRIP": str.strip,
}
_PATH_PARTS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("DIRECTORY", "PATH", "PARENT_PATH"), os.path.dirname),
    **dict.fromkeys(("NAME", "FILENAME"), os.path.basename),
    **dict.fromkeys(("NAME_WE", "STEM"), lambda path: os.path.basename(path).partition(".")[0]),
    **dict.fromkeys(
        ("EXT", "EXTENSION"), lambda path: "".join(os.path.basename(path).partition(".")[1:])
    ),
    "NAME_WLE": lambda path: Path(path).stem,
    "LAST_EXT": lambda path: Path(path).suffix,
}

# The variable that a command sets, and its new text if that can be worked out.
_Result = tuple[str, str | None] | None


def compute(context: Context, command: Command) -> None:
    """Runs the command once for each configuration in which its arguments differ."""
    values: dict[str, list[Entry]] = {}
    for guard, words in context.expand.words(command.arguments):
        with context.variables.assuming(guard):
            result = _COMPUTERS[command.name](context, words)
        if result is None:
            continue
        name, text = result
        if any(BUILD_FOLDER in word for word in words):
            text = text or BUILD_FOLDER  # still below the build folder, so nothing to ask for
        elif text is None or not is_known("".join([text, *words])):
            text = unknown(name)
        entries = (Entry(item, command.arguments[0], guard) for item in split_list(text))
        values.setdefault(name, []).extend(entries)
    for name, value in values.items():
        context.assign(name, tuple(value), command)


def _text_of(context: Context, name: str) -> str:
    value = context.variables.get(name) or ()
    if all(entry.guard <= context.variables.guard for entry in value):
        return ";".join(entry.text for entry in value)
    return unknown(name)


def _string(context: Context, words: list[str]) -> _Result:
    match words:
        case ["APPEND", name, *texts]:
            return name, _text_of(context, name) + "".join(texts)
        case ["PREPEND", name, *texts]:
            return name, "".join(texts) + _text_of(context, name)
        case ["CONCAT", name, *texts]:
            return name, "".join(texts)
        case ["JOIN", glue, name, *texts]:
            return name, glue.join(texts)
        case ["REPLACE", old, new, name, *texts]:
            return name, "".join(texts).replace(old, new) if old else "".join(texts)
        case ["REGEX", "REPLACE", regex, replacement, name, *texts]:
            return name, regex_replace(regex, replacement, "".join(texts))
        case ["REGEX", "MATCH" | "MATCHALL" as mode, regex, name, *texts]:
            matches = [match[0] for match in cmake_regex(regex).finditer("".join(texts))]
            return name, ";".join(matches[:1] if mode == "MATCH" else matches)
        case ["FIND", text, part, name]:
            return name, str(text.find(part))
        case [action, text, name] if action in CONVERSIONS:
            return name, CONVERSIONS[action](text)
        case ["JSON" | "TIMESTAMP", name, *_] | [_, *_, name]:
            return name, None
    return None


def _get_filename_component(context: Context, words: list[str]) -> _Result:
    match words:
        case [name, path, "ABSOLUTE" | "REALPATH" as mode, *options]:
            path = absolute(path, _base(context, options))
            return name, os.path.realpath(path) if mode == "REALPATH" and is_known(path) else path
        case [name, path, part, *_] if part in _PATH_PARTS:
            return name, _PATH_PARTS[part](re.sub("(?<=.)/+$", "", path))
        case [name, *_]:
            return name, None
    return None


def _cmake_path(context: Context, words: list[str]) -> _Result:
    output = _option(words, "OUTPUT_VARIABLE")
    match words[: words.index("OUTPUT_VARIABLE")] if output else words:
        case ["SET", name, "NORMALIZE", path]:
            return name, os.path.normpath(path)
        case ["SET", name, path]:
            return name, path
        case ["GET", source, part, name] if part in _PATH_PARTS:
            return name, _PATH_PARTS[part](_text_of(context, source))
        case ["GET", *_, name]:
            return name, None
        case ["APPEND", name, *steps]:
            return output or name, os.path.join(_text_of(context, name), *steps)
        case ["NORMAL_PATH", name]:
            return output or name, os.path.normpath(_text_of(context, name))
        case ["ABSOLUTE_PATH", name, *options]:
            return output or name, absolute(_text_of(context, name), _base(context, options))
    return (output, None) if output else None


def _file(context: Context, words: list[str]) -> _Result:
    match words:
        case ["RELATIVE_PATH", name, folder, path] if folder and path:
            return name, os.path.relpath(path, folder)
        case ["REAL_PATH", path, name, *options]:
            return name, os.path.realpath(absolute(path, _base(context, options)))
        case ["TO_CMAKE_PATH" | "TO_NATIVE_PATH", path, name]:
            return name, path
        case ["READ" | "STRINGS", _, name, *_]:
            return name, None
    return None


def _math(context: Context, words: list[str]) -> _Result:
    match words:
        case ["EXPR", name, expression] if re.fullmatch(r" *\d+( *[-+] *\d+)* *", expression):
            return name, str(sum(map(int, re.findall(r"[-+]?\d+", expression.replace(" ", "")))))
        case ["EXPR", name, *_]:
            return name, None
    return None


def _option(words: list[str], keyword: str) -> str:
    return words[words.index(keyword) + 1] if keyword in words[:-1] else ""


def _base(context: Context, options: list[str]) -> Path:
    return context.folder / (_option(options, "BASE_DIR") or _option(options, "BASE_DIRECTORY"))


def _execute_process(context: Context, command: Command) -> None:
    words = [context.expand.word(argument) for argument in command.arguments]
    for keyword in ("OUTPUT_VARIABLE", "ERROR_VARIABLE", "RESULT_VARIABLE"):
        if name := _option(words, keyword):
            context.assign_unknown(name, command)


def _look_up(context: Context, command: Command) -> None:
    context.assign_unknown(context.expand.word(command.arguments[0]), command)


_COMPUTERS: dict[str, Callable[[Context, list[str]], _Result]] = {
    "string": _string,
    "get_filename_component": _get_filename_component,
    "cmake_path": _cmake_path,
    "file": _file,
    "math": _math,
}
HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("string", "get_filename_component", "cmake_path", "math"), compute),
    **dict.fromkeys(("get_target_property", "get_directory_property"), _look_up),
    "execute_process": _execute_process,
}
