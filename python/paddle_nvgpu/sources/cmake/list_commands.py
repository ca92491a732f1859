"""set(), unset(), list() and cmake_parse_arguments()."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .context import Context, Handler
from .joining import join
from .patterns import cmake_regex, regex_replace
from .project import real_path
from .string_commands import CONVERSIONS
from .syntax import Command
from .values import Entry, Guard, Value, absolute, is_known, unknown
from .variables import literal


def _set(context: Context, command: Command) -> None:
    target, *arguments = command.arguments
    name = context.expand.word(target)
    keywords = [argument.text for argument in arguments]
    if "CACHE" in keywords:
        arguments = arguments[: keywords.index("CACHE")]
    elif keywords[-1:] == ["PARENT_SCOPE"]:
        arguments.pop()
    # set(A ${A} x) starts a list as often as it extends one.
    itself = unknown(name)
    parts = [
        tuple(entry for entry in context.expand.entries(argument) if entry.text != itself)
        for argument in arguments
    ]
    value = join(context, command, name, parts)
    variables = context.variables
    if context.is_overridden(name, command):
        return
    if "CACHE" in keywords:
        if name not in variables.cache.values or {"FORCE", "INTERNAL"} & set(keywords):
            variables.cache.set(name, value)
    elif keywords[-1:] == ["PARENT_SCOPE"]:
        variables.set_in_parent(name, value)
    else:
        variables.set(name, value)


def _unset(context: Context, command: Command) -> None:
    name, *options = map(context.expand.word, command.arguments)
    if options == ["CACHE"]:
        context.variables.cache.values.pop(name, None)
    elif options == ["PARENT_SCOPE"]:
        context.variables.set_in_parent(name, ())
    else:
        context.assign(name, (), command)


def _list(context: Context, command: Command) -> None:
    if len(command.arguments) < 2:
        return
    action, name = map(context.expand.word, command.arguments[:2])
    value = context.variables.get(name) or ()
    if value is not context.joins.get((name, context.folder), [None])[0]:
        value = tuple(entry.written_at(command.arguments[1]) for entry in value)
    if len(value) == 1 and not value[0].text:
        value = ()
    parts = [context.expand.entries(argument) for argument in command.arguments[2:]]
    items = tuple(entry for part in parts for entry in part)
    words = [item.text for item in items]
    match action, words:
        case "APPEND", _:
            value = join(context, command, name, [value, *parts])
        case "PREPEND", _:
            joined = join(context, command, name, [value, *parts])
            value = joined[len(value) :] + joined[: len(value)]
        case "INSERT", [index, *_] if _indices([index], len(value) + 1):
            joined = join(context, command, name, [value, items[1:]])
            value = value[: int(index)] + joined[len(value) :] + value[int(index) :]
        case "REMOVE_ITEM", _:
            value = _remove_items(context, command, value, items)
        case "FILTER", ["INCLUDE" | "EXCLUDE" as mode, "REGEX", *regex] if is_known("".join(regex)):
            value = _remove(context, command, value, partial(_is_filtered, mode, ";".join(regex)))
        case "REMOVE_AT", _:
            doomed = _indices(words, len(value))
            value = tuple(entry for index, entry in enumerate(value) if index not in doomed)
        case "REMOVE_DUPLICATES", _:
            value = _without_duplicates(value)
        case "SORT", _:
            value = tuple(sorted(value, key=lambda e: e.text, reverse="DESCENDING" in words))
        case "REVERSE", _:
            value = value[::-1]
        case "POP_FRONT" | "POP_BACK", _:
            for output in words or [""]:
                is_front = action == "POP_FRONT"
                context.assign(output, value[:1] if is_front else value[-1:], command)
                value = value[1:] if is_front else value[:-1]
        case "TRANSFORM", _:
            if words[-2:-1] == ["OUTPUT_VARIABLE"]:
                context.variables.mark_used(name)
                *words, _, name = words
            value = _transform(name, value, words)
        case "GET" | "LENGTH" | "FIND" | "JOIN" | "SUBLIST", [*operands, output]:
            context.assign(output, _query(action, value, operands, output), command)
            return
    if value or context.variables.get(name) is not None:
        context.variables.set(name, value)


def _indices(words: list[str], length: int) -> list[int]:
    numbers = [int(word) for word in words if word.removeprefix("-").isdecimal()]
    return [number % length for number in numbers if -length <= number < length]


def _remove(
    context: Context, command: Command, value: Value, is_doomed: Callable[[Entry], bool]
) -> Value:
    for entry in filter(is_doomed, value):
        if entry.is_source:
            context.project.removed[real_path(absolute(entry.text, context.folder))] = command
    return tuple(entry for entry in value if not is_doomed(entry))


def _is_filtered(mode: str, regex: str, entry: Entry) -> bool:
    if cmake_regex(regex).search(entry.text):
        return mode == "EXCLUDE"
    return mode == "INCLUDE" and is_known(entry.text)  # an unknown part might match


def _remove_items(context: Context, command: Command, value: Value, items: Value) -> Value:
    present = {entry.text for entry in value}
    by_path = {absolute(entry.text, context.folder): entry for entry in value}
    named = {item.text for item in items}
    guards: dict[str, list[Guard]] = {}
    for item in items:
        guards.setdefault(item.text, []).append(item.guard - context.variables.guard)
        if item.is_source and item.text not in present:
            located = item.located(context.folder)
            context.project.unmatched.append(located)
            if (kept := by_path.get(located.text)) and kept.text not in named:
                context.project.idle_removals.append((item, kept))
    # An item that only some configurations name leaves its entry in the others.
    return _remove(
        context, command, value, lambda e: any(g <= e.guard for g in guards.get(e.text, ()))
    )


def _without_duplicates(value: Value) -> Value:
    kept: list[Entry] = []
    guards: dict[str, list[Guard]] = {}
    for entry in value:
        earlier = guards.setdefault(entry.text, [])
        if not any(guard <= entry.guard for guard in earlier):
            earlier.append(entry.guard)
            kept.append(replace(entry, overlap=None))
    return tuple(kept)


def _transform(name: str, value: Value, words: list[str]) -> Value:
    match words:
        case ["APPEND", suffix, *selector]:
            changed = [entry.text + suffix for entry in value]
        case ["PREPEND", prefix, *selector]:
            changed = [prefix + entry.text for entry in value]
        case ["REPLACE", regex, replacement, *selector]:
            changed = [regex_replace(regex, replacement, entry.text) for entry in value]
        case [action, *selector] if action in CONVERSIONS:
            changed = [CONVERSIONS[action](entry.text) for entry in value]
        case _:
            return literal(unknown(name))
    match selector:
        case []:
            chosen = list(range(len(value)))
        case ["AT", *indices]:
            chosen = _indices(indices, len(value))
        case ["REGEX", regex]:
            chosen = [i for i, entry in enumerate(value) if cmake_regex(regex).search(entry.text)]
        case _:
            return literal(unknown(name))
    entries = list(value)
    for index in chosen:
        entries[index] = replace(value[index], text=changed[index])
    return tuple(entries)


def _query(action: str, value: Value, operands: list[str], output: str) -> Value:
    texts = [entry.text for entry in value]
    if all(not entry.guard for entry in value) and is_known("".join(texts + operands)):
        match action, operands:
            case "GET", _:
                return tuple(value[index] for index in _indices(operands, len(value)))
            case "LENGTH", []:
                return literal(str(len(value)))
            case "FIND", [item]:
                return literal(str(texts.index(item) if item in texts else -1))
            case "JOIN", [glue]:
                return literal(glue.join(texts))
            case "SUBLIST", [start, length] if start.isdecimal():
                return value[int(start) :][: int(length) if length.isdecimal() else None]
    return literal(unknown(output))


def _parse_arguments(context: Context, command: Command) -> None:
    places = context.expand.positional(command.arguments)
    words = [place[0].text for place in places]
    if words[:1] == ["PARSE_ARGV"] and len(words) == 6 and words[1].isdecimal():
        count = int((context.variables.get("ARGC") or literal("0"))[0].text)
        arguments = [context.variables.get(f"ARGV{i}") for i in range(int(words[1]), count)]
        places = places[2:] + [argument for argument in arguments if argument]
    if len(places) < 4:
        return
    flags, singles, multiples = ([e.text for e in place if e.text] for place in places[1:4])
    unparsed = "UNPARSED_ARGUMENTS"
    results: dict[str, Value] = dict.fromkeys([unparsed, *singles, *multiples], ())
    results |= dict.fromkeys(flags, literal("FALSE"))
    keyword = unparsed
    for entry in (entry for place in places[4:] for entry in place):
        if entry.text in flags:
            results[entry.text], keyword = literal("TRUE"), unparsed
        elif entry.text in results:
            keyword = entry.text
        else:
            results[keyword] += (entry,)
            keyword = unparsed if keyword in singles else keyword
    for keyword, value in results.items():
        context.variables.current.values[f"{places[0][0].text}_{keyword}"] = value


HANDLERS: dict[str, Handler] = {
    "set": _set,
    "unset": _unset,
    "list": _list,
    "cmake_parse_arguments": _parse_arguments,
}
