"""`paddle-nvgpu fixes`: the fixes to Paddle, whether it still needs them, and their docs page."""

from __future__ import annotations

import argparse
import itertools
import sys
from collections.abc import Iterator, Sequence

from paddle_nvgpu import _alias, _compat, _registry
from paddle_nvgpu._fix import Fix

INTRODUCTION = f"""\
# Fixes to Paddle

Parts of Paddle's Python ask for a CUDA build, have faults, or make one call for each tensor. The
plugin replaces those parts in memory when `paddle` is imported with the device present, and edits
no file. `make fixes` writes this page from the declarations in `python/paddle_nvgpu/_compat/`.

| To | Use |
|---|---|
| see which fixes are applied | `paddle-nvgpu doctor` or `paddle-nvgpu fixes` |
| switch off single fixes | `{_compat.SINGLE_SWITCHES}=linear,variance` |
| switch off all of them | `{_compat.SWITCH}=0` |
| ask whether this release of Paddle still needs them | `paddle-nvgpu fixes --probe` |

Without a fix that mends a fault, Paddle's own fault is back, which may be a wrong value or a crash.
A fix that cannot be applied is undone and named in a warning, and the others still apply.

## Adding a fix

A fix is one new module in any of the folders below. It has the module's name, and the first
paragraph of the module's docstring is its text on this page.

```python
fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.signbit")
def _signbit(original, x, name=None): ...


@fix.probe
def _is_needed() -> bool:
    return waits(paddle.ones([2]).signbit)
```

`python/paddle_nvgpu/_fix.py` has the other forms. Of two fixes with the same target, the outer one
names the inner one in `after=[...]`. A replacement takes the place of the original under all of
Paddle's names for it, with the same name, docstring and signature, and
`tests/compat/test_side_effects.py` checks every fix for side effects."""
ALIAS_INTRODUCTION = (
    "These apply only with [the alias](from-paddlepaddle-gpu.md), after all the others."
)
MOST_TARGETS_LISTED = 24


def _folder(fix: Fix) -> str:
    return fix.module.rpartition(".")[0]


def _short(target: str) -> str:
    """With its class, if it has one."""
    *_, owner, name = target.split(".")
    return f"{owner}.{name}" if owner.lstrip("_")[0].isupper() else name


def _table(fixes: Sequence[Fix]) -> Iterator[str]:
    yield "| Fix | Kind | What it does | What it replaces |\n|---|---|---|---|"
    for fix in fixes:
        names = [f"`{name}`" for name in dict.fromkeys(map(_short, fix.targets))]
        more = len(names) - MOST_TARGETS_LISTED
        targets = ", ".join(names[:MOST_TARGETS_LISTED]) + f" and {more} more" * (more > 0)
        order = f" It follows {' and '.join(f'`{name}`' for name in fix.after)}." * bool(fix.after)
        summary = fix.summary.replace("|", r"\|")
        yield f"| `{fix.name}` | {fix.kind.value} | {summary}{order} | {targets} |"


def as_markdown() -> Iterator[str]:
    yield INTRODUCTION
    fixes = sorted(_compat.fixes().in_order(), key=lambda fix: (_folder(fix), fix.name))
    for folder, members in itertools.groupby(fixes, _folder):
        about = (sys.modules[folder].__doc__ or "").split("\n\n")[0].strip()
        yield f"\n## `{folder.rpartition('.')[2]}`\n\n{about}\n"
        yield from _table(list(members))
    yield f"\n## The alias\n\n{ALIAS_INTRODUCTION}\n"
    yield from _table(sorted(_alias.fixes().in_order(), key=lambda fix: fix.name))


def _run(arguments: argparse.Namespace) -> int:
    try:
        _registry.load_plugin()
        names = _compat.fixes().checked(arguments.names, "NAME") or sorted(_compat.fixes().names())
    except (ImportError, RuntimeError, ValueError) as error:
        print(f"paddle-nvgpu fixes: {error}", file=sys.stderr)
        return 1
    if arguments.markdown:
        print("\n".join(as_markdown()))
        return 0
    from paddle_nvgpu._compat._survey import NEEDED, survey

    declared = _compat.fixes().declared
    found = (
        survey(names) if arguments.probe else {name: _compat.fixes().state(name) for name in names}
    )
    for name in names:
        print(
            f"{name:<28} {declared[name].kind.value if name in declared else '':<18} {found[name]}"
        )
    return int(arguments.probe and not all(each.startswith(NEEDED) for each in found.values()))


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "list the fixes to Paddle's Python, with their kinds and states"
    parser = subparsers.add_parser("fixes", help=summary, description=summary)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these fixes")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--probe", action="store_true", help="ask whether Paddle still needs each; exit 1 if not"
    )
    modes.add_argument("--markdown", action="store_true", help="print the page docs/fixes.md")
    parser.set_defaults(run=_run)
