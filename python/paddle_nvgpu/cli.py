"""The `paddle-nvgpu` command. Only the sub-commands that need Paddle import it."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from paddle_nvgpu import _doctor, _list_fixes, _ops, _run
from paddle_nvgpu.compiler import explain
from paddle_nvgpu.new_op import command as new_op
from paddle_nvgpu.op_tests import command as op_tests
from paddle_nvgpu.sources import command as sources


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="paddle-nvgpu", description="Run PaddlePaddle on NVIDIA GPUs, and work on the plugin."
    )
    version = _doctor.installed_version("paddle-nvgpu") or "(not installed by pip)"
    parser.add_argument("--version", action="version", version=f"%(prog)s {version}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in (_run, _doctor, explain, _ops, _list_fixes, new_op, op_tests, sources):
        command.add_parser(subparsers)
    arguments = parser.parse_args(argv)
    status: int = arguments.run(arguments)
    return status
