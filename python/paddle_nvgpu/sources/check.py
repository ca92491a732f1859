"""Runs every check."""

from __future__ import annotations

from . import include_checks, layout, list_checks
from .findings import Finding, is_ignored
from .tree import Tree

_CHECKS = (
    list_checks.unknown_variables,
    list_checks.missing_paths,
    list_checks.idle_removals,
    list_checks.duplicates,
    list_checks.overlaps,
    include_checks.unreached_sources,
    include_checks.included_sources,
    include_checks.unlisted_kernels,
    layout.incomplete_ops,
)


def check(tree: Tree) -> list[Finding]:
    findings = {finding for run in _CHECKS for finding in run(tree)}
    return sorted(f for f in findings if not is_ignored(tree.workspace.read(f.path), f.line))
