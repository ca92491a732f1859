"""A program as Paddle gave it, and what is known of its values."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
# -1 is a size that is unknown. Shapes only guide choices: the kernels work out the real ones.
Shape = tuple[int, ...]

ABSENT = -1
FEEDS = frozenset({"data", "feed"})
FETCHES = frozenset({"fetch", "builtin.shadow_output"})
PARAMETER = "builtin.parameter"
VARIABLES = FEEDS | {PARAMETER}
SHAPE_READERS = frozenset({"shape", "shape64", "numel"})
# They draw from the device's generator, which a replay does too.
DRAWING = frozenset(
    {"dropout", "uniform", "gaussian", "randint", "bernoulli", "randperm", "top_p_sampling"}
    | {"flash_attn", "flash_attn_unpadded", "flash_attn_varlen_qkvpacked", "flashmask_attention"}
    | {"memory_efficient_attention", "fused_dot_product_attention"}
)
# Their results may share memory with their inputs.
ALIASING = frozenset(
    {"reshape", "flatten", "squeeze", "unsqueeze", "share_data", "as_strided", "view_shape"}
    | {"share_data_", "view_dtype", "builtin.combine", "builtin.split", "builtin.slice"}
)
# They write into the memory of the inputs at these positions, and never give them other memory.
UPDATING = {
    **dict.fromkeys(("index_put_", "set_value_", "set_value_with_tensor_"), (0,)),
    **dict.fromkeys(("scatter_", "put_along_axis_", "index_add_", "increment_"), (0,)),
    "masked_multihead_attention_": (1,),
    "block_multihead_attention_": (0, 1, 2),
}


class Type(NamedTuple):
    dtype: str  # empty for all but a dense tensor
    shape: Shape


@dataclass(frozen=True)
class Op:
    position: int
    name: str
    inputs: list[int]
    outputs: list[int]
    captured: list[int]
    attributes: dict[str, Any]
    has_blocks: bool
    has_side_effects: bool

    @property
    def variable(self) -> str:
        """What a feed or a parameter is called in the scope."""
        return str(self.attributes["parameter_name" if self.name == PARAMETER else "name"])


class Source:
    def __init__(
        self, program: Any, parameter_names: frozenset[str] = frozenset(), end: int | None = None
    ) -> None:
        """`parameter_names` are the feeds through which a layer's parameters arrive.

        The ops from `end` on stay, and run after all that is compiled.
        """
        self.end = end
        self.types = [Type(dtype, tuple(shape)) for dtype, shape in program.types()]
        self.ops = [
            Op(position, name.removeprefix("pd_op."), *rest)
            for position, (name, *rest) in enumerate(program.ops())
        ]
        self.variables = program.variables()
        self._parameter_names = parameter_names
        # The positions of the inputs that stay on the host.
        self.size_inputs: set[int] = set()
        self.producer = {value: op for op in self.ops for value in op.outputs}
        self.users: defaultdict[int, list[Op]] = defaultdict(list)
        for op in self.ops:
            for value in op.inputs + op.captured:
                self.users[value].append(op)

    def is_parameter(self, op: Op) -> bool:
        is_fed = op.name in FEEDS and op.attributes.get("name") in self._parameter_names
        return op.name == PARAMETER or is_fed

    def is_input(self, op: Op) -> bool:
        return op.name in FEEDS and not self.is_parameter(op)

    def _writes_in_place(self, op: Op) -> bool:
        if op.name in ("batch_norm_", "rnn_"):
            return not op.attributes.get("is_test")
        if op.name == "assign_value_":  # which is how a literal array is written
            producer = self.producer.get(op.inputs[0])
            return not (producer and producer.name == "full" and self.users[op.inputs[0]] == [op])
        return op.name.endswith("_") and op.name != "share_data_"  # which is `detach`

    def _aliases(self, value: int) -> Iterator[int]:
        for op in [*self.users[value], *filter(None, [self.producer.get(value)])]:
            if op.name in ALIASING:
                shared = op.inputs if op.name == "builtin.combine" else op.inputs[:1]
                if value in shared + op.outputs:
                    yield from shared + op.outputs

    def _with_aliases(self, values: list[int]) -> set[int]:
        found: set[int] = set()
        while values:
            if (value := values.pop()) not in found and value != ABSENT:
                found.add(value)
                values.extend(self._aliases(value))
        return found

    @functools.cached_property
    def changing(self) -> set[int]:
        """The values that may be written again, so that it matters when they are read."""
        return self.changing_before(self.end)

    def changing_before(self, end: int | None) -> set[int]:
        return self._with_aliases([value for op in self.ops[:end] for value in self.changed_by(op)])

    def shares_memory_with_a_feed(self, value: int) -> bool:
        producer = self.producer.get(value)
        while producer and producer.inputs:
            if producer.name in UPDATING:
                # The attention ops give their result first, and then what they have updated.
                skipped = producer.name.endswith("attention_")
                targets = dict(
                    zip(producer.outputs[skipped:], UPDATING[producer.name], strict=False)
                )
            else:
                targets = {value: 0} if producer.name in ALIASING else {}
            if value not in targets:
                break
            value = producer.inputs[targets[value]]
            producer = self.producer.get(value)
        return bool(producer and producer.name in VARIABLES)

    def first_update(self) -> int | None:
        """Where an op first writes into a parameter, other than into a norm's statistics."""
        parameters = {op.outputs[0] for op in self.ops if self.is_parameter(op)}
        for op in self.ops:
            if op.name != "batch_norm_" and not parameters.isdisjoint(self.changed_by(op)):
                return op.position
        return None

    def changed_by(self, op: Op) -> list[int]:
        if not op.has_blocks and not self._writes_in_place(op):
            return []
        if op.name == "batch_norm_":
            return op.inputs[1:3] + op.outputs[1:3]
        if op.name in UPDATING:
            return [op.inputs[at] for at in UPDATING[op.name]] + op.outputs
        return op.inputs + op.captured + op.outputs

    def updated_feeds(self) -> set[str]:
        """The names of those that are written where they lie, as a decoder's cache is."""
        targets = [op.inputs[at] for op in self.ops for at in UPDATING.get(op.name, ())]
        updated = self._with_aliases(targets)
        feeds = (op for op in self.ops if op.name in VARIABLES)
        return {op.variable for op in feeds if op.outputs[0] in updated}

    def variables_read_before(self, end: int) -> list[str]:
        feeds = (op for op in self.ops[:end] if op.name in VARIABLES)
        read = (
            op for op in feeds if any(user.position < end for user in self.users[op.outputs[0]])
        )
        return list(dict.fromkeys(op.variable for op in read))

    def obstacle_to_replay(self, updates_feeds: bool = False) -> str:
        """What the recording of a run could not notice. It completes "... because".

        With `updates_feeds`, the replay is given the `updated_feeds` themselves, and no copies.
        """
        written: list[int] = []
        statistics: list[int] = []
        for op in self.ops:
            if op.has_blocks:
                return f"it has control flow ({op.name})"
            draws_here = op.name in DRAWING and op.attributes.get("place") != "cpu"
            only_moves = op.name in FETCHES | FEEDS or op.name.startswith(("builtin.", "assign"))
            if (op.has_side_effects and not draws_here and not only_moves) or op.name.startswith(
                ("py_func", "custom_op.")
            ):
                return f"{op.name} does more than compute"
            if self._writes_in_place(op):
                is_norm = op.name == "batch_norm_"
                statistics += op.inputs[1:3] if is_norm else []
                if op.name not in UPDATING:
                    written += [] if is_norm else op.inputs[:1]
        if self.updated_feeds() and not updates_feeds:
            return "it writes into an input or a parameter"
        # A replay updates statistics where they lie, but works on a copy of each input.
        changed, updated = self._with_aliases(written), self._with_aliases(statistics)
        for op in self.ops:
            if op.name in VARIABLES and (
                op.outputs[0] in changed or (op.outputs[0] in updated and self.is_input(op))
            ):
                return "it writes into an input or a parameter"
        return ""

    def stored_type(self, op: Op) -> Type | None:
        """Of a parameter whose values are at hand and will not change."""
        if op.name != PARAMETER or self.variables is None:
            return None
        found = self.variables.describe(op.variable)
        return Type(found[0], tuple(found[1])) if found else None

    def load(self, op: Op, stored: Type) -> Array:
        raw: Array = self.variables.bytes_of(op.variable)
        if stored.dtype == "bfloat16":
            return (
                (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(stored.shape)
            )
        return raw.view(stored.dtype).reshape(stored.shape)
