"""What one run of a test gave, and what that says about the plugin."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass, field

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
# They differ between two runs that fail for one reason.
PLACES_AND_NUMBERS = re.compile(r"Place\([^)]*\)|0x[0-9a-f]+|-?\d[\d.e+-]*")


@dataclass
class Outcome:
    test: str
    status: str
    # The error's first line, or why the test was skipped.
    cause: str = ""
    details: str = ""
    # The kernel that an OpTest is about.
    subject: str = ""
    kernels: list[str] = field(default_factory=list)
    routed: list[str] = field(default_factory=list)


class Verdict(enum.Enum):
    NATIVE = "passed on the plugin's kernels"
    ROUTED = "passed on the CPU route"
    ELSEWHERE = "passed without the plugin's kernels"
    SKIPPED = "skipped"
    FAILS_ALIKE = "failed, as on the CPU"
    FAILS_OTHERWISE = "failed, and otherwise on the CPU"
    FAILS_ONLY_HERE = "failed only on the device"


OUR_FAILURES = (Verdict.FAILS_OTHERWISE, Verdict.FAILS_ONLY_HERE)


def _kind_of_pass(outcome: Outcome) -> Verdict:
    """Any test may fill a tensor on the device, so only the kernels of its subject count."""
    if any(name.startswith(outcome.subject) for name in outcome.routed):
        return Verdict.ROUTED
    if any(name.startswith(outcome.subject) for name in outcome.kernels):
        return Verdict.NATIVE
    return Verdict.ELSEWHERE


def verdict(outcome: Outcome, control: Outcome | None) -> Verdict:
    if outcome.status == PASSED:
        return _kind_of_pass(outcome)
    if outcome.status == SKIPPED:
        return Verdict.SKIPPED
    if control is None or control.status != FAILED:
        return Verdict.FAILS_ONLY_HERE
    causes = {PLACES_AND_NUMBERS.sub("", each.cause) for each in (outcome, control)}
    return Verdict.FAILS_ALIKE if len(causes) == 1 else Verdict.FAILS_OTHERWISE
