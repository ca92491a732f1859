"""Fixes to layers, losses and autocast."""
