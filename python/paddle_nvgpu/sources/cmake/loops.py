"""What a foreach() runs over."""

from __future__ import annotations

from itertools import zip_longest

from .context import Context
from .syntax import Command
from .values import Value, unknown
from .variables import literal

MAX_ITERATIONS = 1_000  # ends a while() whose exit depends on a command that is not followed


def loop_rows(context: Context, command: Command) -> tuple[list[str], list[tuple[Value, ...]]]:
    """The names of the loop variables, and their values in each iteration."""
    entries = context.expand.flat(command.arguments)
    words = [entry.text for entry in entries] or [""]
    match words:
        case [name, "RANGE", *bounds]:
            return [name], [(literal(number),) for number in _range(name, bounds)]
        case _ if "ZIP_LISTS" in words[2:]:
            split = words.index("ZIP_LISTS")
            names, lists = words[: split - 1], words[split + 1 :]
            if len(names) == 1:
                names = [f"{names[0]}_{index}" for index in range(len(lists) or 1)]
            columns = ([(entry,) for entry in _list(context, name)] for name in lists)
            return names, list(zip_longest(*columns, fillvalue=()))
        case [name, "IN", *_]:
            split = words.index("ITEMS") if "ITEMS" in words else len(words)
            listed = (entry for source in words[3:split] for entry in _list(context, source))
            return [name], [((entry,),) for entry in (*listed, *entries[split + 1 :])]
    return words[:1], [((entry,),) for entry in entries[1:]]


def _list(context: Context, name: str) -> Value:
    context.variables.mark_used(name)
    value = context.variables.get(name)
    if value is None:
        return literal(unknown(name))
    return tuple(entry for entry in value if entry.text)


def _range(name: str, bounds: list[str]) -> list[str]:
    try:
        start, stop, step = [0] * (len(bounds) == 1) + [*map(int, bounds)] + [1] * (len(bounds) < 3)
        return [str(number) for number in range(start, stop + 1, step)[:MAX_ITERATIONS]]
    except ValueError:
        return [unknown(name)]
