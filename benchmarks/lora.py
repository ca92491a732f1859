"""A LoRA step of a Llama in bfloat16, through each library's own Trainer.

PaddleFormers 1.2 needs an older transformers than the peer's. Install it in a folder of its own,
and name that in PADDLEFORMERS_PATH.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from typing import Any

import numpy as np

from benchmarks.decoding import Sizes, random_weights
from benchmarks.frameworks import Framework, Paddle, PyTorch
from benchmarks.results import NVGPU, PYTORCH, Row, Score, rounded
from benchmarks.worker import Worker

BATCH, LENGTH, RANK = 4, 1024, 8
STEPS_TO_WARM, RUNS, STEPS_A_RUN = 5, 5, 4
SETTINGS: dict[str, Any] = {
    "max_steps": STEPS_TO_WARM + RUNS * STEPS_A_RUN,
    "per_device_train_batch_size": BATCH,
    "learning_rate": 1e-4,
    "bf16": True,
    "save_strategy": "no",
    "logging_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}
MOST_SECONDS = 600


def _examples(sizes: Sizes) -> list[Any]:
    shape = (BATCH * SETTINGS["max_steps"], LENGTH + 1)
    return list(np.random.default_rng(0).integers(sizes.vocab_size, size=shape))


def _timed(framework: Framework, trainer: Any, callback_class: Any) -> tuple[Score, float]:
    """Also gives the mean loss."""
    moments = []

    class Clock(callback_class):
        def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
            since = state.global_step - STEPS_TO_WARM
            if since >= 0 and since % STEPS_A_RUN == 0:
                framework.synchronize()
                moments.append(time.perf_counter())

    trainer.add_callback(Clock())
    loss = trainer.train().training_loss
    ms = [rounded(1e3 * each / STEPS_A_RUN) for each in np.diff(moments)]
    return Score(ms, gib=rounded(framework.bytes_reserved() / 2**30, 3)), loss


def ours(sizes: Sizes, folder: str) -> tuple[Score, float]:
    import paddle_nvgpu

    sys.path[:0] = filter(None, os.environ.get("PADDLEFORMERS_PATH", "").split(os.pathsep))
    framework = Paddle()
    paddle_nvgpu.alias_gpu()
    from paddleformers.peft import LoRAConfig, LoRAModel
    from paddleformers.trainer import Trainer, TrainerCallback, TrainingArguments
    from paddleformers.transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(**vars(sizes), tie_word_embeddings=True, dtype="bfloat16")
    base = LlamaForCausalLM._from_config(config, dtype="bfloat16")
    random_weights(framework, base)
    model = LoRAModel(
        base, LoRAConfig(target_modules=[".*_proj.*"], r=RANK, lora_alpha=RANK, dtype="bfloat16")
    )
    model.mark_only_lora_as_trainable()

    def collate(rows: list[Any]) -> dict[str, Any]:
        return {"input_ids": np.stack(rows)[:, :-1].copy(), "labels": np.stack(rows)[:, 1:].copy()}

    arguments = TrainingArguments(folder, fp16_opt_level="O2", **SETTINGS)
    return _timed(
        framework,
        Trainer(model, args=arguments, data_collator=collate, train_dataset=_examples(sizes)),
        TrainerCallback,
    )


def theirs(sizes: Sizes, folder: str) -> tuple[Score, float]:
    from peft import LoraConfig, get_peft_model
    from transformers import (
        LlamaConfig,
        LlamaForCausalLM,
        Trainer,
        TrainerCallback,
        TrainingArguments,
    )

    framework = PyTorch()
    torch = framework.api
    with torch.device("cuda"):
        base = LlamaForCausalLM(
            LlamaConfig(**vars(sizes), tie_word_embeddings=True, use_cache=False)
        ).bfloat16()
    random_weights(framework, base)
    model = get_peft_model(
        base,
        LoraConfig(r=RANK, lora_alpha=RANK, target_modules=".*_proj"),
        autocast_adapter_dtype=False,
    )

    def collate(rows: list[Any]) -> dict[str, Any]:
        tokens = torch.from_numpy(np.stack(rows)[:, :-1].copy())
        return {"input_ids": tokens, "labels": tokens}

    # The filter would wait for each step's loss.
    arguments = TrainingArguments(
        folder, remove_unused_columns=False, logging_nan_inf_filter=False, **SETTINGS
    )
    return _timed(framework, Trainer(model, arguments, collate, _examples(sizes)), TrainerCallback)


def lora() -> list[Row]:
    scores, losses = {}, {}
    for name, train in ((PYTORCH, theirs), (NVGPU, ours)):
        worker = Worker(MOST_SECONDS)
        try:
            with tempfile.TemporaryDirectory() as folder:
                scores[name], losses[name] = worker.run(train, Sizes(), folder)
        finally:
            worker.close()
    scores[NVGPU].distances = {"loss": rounded(abs(losses[NVGPU] / losses[PYTORCH] - 1), 2)}
    return [Row("lora", f"Llama 0.4B, {BATCH} x {LENGTH}", scores)]
