"""`paddle-nvgpu explain`: what the compiler does to an exported model."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from paddle_nvgpu._backend import DEVICE, native
from paddle_nvgpu.compiler.settings import runners

PRECISIONS = {"float32": "Float32", "float16": "Half", "bfloat16": "Bfloat16"}
# Enough for a run to be recorded and then replayed.
RUNS = 4


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "explain",
        help="show what the compiler does to an exported model",
        description="Runs a model on zeros, op by op and compiled, and reports the difference.",
    )
    parser.add_argument(
        "model", type=Path, help="a .json or .pdmodel file, with its .pdiparams beside it"
    )
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        metavar="[NAME=]1x3x224x224",
        help="for each input that has sizes left open",
    )
    parser.add_argument("--precision", choices=PRECISIONS, default="float32")
    parser.set_defaults(run=run)


def _predictor(model: Path, precision: str, compiles: bool) -> Any:
    from paddle import inference

    config = inference.Config(str(model), str(model.with_suffix(".pdiparams")))
    config.enable_custom_device(DEVICE, 0, getattr(inference.PrecisionType, PRECISIONS[precision]))
    config.switch_ir_optim(compiles)
    config.disable_glog_info()
    return inference.create_predictor(config)


def _shapes(declared: dict[str, Any], given: Sequence[str]) -> dict[str, list[int]]:
    shapes = {name: list(each.shape) for name, each in declared.items()}
    open_names = [name for name, shape in shapes.items() if min(shape, default=0) < 0]
    for at, text in enumerate(given):
        name, _, sizes = text.rpartition("=")
        name = name or [*open_names, *shapes][min(at, len(shapes) - 1)]
        if name not in shapes:
            raise ValueError(f"the model has no input {name!r}. It has {', '.join(shapes)}")
        if not all(size.isdecimal() for size in sizes.split("x")):
            raise ValueError(f"{sizes!r} is not a shape such as 1x3x224x224")
        shapes[name] = [int(size) for size in sizes.split("x")]
    for name, shape in shapes.items():
        if min(shape, default=0) < 0:
            pattern = "x".join("?" if size < 0 else str(size) for size in shape)
            raise ValueError(f"give the sizes that are left open: --shape {name}={pattern}")
    return shapes


def _launches(predictor: Any, inputs: list[Any]) -> int:
    before = native().launch_count()
    predictor.run(inputs)
    return int(native().launch_count() - before)


def _report(arguments: argparse.Namespace) -> Iterator[str]:
    import paddle

    predictor = _predictor(arguments.model, arguments.precision, compiles=True)
    if not (runner := runners.get(predictor)):
        raise ValueError("this model is not compiled. docs/compiler.md lists the reasons")
    compiled = runner.compiled
    declared = {name: compiled.inputs[name] for name in runner.input_names}
    inputs = [
        paddle.zeros(shape, declared[name].dtype)
        for name, shape in _shapes(declared, arguments.shape).items()
    ]
    before = _launches(_predictor(arguments.model, "float32", compiles=False), inputs)
    after = _launches(predictor, inputs)
    for _ in range(RUNS):
        predictor.run(inputs)
    obstacle = runner.replays.figures()[2] if runner.replays else compiled.obstacle_to_replay

    yield f"Launches: {before} op by op, {after} compiled"
    yield f"Replay: no, because {obstacle}" if obstacle else "Replay: yes, as one CUDA graph"
    yield f"\nFused groups ({len(compiled.contents)}):"
    for names, count in Counter(map(tuple, compiled.contents)).most_common():
        yield f"{count:5} x {', '.join(names)}"
    yield f"\nUnfused ops ({compiled.unfused.total()}):"
    for (name, reason), count in compiled.unfused.most_common():
        yield f"{count:5} x {name}, because {reason}"


def run(arguments: argparse.Namespace) -> int:
    os.environ["NVGPU_COMPILE_IN_BACKGROUND"] = "0"
    try:
        if not arguments.model.is_file():
            raise ValueError(f"there is no file {arguments.model}")
        native()
        print("\n".join(_report(arguments)))
    except (ValueError, RuntimeError) as error:
        print(f"paddle-nvgpu explain: {error}", file=sys.stderr)
        return 1
    return 0
