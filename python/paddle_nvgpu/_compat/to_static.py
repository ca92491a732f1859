"""Makes `to_static` treat these fixes as it treats the Paddle code that they replace.

It would otherwise translate their frames as if they were the user's, and crash on a tensor's place.
"""

import os

import paddle


def apply() -> None:
    package = os.path.dirname(os.path.dirname(__file__))
    paddle.framework.core.eval_frame_skip_file_prefix((package + os.sep,))
