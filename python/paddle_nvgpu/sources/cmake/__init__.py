"""Reads as much of the CMake language as decides which files a project compiles.

CMake itself would need the project's toolchain, would run its commands, and sees one configuration
at a time. Here a condition that cannot be decided is a `Fact`: both branches run, and each list
entry keeps the facts that it needs (its guard) and the argument that spells it (its origin).

Start at `values`, then `syntax` and `interpreter`, which fills a `project.Project`.
"""
