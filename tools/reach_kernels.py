"""Runs every primitive and hand-tuned kernel on small, ragged tensors, for a sanitizer to watch.

With --check, on a GPU, fails if some `__global__` function of the sources never ran.
"""

from __future__ import annotations

import argparse
import collections
import functools
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.profiler import Profiler
from paddle_nvgpu import _backend

KERNELS = Path(__file__).parents[1] / "kernels"
Results = Iterator[Any]
rng = np.random.default_rng(0)


def values(*shape: int, dtype: str = "float32") -> paddle.Tensor:
    tensor = paddle.to_tensor(rng.normal(0, 3, shape).astype("float32")).astype(dtype)
    tensor.stop_gradient = not tensor.is_floating_point()
    return tensor


def indices(length: int, *shape: int) -> paddle.Tensor:
    return paddle.to_tensor(rng.integers(0, length, shape))


def with_gradients(op: Callable[..., Any], *inputs: paddle.Tensor) -> list[paddle.Tensor]:
    result = op(*inputs)
    return [result, *paddle.grad(result, inputs, paddle.ones_like(result))]


def elementwise() -> Results:
    for dtype in ("float64", "float16"):
        x, y = (values(37, 67, dtype=dtype) for _ in range(2))
        yield with_gradients(lambda x: paddle.logit(F.sigmoid(x)), x)
        yield with_gradients(functools.partial(F.kl_div, label=y.abs().detach()), x)
        yield with_gradients(functools.partial(paddle.gammaincc, 9 * y.abs().detach()), 9 * x.abs())
    for dtype in ("float32", "float16", "int8"):
        x = values(37, 67, dtype=dtype).detach()
        yield x + x, x + x[0], x[:, 1::2] * x[::-1, :33], x.T.contiguous(), x.astype("float64")
        yield paddle.concat([x, x[:, :5], x], 1), *paddle.split(x, [3, 60, 4], 1)
    yield paddle.rand([1001]), paddle.randn([1001]), paddle.arange(1001)
    yield with_gradients(F.dropout, values(1001))
    yield indices(9, 5, 7) @ indices(9, 7, 3), paddle.bincount(indices(9, 3000))


def reductions() -> Results:
    for dtype in ("float32", "bfloat16"):
        for shape in ((37, 67), (2, 20_001), (3001, 6), (130, 64)):
            x = values(*shape, dtype=dtype)
            yield x.sum(0), x.sum(1), x.argmax(0), x.argmax(), x.cumsum(0), x.cumsum(1)
            yield with_gradients(F.softmax, x), F.softmax(x, 0)
        yield with_gradients(F.log_softmax, values(2, 70_001, dtype=dtype))
    yield [paddle.dot(x, x) for x in (values(5, 67), values(5, 64), values(70_001))]
    for classes in (10, 50_001):
        labels = indices(classes, 3)
        yield with_gradients(lambda x, y=labels: F.cross_entropy(x, y), values(3, classes))


def ordering() -> Results:
    for dtype in ("float32", "int64"):
        yield values(37, 67, dtype=dtype).argsort(), values(2, 9001, dtype=dtype).sort()
        yield values(2, 9001, dtype=dtype).topk(5), values(3, 700, dtype=dtype).topk(100)
    # A radix sort needs four tiles for each multiprocessor.
    length = 4 * 4096 * paddle.device.get_device_properties().multi_processor_count + 5
    yield values(length, dtype="float16").argsort(), (values(3001) > 0).nonzero()


def indexing() -> Results:
    for dtype in ("float32", "float16", "uint8"):
        x, updates = values(9, 67, dtype=dtype).detach(), values(9, 101, dtype=dtype).detach()
        for axis, index in ((1, indices(67, 9, 101)), (0, indices(9, 9, 67))):
            yield x.take_along_axis(index, axis, broadcast=False)
            for mode in ("assign", "add", "mul"):
                yield x.put_along_axis(index, updates, axis, mode, broadcast=False)
    for count in (33, 5001):
        words = indices(50, count)
        yield with_gradients(lambda table, x=words: F.embedding(x, table), values(50, 24))


def bad_indices() -> Results:
    x, index = values(9, 67).detach(), indices(67, 9, 67) + 30
    for op in (x.take_along_axis, lambda *a: x.put_along_axis(a[0], x, a[1], "add")):
        try:
            op(index, 1).numpy()
        except IndexError:
            yield x
        else:
            raise AssertionError("a bad index went unnoticed")


def norms() -> Results:
    @paddle.jit.to_static(full_graph=True)
    def scaled(x: paddle.Tensor, scale: paddle.Tensor) -> paddle.Tensor:
        return (x * scale).tanh()

    yield with_gradients(scaled, values(3001, 67), values(67))
    for dtype in ("float32", "bfloat16"):
        for width in (67, 768):
            operands = (values(37, width, dtype=dtype), values(width), values(width))
            yield with_gradients(lambda x, w, b: F.layer_norm(x, x.shape[1:], w, b), *operands)
        for layout, shape in (("NCHW", (3, 16, 9, 11)), ("NHWC", (3, 9, 11, 16))):
            yield with_gradients(
                paddle.nn.BatchNorm2D(16, data_format=layout), values(*shape, dtype=dtype)
            )
    yield with_gradients(paddle.nn.GroupNorm(4, 16), values(3, 16, 9, 11))


def images() -> Results:
    x = values(2, 8, 9, 11)
    yield with_gradients(lambda x: F.max_pool2d(x, 3, 2, 1), x)
    yield with_gradients(lambda x: F.avg_pool2d(x, 3, 2, 1), x)
    yield with_gradients(lambda x: F.interpolate(x, [13, 7], mode="bilinear"), x)
    corners = values(300, 2).detach()
    boxes, scores = paddle.concat([corners, corners + 2], 1), values(1, 2, 300).detach()
    yield paddle.vision.ops.nms(boxes)
    yield paddle._C_ops.multiclass_nms3(boxes[None], scores, None, 0, -1, -1, 0.7, True, 0.9, -1)
    yield with_gradients(functools.partial(F.conv2d, groups=8), x, values(8, 1, 3, 3))
    keeps_size = functools.partial(F.conv2d, padding=2, groups=3)
    yield with_gradients(keeps_size, values(5, 3, 7, 12), values(3, 1, 5, 5))


def attention() -> Results:
    attend = F.scaled_dot_product_attention
    for width, options in ((20, {"dropout_p": 0.25}), (64, {"is_causal": True}), (100, {})):
        operands = (values(1, length, 2, width) for length in (70, 131, 131))
        yield with_gradients(functools.partial(attend, **options), *operands)
    # Decoding one token: with a key head for each query head, and with one for four.
    query, cache = (values(2, n, 4, 64, dtype="float16").detach() for n in (1, 301))
    yield attend(query, cache, cache)
    for width in (64, 128):
        query = values(1, 1, 8, width, dtype="bfloat16").detach()
        cache = values(1, 700, 2, width, dtype="bfloat16").detach()
        yield attend(query, cache, cache)


def sequences() -> Results:
    lengths, labels = paddle.to_tensor([9, 5]), (indices(6, 2, 3) + 1).astype("int32")
    yield paddle.text.viterbi_decode(values(2, 9, 7), values(7, 7), lengths)
    yield with_gradients(lambda x: F.ctc_loss(x, labels, lengths, lengths // 3), values(9, 2, 7))


def small_matrices() -> Results:
    x = values(70, 5, 5).detach()
    yield paddle.linalg.qr(x), paddle.linalg.svd(x), paddle.linalg.eigh(x + x.mT)


def optimizers() -> Results:
    parameters = [paddle.create_parameter([size], "float32") for size in (1, 67, 9001)]
    for parameter in parameters:
        parameter.square().sum().backward()
    clip = paddle.nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(parameters=parameters, grad_clip=clip)
    optimizer.step()
    optimizer.clear_grad()
    yield parameters, [parameter.grad for parameter in parameters]


GROUPS = {
    group.__name__: group
    for group in (
        *(elementwise, reductions, ordering, indexing, bad_indices),
        *(norms, images, attention, sequences, small_matrices, optimizers),
    )
}


def read(results: Any) -> None:
    """An element that no kernel wrote is reported when it is copied."""
    if isinstance(results, paddle.Tensor):
        results.numpy()
    else:
        for result in results:
            read(result)


def run(groups: list[str]) -> None:
    for name in groups:
        read(GROUPS[name]())
        print(f"{name} ran", flush=True)


def unreached(groups: list[str]) -> list[str]:
    with Profiler(on_trace_ready=lambda _: None) as profiler:
        run(groups)
    with tempfile.TemporaryDirectory() as folder:
        profiler.export(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    # Files may use one name in different namespaces. The profiler drops some names' "_kernel".
    traced = {re.split(r"[<(]", e["name"])[0] for e in events if e.get("cat") == "Kernel"}
    ran = collections.Counter(name.rpartition("::")[2].removesuffix("_kernel") for name in traced)
    sources = (path.read_text() for path in KERNELS.rglob("*.cu*"))
    written = re.findall(r"__global__[^;{]*?(\w+)_kernel\(", "".join(sources))
    return [f"{name}_kernel" for name in sorted(collections.Counter(written) - ran)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--check", action="store_true", help="name the kernels that never ran")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {', '.join(sorted(unknown))}")
    if arguments.check and _backend.loaded_backend() != "cuda":
        parser.error("--check needs a GPU")
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
    paddle.set_device("nvgpu")
    if not arguments.check:
        run(arguments.groups or list(GROUPS))
    elif missing := unreached(arguments.groups or list(GROUPS)):
        print(f"never ran: {', '.join(missing)}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
