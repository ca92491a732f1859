"""A linear layer at batch 1, with weights of 16, 8 and 4 bits."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from benchmarks.frameworks import Paddle
from benchmarks.harness import REFERENCE, Job, Program
from benchmarks.results import NVGPU, NVGPU_GRAPH
from benchmarks.worker import Contender, Key

INPUTS, OUTPUTS = 4096, 14336
# As in a model, the card's cache has lost a layer's weights by the time that they are read again.
LAYERS = 10


def contenders() -> list[tuple[Key, Contender]]:
    framework = Paddle()
    paddle = framework.api
    from paddle.device.cuda.graphs import CUDAGraph
    from paddle.nn.quant import weight_only_linear, weight_quantize

    paddle.set_grad_enabled(False)
    x = paddle.randn([1, INPUTS], "bfloat16")
    weight = paddle.randint(-7, 8, [INPUTS, OUTPUTS]).astype("bfloat16") / 64  # which 4 bits hold

    def outputs(run: Any) -> Any:
        return {"result": np.asarray(framework.sample(run(), OUTPUTS))}

    def of_type(dtype: str) -> list[tuple[Key, Contender]]:
        if dtype == "bfloat16":
            layers = [
                partial(paddle.nn.functional.linear, x, weight.clone()) for _ in range(LAYERS)
            ]
        else:
            stored = (weight_quantize(weight, f"weight_only_{dtype}") for _ in range(LAYERS))
            layers = [
                partial(weight_only_linear, x, codes, None, scales, dtype)
                for codes, scales in stored
            ]

        def run() -> Any:
            return [layer() for layer in layers][-1]

        run()
        graph = CUDAGraph()
        graph.capture_begin()
        out = run()
        graph.capture_end()

        def replay() -> Any:
            graph.replay()
            return out

        row = f"{LAYERS} layers of {INPUTS} x {OUTPUTS}, {dtype}"
        exact = Contender(partial(outputs, lambda: x.astype("float32") @ weight.astype("float32")))
        timed = {NVGPU: run, NVGPU_GRAPH: replay}
        return [
            ((row, REFERENCE), exact),
            *(
                ((row, name), Contender(partial(outputs, call), call, framework))
                for name, call in timed.items()
            ),
        ]

    return [each for dtype in ("bfloat16", "int8", "int4") for each in of_type(dtype)]


def programs() -> list[Program]:
    return [
        Program("quantized", None, [Job(contenders, (NVGPU, NVGPU_GRAPH), 4)], run_seconds=0.01)
    ]
