"""Hypothesis strategies for tensors: any shape, anywhere in memory, with any strides."""

import contextlib
import dataclasses
import math
import os

import hypothesis
import numpy as np
from hypothesis import Phase
from hypothesis import strategies as st

from tests.support.device import index_limit, to_device
from tests.support.dtypes import COMPLEXES, INEXACT, rounded

# Each side of a pack, a warp, a block and a tile.
SMALL_SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 16, 17)
SIZES = (*SMALL_SIZES, 31, 32, 33, 64, 65, 255, 256, 257, 1000, 1024, 2049, 4096, 4097, 9001)
MOST_ELEMENTS = 20_000
EXAMPLES = os.environ.get("NVGPU_EXAMPLES")


def drawn(test):
    """Runs `test(self, draw)` on the same examples every time, at either width of index."""

    def run(self, data):
        limit = data.draw(st.sampled_from([None, None, 512]), label="index limit")
        self.rng = np.random.default_rng(data.draw(st.integers(0, 9), label="seed"))
        with index_limit(limit) if limit else contextlib.nullcontext():
            test(self, data.draw)

    run.__name__ = test.__name__
    settings = hypothesis.settings(
        max_examples=int(EXAMPLES or 30),
        # Shrinking a failure can take minutes, so it waits to be asked for.
        phases=[Phase.generate, Phase.shrink] if EXAMPLES else [Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=[hypothesis.HealthCheck.too_slow],
    )
    return hypothesis.seed(test.__name__)(settings(hypothesis.given(st.data())(run)))


@st.composite
def shapes(draw, least_rank=0, most_rank=9, empty=True):
    shape = []
    for _ in range(draw(st.integers(least_rank, min(4, most_rank)) | st.just(most_rank))):
        room = MOST_ELEMENTS // math.prod(shape)
        sizes = draw(st.sampled_from([SMALL_SIZES, SIZES]))
        shape.append(draw(st.sampled_from([size for size in sizes if size <= room])))
    if empty and shape and draw(st.sampled_from(range(15))) == 14:
        shape[0] = 0
    return tuple(draw(st.permutations(shape)))


def axes(shape):
    return st.integers(-len(shape), len(shape) - 1)


@st.composite
def broadcast_to(draw, shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(size if draw(st.booleans()) else 1 for size in kept)


@dataclasses.dataclass(frozen=True)
class Layout:
    """Axes lie in memory in `order`, and each has its step and that many unused places after it."""

    offset: int
    order: list
    steps: list
    gaps: list

    def place(self, values, dtype):
        if values.size == 0 or values.ndim == 0:
            return to_device(values, dtype)
        spans = np.abs(self.steps) * np.take(values.shape, self.order)
        shape = [span + gap for span, gap in zip(spans, self.gaps, strict=True)]
        window = tuple(
            slice(0, span, step) if step > 0 else slice(span - 1, None, step)
            for span, step in zip(spans, self.steps, strict=True)
        )
        # A kernel that strays outside its view picks this up.
        memory = np.full(self.offset + math.prod(shape), np.nan if dtype in INEXACT else 101)
        memory = memory.astype(values.dtype)
        view = memory[self.offset :].reshape(shape)[window].transpose(np.argsort(self.order))
        view[...] = values
        first = (view.ctypes.data - memory.ctypes.data) // memory.itemsize
        strides = [stride // memory.itemsize for stride in view.strides]
        tensor = to_device(memory, dtype)
        return tensor.as_strided(values.shape, strides, first * tensor.element_size()).detach()


@st.composite
def layouts(draw, rank):
    steps, gaps = [1] * rank, [0] * rank
    # Few axes are spread out, or memory would grow with the power of the rank.
    for axis in draw(st.lists(st.integers(0, rank - 1), max_size=2)) if rank else ():
        steps[axis] = draw(st.sampled_from([1, 2, -1, -3]))
        gaps[axis] = draw(st.sampled_from([0, 1, 8]))
    order = draw(st.just(range(rank)) | st.permutations(range(rank)))
    return Layout(draw(st.sampled_from([0, 0, 1, 3, 4])), list(order), steps, gaps)


def placed(draw, values, dtype):
    return draw(layouts(values.ndim)).place(values, dtype)


def small_integers(rng, shape, dtype):
    """Values with many ties, whose sums are exact in any order."""
    low, high = {"bool": (0, 2), "uint8": (0, 8)}.get(dtype, (-4, 5))
    values = rng.integers(low, high, shape)
    return rounded(
        values + 1j * rng.integers(-4, 5, shape) if dtype in COMPLEXES else values, dtype
    )
