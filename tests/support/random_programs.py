"""Seeded programs of views, writes, casts, convolutions and moves, run on two devices in step.

Values stay small whole numbers, which every dtype holds exactly, so the CPU can stand in for a half
type with float32 and the two runs must be equal.
"""

import contextlib

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import dtype_of, on_cpu
from tests.support.dtypes import HALVES

LARGEST = 100  # twice this is exact in bfloat16
STEPS = []


def step(weight=1):
    """A step takes the program and a tensor's pair, and returns None if that does not suit it."""
    return lambda function: STEPS.extend([function] * weight) or function


class Pair:
    def __init__(self, ours, theirs, block=None):
        self.ours, self.theirs = ours, theirs
        self.block = block or object()  # shared by the views of one memory
        self.shape, self.rank = list(theirs.shape), theirs.ndim

    @property
    def is_on_device(self):
        return self.ours.place.is_custom_place()

    @property
    def is_small(self):
        return np.abs(self.theirs.numpy()).max() <= LARGEST


class Program:
    def __init__(self, seed, with_gradients):
        self.rng = np.random.default_rng(seed)
        self.with_gradients = with_gradients
        self.lines = []
        self.leaves = [self.new([2, 4, 3, 5], with_gradients) for _ in range(2)]
        self.live = list(self.leaves)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def new(self, shape, grad=False, dtype="float32"):
        values = self.rng.integers(-3, 4, shape).astype("float32")
        ours = paddle.to_tensor(values).astype(dtype)
        theirs = paddle.to_tensor(values.astype(stand_in(dtype)), place="cpu")
        ours.stop_gradient = theirs.stop_gradient = not grad
        return Pair(ours, theirs)

    def run(self, text, function, *pairs, on_ours=None):
        names = [f"t{self.live.index(p)}" if p in self.live else "new" for p in pairs]
        self.lines.append(f"t{len(self.live)} = {text} of {', '.join(names)}")
        with on_cpu():
            theirs = function(*(pair.theirs for pair in pairs))
        ours = (on_ours or function)(*(pair.ours for pair in pairs))
        shared = [pair.block for pair in pairs if theirs._is_shared_buffer_with(pair.theirs)]
        return Pair(ours, theirs, *shared[:1])

    def operand_for(self, x, dtype=None):
        """Paddle's CPU reads what it has just written, so a target's operand is never its alias."""
        fitting = [
            y
            for y in self.live
            if y.shape == x.shape and y.block is not x.block and y.is_small and y.is_on_device
            if dtype in (None, dtype_of(y.ours))
        ]
        return self.pick(fitting) if fitting else self.new(x.shape, dtype=dtype or "float32")

    def advance(self):
        x = self.pick(self.live[-3:] if self.rng.random() < 0.6 else self.live)
        result = self.pick(STEPS)(self, x) if x.is_small else None
        if result is not None and not any(result.theirs is each.theirs for each in self.live):
            self.live.append(result)


def stand_in(dtype):
    return "float32" if dtype in HALVES else dtype


def is_half(pair):
    return dtype_of(pair.ours) in HALVES


def some_slice(program, length):
    start = int(program.rng.integers(length))
    return program.pick([slice(None), slice(start, None), slice(None, None, 2), start])


@step(4)
def convolve(program, x):
    if x.rank != 4 or not x.is_on_device or dtype_of(x.theirs) != "float32":
        return None
    channels = x.shape[1]
    values = np.eye(channels, dtype="float32")[program.rng.permutation(channels), :, None, None]
    dtype = dtype_of(x.ours) if is_half(x) else program.pick(HALVES)

    def convolution(x, precision=contextlib.nullcontext):
        with precision():
            return F.conv2d(x, paddle.to_tensor(values))

    def mixed(x):
        return convolution(x, lambda: paddle.amp.auto_cast(dtype=dtype))

    return program.run(f"{dtype} convolution", convolution, x, on_ours=mixed)


@step(2)
def transpose(program, x):
    order = program.rng.permutation(x.rank).tolist()
    return program.run(f"transpose {order}", lambda x: x.transpose(order), x)


@step(2)
def subscript(program, x):
    parts = tuple(some_slice(program, length) for length in x.shape[: program.pick([1, 2, 3])])
    if sum(isinstance(part, int) for part in parts) == x.rank:
        return None
    return program.run(f"subscript {parts}", lambda x: x[parts], x)


@step(3)
def regroup(program, x):
    first = int(program.rng.integers(x.rank))
    last = int(program.rng.integers(first, x.rank))
    ways = {
        f"flatten {first} to {last}": lambda x: x.flatten(first, last),
        "reshape backwards": lambda x: x.reshape(x.shape[::-1]),
        f"unsqueeze {first}": lambda x: x.unsqueeze(first) if x.ndim < 5 else x.detach(),
    }
    if x.theirs.is_contiguous():
        ways["view"] = lambda x: x.view([x.shape[0], -1])
    way = program.pick(list(ways))
    return program.run(way, ways[way], x)


@step(3)
def compute(program, x):
    if not x.is_on_device:
        return None
    ways = {
        "relu": F.relu,
        "negation": lambda x: -x,
        "clone": paddle.clone,
        "flip": lambda x: x.flip(0).clone(),
        "concat": lambda x: paddle.concat([x, x], x.ndim // 3) if x.size < 300 else x + 1,
        "gather": lambda x: x[paddle.zeros([2], "int64")],
    }
    way = program.pick(list(ways))
    return program.run(way, ways[way], x)


@step(2)
def combine(program, x):
    if not x.is_on_device:
        return None
    alike = [y for y in program.live if y.shape == x.shape and y.is_small and y.is_on_device]
    y = program.pick(alike)
    if is_half(x) and is_half(y) and x.ours.dtype != y.ours.dtype:
        return None
    return program.run("difference", lambda x, y: x - y, x, y)


@step(2)
def cast(program, x):
    dtype = program.pick(["float32", "float64", *HALVES])
    if not x.is_on_device:
        return None

    def to(dtype):
        return lambda x: x.astype(dtype).clone()

    return program.run(f"cast to {dtype}", to(stand_in(dtype)), x, on_ours=to(dtype))


@step()
def move(program, x):
    if is_half(x):
        return None
    place = "cpu" if x.is_on_device else "nvgpu"
    return program.run(f"to {place}", paddle.clone, x, on_ours=lambda x: x.to(place).clone())


@step(5)
def write(program, x):
    if program.with_gradients and any(x.block is leaf.block for leaf in program.leaves):
        return None
    y = program.operand_for(x, dtype_of(x.ours))
    parts = tuple(some_slice(program, length) for length in x.shape[:2])

    def assign(x, value):
        x[parts] = value
        return x

    ways = {
        "add_": lambda x, y: x.add_(y),
        "relu_": lambda x, y: F.relu_(x),
        "scale_": lambda x, y: x.scale_(-1.0),
        f"a number to {parts}": lambda x, y: assign(x, 7),
        f"a tensor to {parts}": lambda x, y: assign(x, y[parts]),
    }
    if not program.with_gradients:
        ways["zero_"] = lambda x, y: x.zero_()
        ways["copy_"] = lambda x, y: x.copy_(y)
        ways["add_ of its own sum"] = lambda x, y: x.add_(x.sum().sign().detach())
    way = program.pick(list(ways))
    return program.run(way, ways[way], x, y)


@step()
def read(program, x):
    """The ways out of the plugin, each of which must see the declared order."""
    position = [int(program.rng.integers(length)) for length in x.shape]
    ways = {
        "item": lambda x: x.item(*position),
        "tolist": lambda x: x.astype("float32").tolist(),
        "cpu": lambda x: x.cpu().astype("float32").tolist(),
    }
    way = program.pick(list(ways))
    program.lines.append(f"{way} of t{program.live.index(x)}")
    with on_cpu():
        # The CPU's item() ignores the strides of a view.
        want = ways[way](x.theirs.detach().clone())
    if way != "item" or x.ours.place.is_custom_place() or x.ours.is_contiguous():
        assert ways[way](x.ours) == want
