"""The `sources` sub-command."""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TextIO

from .check import check
from .cmake.project import real_path
from .cmake.syntax import CMakeSyntaxError
from .findings import Finding, shown
from .fix import fix
from .text import Workspace
from .tree import Tree

_DEFINE = re.compile(r"(?P<name>[^:=\s]+)(?::(?P<type>\w+))?=(?P<value>.*)", re.DOTALL)
_PATH_NAME = re.compile(r"(DIR|PATH|ROOT|HOME)$", re.IGNORECASE)


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "sources",
        help="check or repair the source lists of a CMake project",
        description="Checks or repairs the source lists of a CMake project, without running it.",
    )
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "folder",
        nargs="?",
        default=Path(),
        type=Path,
        metavar="DIR",
        help="the folder with the top CMakeLists.txt (default: the current one)",
    )
    common.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        type=_define,
        metavar="NAME=VALUE",
        help="give a CMake variable its value; may be repeated",
    )
    actions = parser.add_subparsers(required=True, metavar="{check,fix}")

    summary = "report paths that are missing, repeated or unlisted; exit 1 if there are any"
    checker = actions.add_parser("check", parents=[common], help=summary, description=summary)
    checker.add_argument("--json", action="store_true", help="print the findings as a JSON array")
    checker.set_defaults(run=partial(_run, _check))

    summary = "drop duplicates, and include headers in place of .cu files"
    fixer = actions.add_parser("fix", parents=[common], help=summary, description=summary)
    fixer.add_argument("--diff", action="store_true", help="print a patch and change no file")
    fixer.set_defaults(run=partial(_run, _fix), json=False)


def _define(text: str) -> re.Match[str]:
    if match := _DEFINE.fullmatch(text):
        return match
    raise argparse.ArgumentTypeError(f"expected NAME=VALUE or NAME:TYPE=VALUE, got {text!r}")


def _value(define: re.Match[str], root: Path) -> str:
    """The value of a -D. A relative path starts here, or failing that in the project."""
    value = define["value"]
    is_path = define["type"] in ("PATH", "FILEPATH") or _PATH_NAME.search(define["name"])
    if value.startswith("~/"):
        return os.path.expanduser(value)
    if value and (is_path or value.startswith(("./", "../"))):
        for folder in (Path.cwd(), root):
            if os.path.exists(folder / value):
                return os.path.normpath(folder / value)
    return value


def _run(action: Callable[[Tree, argparse.Namespace], int], options: argparse.Namespace) -> int:
    root = real_path(options.folder)
    if not os.path.isdir(root):
        return _fail(f"{options.folder} is not a folder; pass the one that holds CMakeLists.txt")
    if not os.path.isfile(root / "CMakeLists.txt"):
        return _fail(f"there is no CMakeLists.txt in {root}")
    defines = {define["name"]: _value(define, root) for define in options.defines}
    try:
        return action(Tree(root, defines, Workspace()), options)
    except CMakeSyntaxError as error:
        _report([Finding(error.path, error.line, "syntax", f"syntax error: {error}")], options)
        return 1
    except BrokenPipeError:  # the reader, such as head, has seen enough
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}")


def _check(tree: Tree, options: argparse.Namespace) -> int:
    findings = check(tree)
    _report(findings, options)
    return 1 if findings else 0


def _fix(tree: Tree, options: argparse.Namespace) -> int:
    fixed, repairs = fix(tree)
    remaining = check(fixed)
    for old, new in fixed.workspace.changes():
        if options.diff:
            _write_exactly(new.diff_from(old, shown(new.path, tree.root)))
        else:
            try:
                new.write()
            except OSError as error:
                return _fail(f"cannot write {_name(new.path)}: {error.strerror}")
    if not options.diff:
        _print((f"{_name(repair.path)}: {repair.message}" for repair in repairs), sys.stdout)
    if not repairs:
        _print(["nothing to fix"], sys.stderr)
    if remaining:
        _print(["left to repair by hand:", *map(_line, remaining)], sys.stderr)
    return 0


def _report(findings: list[Finding], options: argparse.Namespace) -> None:
    if options.json:
        records = [
            {"file": _name(f.path), "line": f.line, "kind": f.kind, "message": f.message}
            for f in findings
        ]
        print(json.dumps(records, indent=2))
    else:
        _print(map(_line, findings), sys.stdout)


def _name(path: Path) -> str:
    return shown(path, Path.cwd())


def _line(finding: Finding) -> str:
    return f"{_name(finding.path)}:{finding.line}: {finding.message}"


def _print(lines: Iterable[str], stream: TextIO) -> None:
    """Prints with escapes for what the stream cannot encode, such as a Latin-1 file name."""
    encoding = stream.encoding or "utf-8"
    for line in lines:
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _write_exactly(text: str) -> None:
    """A patch applies only if it has the file's own bytes, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    sys.stdout.write(text)


def _fail(message: str) -> int:
    _print([f"paddle-nvgpu sources: error: {message}"], sys.stderr)
    return 2
