"""Checks and repairs the source lists of a CMake project, without running it.

A `tree.Tree` joins the lists that `cmake` reads with the includes that `cpp` reads. `check` turns
it into findings. `fix` edits a copy in memory and reads that again, until nothing is left to do.
"""
