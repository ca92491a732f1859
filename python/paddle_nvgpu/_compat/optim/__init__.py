"""Fixes that make one launch of an optimizer's step serve many parameters."""
