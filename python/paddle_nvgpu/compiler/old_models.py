"""Whether a model in the format of Paddle 2 can move to the executor that the compiler needs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import paddle

from paddle_nvgpu.compiler import settings

# The new executor has no LoD, which these work on.
SEQUENCE_OPS = ("sequence_", "lod_")
# An attribute of a depthwise convolution, which the new format lacks.
FOLDED_RELU = "fuse_relu_before_depthwise_conv"


def has_folded_relu(op: Any) -> bool:
    return bool(op.has_attr(FOLDED_RELU) and op.attr(FOLDED_RELU))


def any_folded_relu(description: Any) -> bool:
    blocks = map(description.block, range(description.num_blocks()))
    return any(has_folded_relu(block.op(at)) for block in blocks for at in range(block.op_size()))


def is_old(config: Any) -> bool:
    if config.model_from_memory():
        return True
    if config.prog_file():
        return Path(config.prog_file()).suffix != ".json"
    return not Path(config.model_dir(), "__model__.json").exists()


def _parsed(program: bytes) -> Any:
    try:
        description = paddle.base.core.ProgramDesc(program)
    except ValueError:
        return None
    return description if description.num_blocks() else None


def _description(config: Any) -> Any:
    """None for a bad file, which Paddle reports. It would crash on a bad buffer."""
    if not config.model_from_memory():
        path = Path(config.prog_file() or Path(config.model_dir(), "__model__"))
        try:
            return _parsed(path.read_bytes())
        except OSError:
            return None
    if (description := _parsed(settings.of(config).program_in_memory)) is None:
        raise ValueError(
            "the program given to set_model_buffer is not a whole .pdmodel. "
            "Paddle reads a .json model only from a file"
        )
    return description


def translated_ops(config: Any) -> set[str] | None:
    """The names of its ops in today's format. None if it had better stay as it is."""
    if (description := _description(config)) is None:
        return None
    if any_folded_relu(description):
        if config.new_ir_enabled():
            raise NotImplementedError(
                f"the model has {FOLDED_RELU}, which the new IR would lose. "
                "Call enable_new_ir(False)"
            )
        return None
    try:
        block = description.block(0)
        ops = [block.op(at) for at in range(block.op_size())]
        fed = [block.find_var(op.output("Out")[0].encode()) for op in ops if op.type() == "feed"]
        has_sequences = any(op.type().startswith(SEQUENCE_OPS) for op in ops) or any(
            each.lod_level() for each in fed
        )
        if has_sequences or description.num_blocks() > 1:  # Paddle translates control flow poorly
            return None
        translated = paddle.pir.translate_to_pir(description)
    except (ValueError, RuntimeError):  # which Paddle reports, or does without
        return None
    names = {op.name() for op in translated.global_block().ops}
    return names if all(name.startswith(("pd_op.", "builtin.")) for name in names) else None
