"""Whole training steps with AdamW: under bfloat16 autocast, but for the Poisson residual."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import models
from benchmarks.frameworks import Framework, Paddle, PyTorch
from benchmarks.harness import REFERENCE, Job, Program
from benchmarks.models import Bert, ImageClassifier, ImageModel, Llama, Model, Poisson, Transformer
from benchmarks.results import COMPILE, NVGPU, PYTORCH, TO_STATIC
from benchmarks.worker import Contender, Key, Outputs

# With the GiB that one contender needs.
MODELS: dict[str, tuple[Model, float]] = {
    "ResNet-50, batch 128": (ImageClassifier(128, architecture="resnet50"), 9),
    "BERT-base, 32 x 128": (Bert(32, 128, 30522), 6),
    "small transformer, 16 x 64": (Transformer(16, 64, 8000, layers=6, width=256), 1.5),
    "Llama, 8 x 1024": (Llama(8, 1024, 32000, width=1024), 16),
    "Poisson residual, 8192 points": (Poisson(8192), 1.5),
    "MobileNetV3, batch 128": (ImageClassifier(128, architecture="mobilenet_v3_large"), 6),
    "decoder, 8 x 1024": (Transformer(8, 1024, 50304, causal=True), 11),
    "encoder, 64 x 128": (Transformer(64, 128, 30528), 9),
}
RATE = 1e-4
# torch.compile's first pass is a trial and its second a capture, so the third is what it repeats.
PASSES_BEFORE_COMPARING = 3
# Dropout moves one pass's loss by several percent, so such a model is compared by the mean of many.
PASSES_WITH_DROPOUT = 128
SAMPLED = 1024  # elements of each gradient


class Trainer:
    def __init__(self, framework: Framework, model: Model, compiled: bool = False) -> None:
        class WithLoss(framework.api.nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.network = model.build(framework)

            def forward(self, inputs: Any, labels: Any) -> Any:
                return model.loss(framework, self.network, inputs, labels)

        self.framework, self.whole = framework, WithLoss()
        self.loss = framework.compiled(self.whole) if compiled else self.whole
        self.optimizer = framework.adamw(self.whole, RATE)
        self.inputs, self.labels = map(framework.tensor, model.batch())
        self.mixed_precision = not isinstance(model, Poisson)
        self.passes = PASSES_WITH_DROPOUT if getattr(model, "dropout", 0) else 1
        self.inputs.requires_grad = isinstance(model, Poisson)

    def backward(self, mixed_precision: bool) -> Any:
        self.framework.clear_gradients(self.optimizer)
        with self.framework.autocast(mixed_precision):
            loss = self.loss(self.inputs, self.labels)
        loss.backward()
        return loss

    def step(self) -> None:
        self.backward(self.mixed_precision)
        self.optimizer.step()

    def outputs(self, mixed_precision: bool) -> Outputs:
        passes = [self._outputs_of_a_pass(mixed_precision) for _ in range(self.passes)]
        return {name: np.mean([each[name] for each in passes], 0) for name in passes[0]}

    def _outputs_of_a_pass(self, mixed_precision: bool) -> Outputs:
        sample, loss = self.framework.sample, self.backward(mixed_precision)
        gradients = models.gradients(self.framework, self.whole)
        norms = self.framework.api.stack([each.square().sum().sqrt() for each in gradients])
        return {
            "loss": sample(loss, 1),
            "gradients": np.concatenate([sample(each, SAMPLED) for each in gradients]),
            "gradient norms": sample(norms, len(gradients)),
        }

    def reference(self) -> Outputs:
        """In float32. It is not timed, so cuDNN need not search."""
        with self.framework.api.backends.cudnn.flags(enabled=True, benchmark=False):
            return self.outputs(mixed_precision=False)

    def start(self) -> Outputs:
        for _ in range(PASSES_BEFORE_COMPARING - 1):
            self.backward(self.mixed_precision)
        outputs = self.outputs(self.mixed_precision)
        self.optimizer.step()
        self.step()
        return outputs


def contenders(row: str, model: Model, name: str) -> Iterator[tuple[Key, Contender]]:
    framework = PyTorch() if name in (PYTORCH, COMPILE) else Paddle()
    trainer = Trainer(framework, model, compiled=name in (TO_STATIC, COMPILE))
    if name == PYTORCH:
        yield (row, REFERENCE), Contender(trainer.reference, framework=framework)
    yield (row, name), Contender(trainer.start, trainer.step, framework)


def program(suite: str, row: str, model: Model, gib: float, names: list[str]) -> Program:
    # torch.compile cannot differentiate twice.
    names = [name for name in names if name != COMPILE or not isinstance(model, Poisson)]
    tuning = (PYTORCH, COMPILE) if isinstance(model, ImageModel) else ()
    jobs = [
        Job(partial(contenders, row, model, name), (name,), gib, name in tuning) for name in names
    ]
    return Program(suite, row, jobs, run_seconds=0.12)


def programs() -> list[Program]:
    names = [NVGPU, TO_STATIC, PYTORCH, COMPILE]
    return [program("training", row, model, gib, names) for row, (model, gib) in MODELS.items()]
