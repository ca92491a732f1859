"""Fixes to `paddle.distributed`."""
