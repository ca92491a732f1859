"""`paddle-nvgpu run`: a program with the alias on, and at its end the ops that ran on the CPU.

The program takes over this process, so its exit status and signals need no passing on.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import sys
from pathlib import Path

from paddle_nvgpu import _alias, _backend

# The path, under /proc, of a file in the program's memory: its children can add to it, and it is
# gone however the program ends. _paddle_nvgpu_hook.py knows this variable too.
LOG = "NVGPU_RUN_LOG"
LOG_NAME = "paddle-nvgpu"
MOST_OPS_LISTED = 12
LONGEST_SHEBANG = 256  # all that Linux reads of it


def is_the_program() -> bool:
    return os.environ.get(LOG, "").startswith(f"/proc/{os.getpid()}/")


def _log() -> Path:
    """Raises OSError outside `run`, or if the program has closed the file."""
    path = os.environ.get(LOG, "")
    if not os.readlink(path).startswith(f"/memfd:{LOG_NAME}"):
        raise FileNotFoundError(path)
    return Path(path)


def note_cpu_op(op: str) -> None:
    with contextlib.suppress(OSError), _log().open("a") as log:
        log.write(f"{op}\n")


def list_cpu_ops() -> None:
    if not is_the_program():  # but a child that it forked
        return
    with contextlib.suppress(OSError):
        if ops := list(dict.fromkeys(_log().read_text().split())):
            listed = ", ".join(ops[:MOST_OPS_LISTED])
            rest = f" and {len(ops) - MOST_OPS_LISTED} more" if ops[MOST_OPS_LISTED:] else ""
            print(f"paddle-nvgpu: these ops ran on the CPU: {listed}{rest}", file=sys.stderr)


def stop_if_absent() -> None:
    if not _backend.loaded_backend():
        sys.exit(f"paddle-nvgpu run: {_backend.absence_reason()}. See: paddle-nvgpu doctor")


def _runs_by_itself(path: str) -> bool:
    """Whether it is a binary, such as `python` or `bash`, or a script in another language."""
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        return False
    with open(path, "rb") as file:
        line = file.readline(LONGEST_SHEBANG)
    return line.startswith(b"\x7fELF") or (line.startswith(b"#!") and b"python" not in line)


def _command_line(name: str, arguments: list[str]) -> list[str]:
    # A file wins over a command, but a folder does not: PaddleOCR's checkout has `paddleocr/`.
    path = name if os.path.isfile(name) else shutil.which(name) or name
    return [path, *arguments] if _runs_by_itself(path) else [sys.executable, path, *arguments]


def _run(arguments: argparse.Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        arguments.parser.error("name a script, or -m and a module")
    # Any other reason stops the program when it imports Paddle, which is slow to do twice.
    if os.environ.get("NVGPU_EMULATE") != "1" and not _backend.has_gpu():
        stop_if_absent()
    if arguments.module:
        command = [sys.executable, "-m", *command]
    else:
        command = _command_line(command[0], command[1:])
    log = os.memfd_create(LOG_NAME, flags=0)
    os.environ.update({_alias.SWITCH: "1", LOG: f"/proc/{os.getpid()}/fd/{log}"})
    os.execv(command[0], command)


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = 'run a Python program in which "gpu" and "cuda" mean the nvgpu device'
    usage = "%(prog)s (SCRIPT | -m MODULE) [ARGS ...]"
    parser = subparsers.add_parser("run", help=summary, description=summary, usage=usage)
    parser.add_argument("-m", dest="module", action="store_true", help="as in python -m")
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT",
        help="a file, or a command on the PATH, and its arguments",
    )
    parser.set_defaults(run=_run, parser=parser)
