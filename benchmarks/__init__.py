"""Timings beside PyTorch, in one process. docs/performance.md gives the method."""
