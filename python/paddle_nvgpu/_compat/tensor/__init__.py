"""Fixes to functions and methods of tensors."""
