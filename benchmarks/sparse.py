"""A sparse product beside PyTorch, sampling beside Paddle's CPU, and a submanifold convolution."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from benchmarks.frameworks import Paddle, PyTorch
from benchmarks.harness import Program, job
from benchmarks.results import CPU, NVGPU, PYTORCH
from benchmarks.worker import Contender, Outputs

NODES, DEGREE, WIDTH = 1_000_000, 20, 128
SAMPLED = 2**16
BATCH, NEIGHBOURS = 16384, 10
VOXELS, SIDE, CHANNELS = 100_000, 64, 64


def graph() -> tuple[Any, Any]:
    """Offsets, and each row's columns in order."""
    steps = np.random.default_rng(0).integers(1, NODES // DEGREE, (NODES, DEGREE))
    shifted = (steps.cumsum(1) + np.arange(NODES)[:, None] * 7919) % NODES
    return np.arange(NODES + 1) * DEGREE, np.sort(shifted, 1).ravel()


def product(name: str, learns_values: bool) -> Contender:
    framework = Paddle() if name == NVGPU else PyTorch()
    api, rng = framework.api, np.random.default_rng(1)
    parts = [framework.tensor(x) for x in (*graph(), rng.random(NODES * DEGREE, np.float32))]
    make = api.sparse.sparse_csr_tensor if name == NVGPU else api.sparse_csr_tensor
    multiply = api.sparse.matmul if name == NVGPU else api.sparse.mm
    a = make(*parts, [NODES, NODES])
    x = framework.tensor(rng.random((NODES // 100, WIDTH), np.float32)).tile([100, 1])
    a.requires_grad, x.requires_grad = learns_values, True

    def both_ways() -> list[Any]:
        out = multiply(a, x)
        gradients = framework.gradients(out.sum(), [x, a] if learns_values else [x])
        return [out, gradients[0], *(each.values() for each in gradients[1:])]

    def start() -> Outputs:
        return {
            f"output {at}": framework.sample(each, SAMPLED) for at, each in enumerate(both_ways())
        }

    return Contender(start, both_ways, framework)


def sampling(name: str) -> Contender:
    framework = Paddle()
    framework.api.set_device("nvgpu" if name == NVGPU else "cpu")
    offsets, rows = map(framework.tensor, graph())
    nodes = framework.tensor(np.random.default_rng(1).choice(NODES, BATCH, replace=False))
    sample = partial(framework.api.geometric.sample_neighbors, rows, offsets, nodes, NEIGHBOURS)
    return Contender(
        lambda: {"counts": sample()[1].numpy()}, sample, framework if name == NVGPU else None
    )


def convolution(dtype: str) -> Contender:
    framework = Paddle()
    paddle, shape = framework.api, [1, SIDE, SIDE, SIDE]
    places = np.random.default_rng(0).choice(SIDE**3, VOXELS, replace=False)
    indices = np.array(np.unravel_index(places, shape))
    x = paddle.sparse.sparse_coo_tensor(
        indices, paddle.randn([VOXELS, CHANNELS], dtype), [*shape, CHANNELS]
    )
    weight = paddle.randn([3, 3, 3, CHANNELS, CHANNELS], dtype)
    convolve = partial(paddle.sparse.nn.functional.subm_conv3d, x, weight, key="shared")
    return Contender(
        lambda: {"result": framework.sample(convolve().values(), SAMPLED)}, convolve, framework
    )


def programs() -> list[Program]:
    product_row = f"CSR product, {NODES:,} rows of {DEGREE}, width {WIDTH}, with"
    rows: dict[str, dict[str, Any]] = {
        f"{product_row} one gradient": {n: partial(product, n, False) for n in (NVGPU, PYTORCH)},
        f"{product_row} both gradients": {n: partial(product, n, True) for n in (NVGPU, PYTORCH)},
        f"{NEIGHBOURS} neighbours of {BATCH:,} nodes": {
            n: partial(sampling, n) for n in (NVGPU, CPU)
        },
    }
    for dtype in ("float32", "float16"):
        rows[f"submanifold convolution, {VOXELS:,} voxels, {CHANNELS} channels, {dtype}"] = {
            NVGPU: partial(convolution, dtype)
        }
    return [
        Program("sparse", row, [job(row, name, make, 5) for name, make in makers.items()])
        for row, makers in rows.items()
    ]
