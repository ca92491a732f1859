"""Commands that give targets their sources and include folders, and properties."""

from __future__ import annotations

import re
from itertools import dropwhile, takewhile
from pathlib import Path

from .context import Context, Handler
from .file_commands import note_generated
from .joining import join
from .syntax import Command
from .values import BUILD_FOLDER, Entry, Value, absolute, is_known
from .variables import literal

_OBJECTS = re.compile(r"\$<TARGET_OBJECTS:(.*)>")
_KEYWORD = re.compile(r"[A-Z][A-Z_\d]*")


def _add_sources(context: Context, command: Command) -> None:
    parts = [context.expand.entries(argument) for argument in command.arguments]
    if not parts[0]:
        return
    # The name may come in one list with the sources, as in add_library(${ARGV}).
    name, parts[0] = parts[0][0].text, tuple(entry for entry in parts[0][1:] if entry.is_code)
    if {"ALIAS", "IMPORTED"} & {entry.text for part in parts for entry in part}:
        return
    guard = context.variables.guard
    files = [tuple(entry.under(guard) for entry in part if _may_be_file(entry)) for part in parts]
    earlier = tuple(context.project.lists.get(name, ()))
    joined = join(context, command, name, [earlier, *files], is_target=True)
    context.project.targets.add(name)
    if command.name.endswith("executable"):
        context.project.executables.add(name)
    objects = (_OBJECTS.fullmatch(entry.text) for entry in joined)
    context.project.links.update((name, match[1]) for match in objects if match)
    context.project.lists[name] = [
        entry.located(context.folder) for entry in joined if entry.text and "$<" not in entry.text
    ]


def _may_be_file(entry: Entry) -> bool:
    return bool(re.search(r"[.>]|\$<", entry.text)) or not is_known(entry.text)


def _link_libraries(context: Context, command: Command) -> None:
    name = context.expand.word(command.arguments[0])
    libraries = context.expand.flat(command.arguments[1:], use=False)
    context.project.links.update((name, _OBJECTS.sub(r"\1", entry.text)) for entry in libraries)


def _include_directories(context: Context, command: Command) -> None:
    is_for_target = command.name.startswith("target_")
    for entry in context.expand.flat(command.arguments[is_for_target:]):
        folder = re.sub(r"\$<BUILD_INTERFACE:(.*)>", r"\1", entry.text)
        if is_known(folder) and not _KEYWORD.fullmatch(folder):
            context.project.include_folders.append(Path(absolute(folder, context.folder)))


def _project(context: Context, command: Command) -> None:
    name = context.expand.word(command.arguments[0])
    variables = context.variables
    variables.set("PROJECT_NAME", literal(name))
    if context.folder == context.project.root:
        variables.set("CMAKE_PROJECT_NAME", literal(name))
    for scope, prefix in ((variables.current, "PROJECT"), (variables.cache, name)):
        scope.set(f"{prefix}_SOURCE_DIR", literal(str(context.folder)))
        scope.set(f"{prefix}_BINARY_DIR", literal(BUILD_FOLDER))


def _custom_command(context: Context, command: Command) -> None:
    entries = context.expand.flat(command.arguments, use=False)
    note_generated(context, _section(entries, "OUTPUT") + _section(entries, "BYPRODUCTS"))
    mention(context, command)


def _section(entries: Value, keyword: str) -> Value:
    rest = tuple(dropwhile(lambda entry: entry.text != keyword, entries))[1:]
    return tuple(takewhile(lambda entry: not _KEYWORD.fullmatch(entry.text), rest))


def _set_properties(context: Context, command: Command) -> None:
    entries = context.expand.flat(command.arguments, use=False)
    words = {entry.text for entry in entries}
    if "GENERATED" in words:
        note_generated(context, entries)
    if "SOURCES" in words:
        mention(context, command)
    if command.arguments[0].text == "GLOBAL":
        _set_global_property(context, command)


def _set_global_property(context: Context, command: Command) -> None:
    """Some projects gather the sources of their folders in one. It is kept as a cache variable."""
    words = [context.expand.word(argument) for argument in command.arguments]
    if "PROPERTY" in words[:-1]:
        start = words.index("PROPERTY") + 2
        name = f"the property {words[start - 1]}"
        earlier = context.variables.get(name) if "APPEND" in words[:start] else None
        parts = [earlier or (), *map(context.expand.entries, command.arguments[start:])]
        context.variables.cache.set(name, join(context, command, name, parts))


def _get_property(context: Context, command: Command) -> None:
    output, *words = map(context.expand.word, command.arguments)
    name = f"the property {words[2]}" if len(words) == 3 and words[0] == "GLOBAL" else ""
    if (value := context.variables.get(name)) is None:
        context.assign_unknown(output, command)
    else:
        context.variables.mark_used(name)
        context.assign(output, value, command)


def mention(context: Context, command: Command) -> None:
    """Notes the files given to a command that may compile them."""
    entries = context.expand.flat(command.arguments, use=False)
    context.project.mentioned += (e.located(context.folder) for e in entries if e.is_source)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("add_library", "add_executable", "target_sources"), _add_sources),
    **dict.fromkeys(("cuda_add_library", "cuda_add_executable"), _add_sources),
    **dict.fromkeys(("pybind11_add_module", "python_add_library"), _add_sources),
    **dict.fromkeys(("include_directories", "target_include_directories"), _include_directories),
    **dict.fromkeys(("add_custom_command", "add_custom_target"), _custom_command),
    **dict.fromkeys(("set_source_files_properties", "set_property"), _set_properties),
    "get_property": _get_property,
    "target_link_libraries": _link_libraries,
    "project": _project,
}
