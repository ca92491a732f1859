"""Keeps a predictor's passes away from values that the model changes in place.

Two of them take such a value for a constant. The loop of `nn.RNN(cell)` then never ends, and a
tensor of zeros that is assigned to keeps what the previous run left in it.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle

from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["predictor_inputs", "compiled_predictors"])

PASSES = ("constant_folding_pass", "common_subexpression_elimination_pass")
OP = re.compile(r"(increment|assign_out|set_value\w*|index_put|index_add)_")
# An op's name in a saved program follows the number of its dialect.
CHANGES_IN_PLACE = re.compile(rf'"\d+\.{OP.pattern}"'.encode())


def _program_text(config: Any) -> bytes:
    """Empty for a model in the old format, whose loops have variables, or one that is missing."""
    if config.model_from_memory():  # which Paddle reads only in the old format
        return b""
    path = Path(config.prog_file())
    return path.read_bytes() if path.suffix == ".json" and path.is_file() else b""


def _leave_out_passes(config: Any) -> None:
    if CHANGES_IN_PLACE.search(_program_text(config)):
        for name in PASSES:
            config.delete_pass(name)


@fix.around("paddle.inference.create_predictor")
def _create_predictor(original: Callable[..., Any], config: Any) -> Any:
    _leave_out_passes(config)
    return original(config)


@fix.around("paddle.inference.Predictor.__init__", "paddle.inference.PredictorPool.__init__")
def _construct(original: Callable[..., None], self: Any, config: Any, *args: Any) -> None:
    _leave_out_passes(config)
    original(self, config, *args)


@fix.probe
def _is_needed() -> bool:
    """Showing the fault itself would hang."""
    return mentions(paddle.nn.layer.rnn._rnn_static_graph, "increment(")
