"""What differs between Paddle and PyTorch, so that each model and op is written once.

A process imports a framework only when it makes one of these.
"""

from __future__ import annotations

import abc
import collections
import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


class Framework(abc.ABC):
    """`api` is the module `paddle` or `torch`."""

    api: Any
    # Paddle's linear layers store the transpose of PyTorch's weight.
    transposes_linear: bool

    @abc.abstractmethod
    def tensor(self, array: Array) -> Any: ...

    @abc.abstractmethod
    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Any: ...

    @abc.abstractmethod
    def batch_norm(self, channels: int, frozen: bool) -> Any: ...

    @abc.abstractmethod
    def instance_norm(self, channels: int) -> Any: ...

    @abc.abstractmethod
    def doubling_conv(self, inputs: int, outputs: int) -> Any: ...

    @abc.abstractmethod
    def attention(self, q: Any, k: Any, v: Any, causal: bool, dropout: float) -> Any:
        """Of tensors that are [batch, position, head, width]."""

    @abc.abstractmethod
    def image_models(self) -> Any: ...

    @abc.abstractmethod
    def place(self, model: Any) -> Any: ...

    @abc.abstractmethod
    def gradients(self, out: Any, inputs: list[Any], **options: bool) -> Any: ...

    @abc.abstractmethod
    def autocast(self, enabled: bool) -> AbstractContextManager[Any]: ...

    @abc.abstractmethod
    def adamw(self, model: Any, rate: float) -> Any: ...

    @abc.abstractmethod
    def clear_gradients(self, optimizer: Any) -> None: ...

    @abc.abstractmethod
    def compiled(self, model: Any) -> Callable[..., Any]: ...

    @abc.abstractmethod
    def synchronize(self) -> None: ...

    @abc.abstractmethod
    def empty_cache(self) -> None: ...

    @abc.abstractmethod
    def bytes_reserved(self) -> int: ...

    def layer(self, function: Callable[..., Any], *parts: Any) -> Any:
        """One that gives `function(x, *parts)`, and holds those layers."""
        nn = self.api.nn

        class Layer(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.parts = nn.ModuleList(list(parts))

            def forward(self, x: Any) -> Any:
                return function(x, *self.parts)

        return Layer()

    def sample(self, tensor: Any, count: int) -> Array:
        """About `count` elements, the same ones in either framework."""
        flat = tensor.detach().reshape([-1])
        some = flat[:: max(1, flat.shape[0] // count) | 1]  # an odd step visits every column
        if some.dtype in (self.api.bfloat16, self.api.float16):
            some = some.float()
        return np.array(some.cpu().numpy())


class Paddle(Framework):
    transposes_linear = True

    def __init__(self) -> None:
        self.api = importlib.import_module("paddle")
        # An op with no native kernel is an error.
        self.api.set_flags({"FLAGS_enable_api_kernel_fallback": False})
        self.api.set_device("nvgpu")

    def tensor(self, array: Array) -> Any:
        return self.api.to_tensor(array)

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Any:
        return self.api.nn.Linear(inputs, outputs, bias_attr=None if bias else False)

    def batch_norm(self, channels: int, frozen: bool) -> Any:
        return self.api.nn.BatchNorm2D(channels, use_global_stats=frozen)

    def instance_norm(self, channels: int) -> Any:
        return self.api.nn.InstanceNorm2D(channels)

    def doubling_conv(self, inputs: int, outputs: int) -> Any:
        return self.api.nn.Conv2DTranspose(inputs, outputs, 4, 2, 1)

    def attention(self, q: Any, k: Any, v: Any, causal: bool, dropout: float) -> Any:
        return self.api.nn.functional.scaled_dot_product_attention(q, k, v, None, dropout, causal)

    def image_models(self) -> Any:
        return self.api.vision.models

    def place(self, model: Any) -> Any:
        return model

    def gradients(self, out: Any, inputs: list[Any], **options: bool) -> Any:
        return self.api.grad(out, inputs, **options)

    def autocast(self, enabled: bool) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = self.api.amp.auto_cast(enabled, dtype="bfloat16")
        return context

    def adamw(self, model: Any, rate: float) -> Any:
        return self.api.optimizer.AdamW(rate, parameters=model.parameters())

    def clear_gradients(self, optimizer: Any) -> None:
        optimizer.clear_grad()

    def compiled(self, model: Any) -> Callable[..., Any]:
        static: Callable[..., Any] = self.api.jit.to_static(model, full_graph=True)
        return static

    def synchronize(self) -> None:
        self.api.device.synchronize()

    def empty_cache(self) -> None:
        self.api.device.empty_cache()

    def bytes_reserved(self) -> int:
        return int(self.api.device.memory_reserved())


class PyTorch(Framework):
    """At its best: channels-last, cuDNN's search for algorithms, and the fused optimizer."""

    transposes_linear = False
    device = "cuda"

    def __init__(self) -> None:
        self.api = importlib.import_module("torch")
        self.api.backends.cudnn.benchmark = True

    def tensor(self, array: Array) -> Any:
        values = self.api.from_numpy(array).to(self.device)
        if values.ndim == 4:
            return values.contiguous(memory_format=self.api.channels_last)
        return values

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Any:
        return self.api.nn.Linear(inputs, outputs, bias, self.device)

    def batch_norm(self, channels: int, frozen: bool) -> Any:
        return self.api.nn.BatchNorm2d(channels).train(not frozen)

    def instance_norm(self, channels: int) -> Any:
        return self.api.nn.InstanceNorm2d(channels, affine=True)

    def doubling_conv(self, inputs: int, outputs: int) -> Any:
        return self.api.nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)

    def attention(self, q: Any, k: Any, v: Any, causal: bool, dropout: float) -> Any:
        by_head = [each.transpose(1, 2) for each in (q, k, v)]
        mixed = self.api.nn.functional.scaled_dot_product_attention(*by_head, None, dropout, causal)
        return mixed.transpose(1, 2)

    def image_models(self) -> Any:
        return importlib.import_module("torchvision.models")

    def place(self, model: Any) -> Any:
        return model.to(self.device, memory_format=self.api.channels_last)

    def gradients(self, out: Any, inputs: list[Any], **options: bool) -> Any:
        return self.api.autograd.grad(out, inputs, **options)

    def autocast(self, enabled: bool) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = self.api.autocast(
            self.device, self.api.bfloat16, enabled
        )
        return context

    def adamw(self, model: Any, rate: float) -> Any:
        return self.api.optim.AdamW(model.parameters(), rate, fused=True)

    def clear_gradients(self, optimizer: Any) -> None:
        optimizer.zero_grad()

    def compiled(self, model: Any) -> Callable[..., Any]:
        """Each call replays CUDA graphs, which overwrites the results of the call before."""
        # A graph that cannot be captured is otherwise only logged, and the peer not at its best.
        importlib.import_module("torch._inductor.config").triton.cudagraph_or_error = True
        graphs = self.api.compile(model, mode="reduce-overhead", fullgraph=True, dynamic=False)

        def replay(*inputs: Any) -> Any:
            self.api.compiler.cudagraph_mark_step_begin()
            return graphs(*inputs)

        return replay

    def synchronize(self) -> None:
        self.api.cuda.synchronize()

    def empty_cache(self) -> None:
        self.api.cuda.empty_cache()

    def bytes_reserved(self) -> int:
        return int(self.api.cuda.memory_reserved())


def kernel_times(work: Callable[[], object]) -> list[tuple[str, int, float]]:
    """Each kernel's name, launches and milliseconds, slowest first.

    PyTorch's profiler sees every kernel of the process, so it serves for all contenders.
    """
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
    times = collections.defaultdict(list)
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            name = event.name.replace("nvgpu::", "").replace("(anonymous namespace)::", "")
            times[name.removeprefix("void ")].append(event.time_range.elapsed_us() / 1e3)
    kernels = [(name, len(each), sum(each)) for name, each in times.items()]
    return sorted(kernels, key=lambda kernel: -kernel[2])
