"""Commands that look for files or write them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from .context import Context, Handler
from .joining import join
from .patterns import glob
from .project import Repeat
from .string_commands import compute
from .syntax import Argument, Command
from .values import SOURCE_SUFFIXES, Entry, Guard, Value, absolute, is_known


@dataclass
class _Glob:
    recurse: bool
    list_folders: bool
    follow_links: bool = False
    relative_to: str = ""
    patterns: list[Entry] = field(default_factory=list)

    @classmethod
    def parse(cls, recurse: bool, items: Value) -> _Glob:
        result = cls(recurse, list_folders=not recurse)
        remaining = iter(items)
        for item in remaining:
            if item.text == "RELATIVE":
                result.relative_to = next(remaining, Entry("")).text
            elif item.text == "LIST_DIRECTORIES":
                result.list_folders = next(remaining, item).text.upper() in ("TRUE", "ON", "1")
            elif item.text == "FOLLOW_SYMLINKS":
                result.follow_links = True
            elif item.text and item.text != "CONFIGURE_DEPENDS":
                result.patterns.append(item)
        return result

    def matches(self, pattern: str) -> list[str]:
        if not is_known(pattern):
            return [pattern]
        paths = glob(
            pattern,
            recurse=self.recurse,
            list_folders=self.list_folders,
            follow_links=self.follow_links,
        )
        if self.relative_to and is_known(self.relative_to):
            return [os.path.relpath(path, self.relative_to) for path in paths]
        return paths


def _file(context: Context, command: Command) -> None:
    action = context.expand.word(command.arguments[0])
    if action in ("GLOB", "GLOB_RECURSE") and len(command.arguments) > 1:
        request = _Glob.parse(action == "GLOB_RECURSE", context.expand.flat(command.arguments[2:]))
        name = context.expand.word(command.arguments[1])
        context.assign(name, _glob(context, command, name, request), command)
    elif action == "STRINGS" and len(command.arguments) == 3:
        _strings(context, command)
    elif action in ("WRITE", "APPEND", "TOUCH", "GENERATE", "CONFIGURE", "COPY_FILE", "DOWNLOAD"):
        note_generated(context, context.expand.flat(command.arguments[1:3]))
    else:
        compute(context, command)


def _glob(context: Context, command: Command, name: str, request: _Glob) -> Value:
    # Globs also look for libraries and tools, which may be absent by design.
    lists_code = any(p.is_source or (p.is_code and is_known(p.text)) for p in request.patterns)
    found: dict[tuple[str, Guard], Entry] = {}
    seen: dict[tuple[str, Guard], Entry] = {}
    for written in request.patterns:
        pattern = replace(written.located(context.folder), home=name, overlap=None)
        first = seen.setdefault((pattern.text, pattern.guard), pattern)
        if first is not pattern:
            # Lists that were joined to make the patterns may overlap: the result is a set.
            if lists_code and pattern.origin in command.arguments:
                context.project.repeats.append(Repeat(pattern, first, command))
            continue
        # Matches keep any ".." of the pattern, and list(REMOVE_ITEM) compares them as text.
        is_known_path = is_known(written.text)
        paths = request.matches(os.path.join(context.folder if is_known_path else "", written.text))
        if lists_code and not (paths and is_known_path):
            context.project.unmatched.append(pattern)
        for path in paths:
            entry = replace(pattern, text=path, pattern=pattern.text)
            found.setdefault((path, entry.guard), entry)
    return tuple(sorted(found.values(), key=lambda entry: entry.text))


def _strings(context: Context, command: Command) -> None:
    """Some projects keep their list in a text file, a path a line."""
    path, name = map(context.expand.word, command.arguments[1:])
    path = absolute(path, context.folder)
    if not os.path.isfile(path):
        context.assign_unknown(name, command)
        return
    file = context.workspace.read(Path(path))
    lines = tuple(
        Entry(line[0], Argument(file, *line.span(), "bracket", line[0], command_start=0))
        for line in re.finditer(r"[^\r\n]+", file.text)
    )
    context.assign(name, join(context, command, name, [lines]), command)


def _aux_source_directory(context: Context, command: Command) -> None:
    *folders, output = context.expand.flat(command.arguments) or (Entry(""),)
    value = list(context.variables.get(output.text) or ())
    for folder in folders:
        pattern = absolute(f"{folder.text}/*", context.folder)
        paths = _Glob(recurse=False, list_folders=False).matches(pattern)
        if not (paths and is_known(pattern)):
            context.project.unmatched.append(replace(folder, text=pattern))
        for path in paths:
            if path.endswith(SOURCE_SUFFIXES) or not is_known(path):
                text = f"{folder.text}/{os.path.basename(path)}"
                value.append(replace(folder, text=text, home=output.text, pattern=pattern))
    context.variables.set(output.text, tuple(value))


def _configure_file(context: Context, command: Command) -> None:
    files = context.expand.flat(command.arguments[:2])
    context.project.mentioned += (entry.located(context.folder) for entry in files[:1])
    note_generated(context, files[1:])


def note_generated(context: Context, files: Value) -> None:
    context.project.generated_names.update(os.path.basename(entry.text) for entry in files)


HANDLERS: dict[str, Handler] = {
    "file": _file,
    "aux_source_directory": _aux_source_directory,
    "configure_file": _configure_file,
}
