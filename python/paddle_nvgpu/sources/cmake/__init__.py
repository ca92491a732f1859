"""Reads as much of the CMake language as decides which files a project compiles."""
