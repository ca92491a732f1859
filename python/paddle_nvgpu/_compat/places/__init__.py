"""Fixes for programs that use both the CPU and the device."""
