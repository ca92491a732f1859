"""Runs the fixes' probes, in a process that has no fixes. After a crash, another one goes on."""

from __future__ import annotations

import contextlib
import os
import resource
import subprocess
import sys
from collections.abc import Sequence

import paddle

from paddle_nvgpu import _alias, _backend, _compat

NEEDED, OBSOLETE, BROKEN = "still needed", "NO LONGER NEEDED", "BROKEN PROBE"
# Begins our lines, among whatever Paddle prints.
MARK = "probe:"


def survey(names: Sequence[str]) -> dict[str, str]:
    """The verdict on each of those fixes."""
    verdicts: dict[str, str] = {}
    environment = os.environ | {_compat.SWITCH: "0", _alias.SWITCH: "0"}
    environment["FLAGS_enable_api_kernel_fallback"] = "1"  # which some of the probes' ops need
    while left := [name for name in names if name not in verdicts]:
        command = [sys.executable, "-m", __name__, *left]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        lines = [line.split(" ", 2) for line in done.stdout.splitlines() if line.startswith(MARK)]
        if not lines:
            raise RuntimeError(f"the probes did not start:\n{done.stderr}")
        verdicts |= {name: verdict for _, name, verdict in lines}
    return verdicts


def _verdict(name: str) -> str:
    fix = _compat.fixes().declared.get(name)
    if fix is None or fix.is_needed is None:
        return f"{BROKEN}: there is none"
    paddle.disable_static()
    paddle.set_device(_backend.DEVICE)
    try:
        return NEEDED if fix.is_needed() else OBSOLETE
    except Exception as error:
        return f"{BROKEN}: {error!r}"
    finally:
        with contextlib.suppress(IndexError):  # which a probe may have left on the device
            paddle.device.synchronize()


def _probe(names: Sequence[str]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _compat.fixes()
    for name in names:
        print(f"\n{MARK} {name} {NEEDED}: Paddle crashes", flush=True)  # unless the next one comes
        print(f"\n{MARK} {name} {_verdict(name)}", flush=True)


if __name__ == "__main__":
    _probe(sys.argv[1:])
