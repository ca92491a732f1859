"""The training steps in PyTorch, with its fused optimizers and cuDNN's search for algorithms."""

from __future__ import annotations

import collections

import torch
from torch import nn
from torch.nn import functional

from benchmarks.training_setup import Array, ResNetSetup, Setup, Trainer, TransformerSetup


class Block(nn.Module):
    def __init__(self, setup: TransformerSetup) -> None:
        super().__init__()
        self.heads, self.causal = setup.heads, setup.causal
        self.attention_norm = nn.LayerNorm(setup.width)
        self.qkv = nn.Linear(setup.width, 3 * setup.width)
        self.merge = nn.Linear(setup.width, setup.width)
        self.feed_norm = nn.LayerNorm(setup.width)
        self.up = nn.Linear(setup.width, 4 * setup.width)
        self.down = nn.Linear(4 * setup.width, setup.width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, width = x.shape
        qkv = self.qkv(self.attention_norm(x)).reshape([batch, length, 3, self.heads, -1])
        q, k, v = (part.transpose(1, 2) for part in qkv.unbind(2))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        x = x + self.merge(mixed.transpose(1, 2).reshape([batch, length, width]))
        return x + self.down(functional.gelu(self.up(self.feed_norm(x))))


class Transformer(nn.Module):
    def __init__(self, setup: TransformerSetup) -> None:
        super().__init__()
        self.tokens = nn.Embedding(setup.vocabulary, setup.width)
        self.positions = nn.Embedding(setup.length, setup.width)
        self.blocks = nn.Sequential(*(Block(setup) for _ in range(setup.layers)))
        self.norm = nn.LayerNorm(setup.width)
        self.head = nn.Linear(setup.width, setup.vocabulary, bias=False)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        x = self.tokens(tokens) + self.positions(positions)
        return self.head(self.norm(self.blocks(x))).flatten(0, 1)


def _model(setup: Setup) -> nn.Module:
    """The same weights every time."""
    torch.manual_seed(0)
    if isinstance(setup, ResNetSetup):
        from torchvision.models import resnet50

        return resnet50(num_classes=setup.classes).cuda()
    with torch.device("cuda"):
        return Transformer(setup)


def initial_weights(setup: Setup) -> dict[str, Array]:
    return {name: value.detach().cpu().numpy() for name, value in _model(setup).named_parameters()}


class TorchTrainer:
    def __init__(self, setup: Setup, compiled: bool = False) -> None:
        torch.backends.cudnn.benchmark = True
        self.model = _model(setup)
        settings = {"lr": setup.rate, "weight_decay": setup.weight_decay, "fused": True}
        if isinstance(setup, ResNetSetup):
            self.optimizer = torch.optim.SGD(
                self.model.parameters(), momentum=setup.momentum, **settings
            )
        else:
            self.optimizer = torch.optim.AdamW(self.model.parameters(), **settings)
        self.inputs, self.labels = (torch.from_numpy(array).cuda() for array in setup.data())
        if compiled:
            torch.compiler.reset()  # or a second shape would be compiled as a dynamic one
        self.loss = torch.compile(self._loss) if compiled else self._loss

    def _loss(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(self.model(inputs), labels)

    def step(self) -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            loss = self.loss(self.inputs, self.labels)
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def reset_peak_bytes(self) -> None:
        torch.cuda.reset_peak_memory_stats()

    def peak_bytes(self) -> int:
        return int(torch.cuda.max_memory_allocated())


def kernel_times(trainer: Trainer) -> list[tuple[str, int, float]]:
    """Each kernel's name, launches and seconds in one step, slowest first.

    PyTorch's profiler sees every kernel of the process, so it serves for both frameworks.
    """
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        trainer.step()
        trainer.synchronize()
    times = collections.defaultdict(list)
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            name = event.name.replace("nvgpu::", "").replace("(anonymous namespace)::", "")
            times[name.removeprefix("void ")].append(event.time_range.elapsed_us() * 1e-6)
    kernels = [(name, len(each), sum(each)) for name, each in times.items()]
    return sorted(kernels, key=lambda kernel: -kernel[2])
