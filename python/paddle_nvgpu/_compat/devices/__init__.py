"""Fixes to devices, streams, memory and flags."""
