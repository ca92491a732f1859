"""Checks and repairs the source lists of a CMake project, without running it."""
