"""Trains a teacher on scikit-learn's handwritten digits, and distils it into a small student.

Every op runs on the nvgpu device: falling back to the CPU is switched off.
"""

import os
from collections.abc import Callable

import numpy as np
from paddle_nvgpu._backend import has_gpu
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

# Paddle chooses its devices when it is imported.
if not has_gpu():
    print("No GPU was found, so the same kernels run on the emulator, on the CPU.")
    os.environ["NVGPU_EMULATE"] = "1"

import paddle
import paddle.nn.functional as F
from paddle import nn

BATCH = 64
TEMPERATURE = 3.0

Loss = Callable[[paddle.Tensor, paddle.Tensor, paddle.Tensor], paddle.Tensor]


class Digits:
    def __init__(self) -> None:
        images, labels = load_digits(return_X_y=True)
        images = (images / 8 - 1).astype("float32")
        self.train_images, self.test_images, self.train_labels, self.test_labels = train_test_split(
            images, labels.astype("int64"), test_size=0.25, stratify=labels, random_state=0
        )

    @paddle.no_grad()
    def test_accuracy(self, model: nn.Layer) -> float:
        guesses = model(paddle.to_tensor(self.test_images)).numpy().argmax(axis=1)
        return float(np.mean(guesses == self.test_labels))


def train(name: str, model: nn.Layer, loss_of: Loss, digits: Digits, epochs: int) -> None:
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.01, T_max=epochs)
    optimizer = paddle.optimizer.Adam(schedule, parameters=model.parameters())
    rng = np.random.default_rng(0)
    for epoch in range(1, epochs + 1):
        order = rng.permutation(len(digits.train_labels))
        for batch in np.array_split(order, len(order) // BATCH):
            images = paddle.to_tensor(digits.train_images[batch])
            loss = loss_of(model(images), images, paddle.to_tensor(digits.train_labels[batch]))
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        schedule.step()
        if epoch % 5 == 0:
            print(f"{name}  epoch {epoch:2}/{epochs}  loss {loss.item():.4f}", flush=True)


def main() -> None:
    if "nvgpu" not in paddle.device.get_all_custom_device_type():
        raise SystemExit("The nvgpu device is absent. Run: paddle-nvgpu doctor")
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
    paddle.set_device("nvgpu")
    paddle.seed(0)
    digits = Digits()
    teacher = nn.Sequential(
        nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64), nn.GELU(), nn.Linear(64, 10)
    )
    student = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))

    def imitation(logits: paddle.Tensor, images: paddle.Tensor, _: paddle.Tensor) -> paddle.Tensor:
        with paddle.no_grad():
            wanted = F.softmax(teacher(images) / TEMPERATURE)
        return F.kl_div(F.log_softmax(logits / TEMPERATURE), wanted, reduction="batchmean")

    train("teacher", teacher, lambda logits, _, labels: F.cross_entropy(logits, labels), digits, 20)
    train("student", student, imitation, digits, 30)
    print(f"teacher test accuracy: {digits.test_accuracy(teacher):.1%}")
    print(f"student test accuracy: {digits.test_accuracy(student):.1%}")


if __name__ == "__main__":
    main()
