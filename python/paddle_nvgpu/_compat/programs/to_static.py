"""Makes `to_static` treat these fixes as it treats the Paddle code that they replace.

It would otherwise translate their frames as if they were the user's, and crash on a tensor's place.
"""

import importlib
import os

import paddle

import paddle_nvgpu
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.setup()
def _skip_our_frames() -> None:
    package = os.path.dirname(paddle_nvgpu.__file__)
    paddle.framework.core.eval_frame_skip_file_prefix((package + os.sep,))


@fix.probe
def _is_needed() -> bool:
    skipped = importlib.import_module("paddle.jit.sot.opcode_translator.skip_files")
    return skipped.skip_file_name_re.match(paddle_nvgpu.__file__) is None
