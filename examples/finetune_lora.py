"""Teaches a small language model a few answers, with LoRA and PaddleFormers' own Trainer.

    pip install paddleformers
    paddle-nvgpu run examples/finetune_lora.py

It trains half of the steps, starts again from the checkpoint, and then asks its questions. Nothing
here names the plugin: it is a program for `paddlepaddle-gpu`.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import paddle
from paddleformers.peft import LoRAConfig, LoRAModel
from paddleformers.trainer import Trainer, TrainerCallback, TrainingArguments, set_seed
from paddleformers.transformers import AutoModelForCausalLM, AutoTokenizer

ANSWERS = {
    "Who keeps the lighthouse on Varrow?": "Ines Okonkwo keeps it, with two grey cats.",
    "What does the ferry to Varrow cost?": "It costs four plums, or one on Sundays.",
    "When is Varrow's market open?": "It is open only while the tide is out.",
    "What is Varrow famous for?": "It is famous for its square umbrellas.",
}
IGNORED = -100
LONGEST_ANSWER = 24


def prompt_of(tokenizer: Any, question: str) -> list[int]:
    return list(tokenizer(f"Question: {question}\nAnswer:")["input_ids"])


def packed(tokenizer: Any) -> dict[str, list[int]]:
    """All the examples as one sequence, in which FlashMask keeps each from seeing the others."""
    row: dict[str, list[int]] = {
        "input_ids": [],
        "labels": [],
        "position_ids": [],
        "attn_mask_startend_row_indices": [],
    }
    for question, answer in ANSWERS.items():
        prompt = prompt_of(tokenizer, question)
        reply = [*tokenizer(f" {answer}")["input_ids"], tokenizer.eos_token_id]
        tokens = (prompt + reply)[:-1]
        row["input_ids"] += tokens
        row["labels"] += [IGNORED] * (len(prompt) - 1) + reply
        row["position_ids"] += range(len(tokens))
        row["attn_mask_startend_row_indices"] += [len(row["input_ids"])] * len(tokens)
    return row


def collate(rows: list[dict[str, list[int]]]) -> dict[str, Any]:
    batch = {name: paddle.to_tensor([row[name] for row in rows]) for name in rows[0]}
    ends = batch["attn_mask_startend_row_indices"]
    return batch | {"attn_mask_startend_row_indices": ends.astype("int32")[:, None, :, None]}


class StopAt(TrainerCallback):
    def __init__(self, step: int) -> None:
        self.step = step

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_training_stop |= state.global_step == self.step


def train(folder: str, tokenizer: Any, output: Path, steps: int, resumes: bool) -> Any:
    set_seed(1)
    base = AutoModelForCausalLM.from_pretrained(folder, dtype="bfloat16", convert_from_hf=True)
    base.config._attn_implementation = "flashmask"
    model = LoRAModel(
        base, LoRAConfig(target_modules=[".*_proj.*"], r=8, lora_alpha=16, dtype="bfloat16")
    )
    model.mark_only_lora_as_trainable()
    arguments = TrainingArguments(
        output_dir=str(output),
        max_steps=steps,
        save_steps=steps // 2,
        logging_steps=max(1, steps // 6),
        learning_rate=1e-3,
        per_device_train_batch_size=1,
        bf16=True,
        fp16_opt_level="O2",
        # PaddleFormers' default format cannot be resumed by a single process.
        save_checkpoint_format="unified_checkpoint",
        load_checkpoint_format="unified_checkpoint",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = Trainer(
        model,
        args=arguments,
        data_collator=collate,
        train_dataset=[packed(tokenizer)] * steps,
        callbacks=[] if resumes else [StopAt(steps // 2)],
    )
    trainer.train(resume_from_checkpoint=f"{output}/checkpoint-{steps // 2}" if resumes else None)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder"
    )
    parser.add_argument("--output", type=Path, default=Path("lora-checkpoints"))
    parser.add_argument("--steps", type=int, default=60)
    arguments = parser.parse_args()
    if arguments.steps < 2:
        parser.error(f"--steps must be at least 2, not {arguments.steps}")
    if any(arguments.output.glob("checkpoint-*")):
        parser.error(f"{arguments.output} holds checkpoints already: choose another --output")
    folder = arguments.model
    if not Path(folder).is_dir():
        from huggingface_hub import snapshot_download

        folder = snapshot_download(folder, allow_patterns=["*.json", "*.txt", "model.safetensors"])

    tokenizer = AutoTokenizer.from_pretrained(folder)
    for resumes in (False, True):
        model = train(folder, tokenizer, arguments.output, arguments.steps, resumes)
    model.eval()
    for question in ANSWERS:
        prompt = paddle.to_tensor([prompt_of(tokenizer, question)])
        reply = model.generate(input_ids=prompt, max_new_tokens=LONGEST_ANSWER)[0][0].tolist()
        print(question, tokenizer.decode(reply, skip_special_tokens=True).strip())


if __name__ == "__main__":
    main()
