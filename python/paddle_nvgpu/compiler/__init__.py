"""Turns runs of a deployed model's ops into generated kernels. docs/compiler.md is its manual.

`pipeline.py` names the stages in their order. Nothing here imports Paddle until it is used.
"""
