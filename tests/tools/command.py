"""Runs the `paddle-nvgpu` command in this process."""

import contextlib
import io
from pathlib import Path

from paddle_nvgpu.cli import main

ROOT = Path(__file__).resolve().parents[2]


def run_command(*arguments):
    """The exit status, standard output and standard error."""
    out, error = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(error):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue(), error.getvalue()
