import concurrent.futures
import itertools
import re
import struct
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import paddle
import scipy.special
from paddle.device.cuda.graphs import CUDAGraph

from tests.jit.cache_case import CacheCase
from tests.support import layouts
from tests.support.device import index_limit, native, run_python, to_device
from tests.support.dtypes import rounded

GELU_OF_PRODUCT = "y0 = Gelu{}(Times{}(x0, x1));"

# Barriers, shuffles, shared memory of both kinds, a template and an argument that is a size.
CENTRE_ROWS = """
#include "kernels/device/dynamic_shared.cuh"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"

template <class T>
__global__ void centre_and_flip(T* rows, int length) {
  T* const row = rows + blockIdx.x * length;
  T* const kept = nvgpu::dynamic_shared<T>();
  T sum = 0;
  for (int i = threadIdx.x; i < length; i += blockDim.x) sum += kept[i] = row[i];
  sum = nvgpu::group_reduce(sum, blockDim.x, nvgpu::Plus{});
  for (int i = threadIdx.x; i < length; i += blockDim.x) {
    row[i] = kept[length - 1 - i] - sum / length;
  }
}
"""

ENGINES = """
#include "kernels/device/reduce.cuh"
#include "kernels/device/rows.cuh"
#include "kernels/device/scan_columns.cuh"
#include "kernels/device/scan_rows.cuh"

using namespace nvgpu;
using Sum = reduction::Job<Fold<float, Plus>, float>;
using Peaks = scanning::Job<Fold<float, Larger>, float, float, 1>;
struct Normalize {
  template <class Row>
  __device__ void operator()(Row& row) const {
    const auto total = row.reduce(Plus{}, [](int64_t, auto x) { return x; });
    row.write([=](int64_t, auto x) { return x / total; });
  }
};
"""

# Calls whatever a functor has for one to three arguments of a type.
CALL_FUNCTOR = """
using namespace nvgpu;
template <class F, class... A>
auto call(F* f, A... a) -> decltype(void((*f)(a...))) { (*f)(a...); }
template <class F, class A>
auto slope(F* f, A a) -> decltype(void(f->slope(a))) { f->slope(a); }
template <class... A> void call(const void*, A...) {}
template <class... A> void slope(const void*, A...) {}
template <class F, class A>
void use(A a) { F* f = nullptr; call(f, a), call(f, a, a), call(f, a, a, a), slope(f, a); }
"""


def gelu(x):
    return x * scipy.special.ndtr(x)


class TestElementwise(CacheCase):
    def run_gelu_of_product(self, shape, other_shape, layout=layouts.dense):
        a, b = self.rng.normal(size=shape), self.rng.normal(size=other_shape)
        out = paddle.empty(shape)
        op = native.Elementwise(GELU_OF_PRODUCT, ["float32"], ["float32", "float32"])
        op.run([out], [layouts.place(a, "float32", layout), to_device(b, "float32")])
        self.assert_close(out, gelu(a * b), slack=4)

    def test_two_functors_make_one_kernel_for_every_size_and_layout(self):
        self.run_gelu_of_product((37, 64), (37, 64))
        loaded = native.kernels_loaded()
        for shape, other in (((5, 1001), (1001,)), ((3, 1, 7), (1,)), ((0, 4), (4,)), ((), ())):
            self.run_gelu_of_product(shape, other)
        for layout in layouts.VIEWS:
            self.run_gelu_of_product((33, 40), (33, 1), layout)
        with index_limit(500):
            self.run_gelu_of_product((33, 40), (40,))
        self.assertEqual(native.kernels_loaded(), loaded)

    def test_dtypes_scalars_and_several_outputs(self):
        body = """
            y0 = LeakyRelu{s0}(x0);
            y1 = x1 + scalar_as<int64_t>(s1);
            y2 = Exp{}(scalar_as<complex64>(s2) * x0);
            y3 = Less{false}(Pow{1.5}(x2), 1.f);
        """
        outputs = ["bfloat16", "int64", "complex64", "bool"]
        op = native.Elementwise(body, outputs, ["float16", "int8", "bfloat16"], scalars=3)
        x, n = rounded(self.rng.normal(size=999), "float16"), self.rng.integers(-99, 99, 999)
        z = rounded(self.rng.uniform(0, 2, 999), "bfloat16")
        results = [paddle.empty([999], dtype) for dtype in outputs]
        inputs = [to_device(x, "float16"), to_device(n, "int8"), to_device(z, "bfloat16")]
        op.run(results, inputs, [0.25, 2**60 + 1, 0.5j])
        wanted = [np.where(x < 0, x / 4, x), n + 2**60 + 1, np.exp(0.5j * x), z < 1]
        for result, want in zip(results, wanted, strict=True):
            self.assert_close(result, want)

    def test_the_most_operands_in_place(self):
        body = "y0 = " + " + ".join(f"x{i}" for i in range(31)) + ";"
        op = native.Elementwise(body, ["float64"], ["float64"] * 31)
        values = self.rng.normal(size=(31, 50))
        terms = [to_device(row) for row in values]
        op.run(terms[:1], terms)
        self.assert_close(terms[0], values.sum(0), slack=4)

    def test_threads_share_one_compilation(self):
        op = native.Elementwise("y0 = Square{}(x0);", ["int32"], ["int32"])
        x, outs = paddle.arange(9, dtype="int32"), [paddle.empty([9], "int32") for _ in range(4)]
        paddle.device.synchronize()
        compiled = native.kernels_compiled()
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda out: op.run([out], [x]), outs))
        paddle.device.synchronize()
        self.assertEqual(native.kernels_compiled(), compiled + 1)
        for out in outs:
            self.assert_close(out, np.arange(9) ** 2)

    def test_a_graph_records_a_kernel_that_is_compiled_meanwhile(self):
        op = native.Elementwise("y0 = Scale{s0, 1, true}(x0);", ["float32"], ["float32"], 1)
        x, graph = paddle.ones([300]), CUDAGraph()
        graph.capture_begin()
        op.run([x], [x], [3])
        graph.capture_end()
        graph.replay()
        graph.replay()
        self.assert_close(x, np.full(300, 13.0))
        graph.reset()

    def test_another_process_compiles_nothing(self):
        body = "y0 = Relu{}(Minus{}(x0, 2.f));"
        x = paddle.arange(5, dtype="float32")
        native.Elementwise(body, ["float32"], ["float32"]).run([x], [x])
        program = f"""
            import paddle
            from paddle_nvgpu._backend import native
            x = paddle.arange(5, dtype="float32")
            native().Elementwise({body!r}, ["float32"], ["float32"]).run([x], [x])
            print(x.tolist(), native().kernels_compiled())
        """
        result = run_python(program, NVGPU_COMPILE="0")
        self.assertEqual(result.stdout.strip(), "[0.0, 0.0, 0.0, 1.0, 2.0] 0", result.stderr)

    def test_compiling_can_be_forbidden(self):
        self.set(NVGPU_COMPILE="0")
        with self.assertRaisesRegex(NotImplementedError, "NVGPU_COMPILE=0"):
            native.Elementwise("y0 = 77;", ["int8"], []).run([paddle.empty([1], "int8")], [])

    def test_mistakes(self):
        x = paddle.ones([4])
        op = native.Elementwise(GELU_OF_PRODUCT, ["float32"], ["float32", "float32"])
        misspelt = native.Elementwise("y0 = Gleu{}(x0);", ["float32"], ["float32"])
        for message, mistake in {
            r"y0 = Gleu\{\}\(x0\);": lambda: misspelt.run([x], [x]),
            "expected a tensor of float32": lambda: op.run([x], [x, x.astype("int32")]),
            "2 inputs": lambda: op.run([x], [x]),
            "cpu": lambda: op.run([x], [x, x.cpu()]),
            r"\[3\]": lambda: op.run([x], [x, paddle.ones([3])]),
            "needs an output": lambda: native.Elementwise("", [], ["float32"]),
            "up to 32 tensors": lambda: native.Elementwise("", ["bool"], ["bool"] * 32),
            "cannot compute in uint16": lambda: native.Elementwise("", ["uint16"], []),
        }.items():
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                mistake()
        self.assertEqual(list(self.folder.iterdir()), [])


class TestWholeSources(CacheCase):
    def test_threads_that_work_together(self):
        source = native.KernelSource(CENTRE_ROWS, "centre_and_flip<double>")
        for length in (5, 7000):  # the second needs more shared memory than a block has unasked
            values = self.rng.normal(size=(3, length))
            x = to_device(values)
            source.launch([x, struct.pack("i", length)], (3, 1, 1), (128, 1, 1), 8 * length)
            self.assert_close(x, values[:, ::-1] - values.mean(1, keepdims=True), slack=4)


class TestNvrtc(CacheCase):
    """It needs no GPU, so these run beside the emulator too."""

    def assert_compiles(self, source, architecture=90):
        self.assertEqual(source.compile_with_nvrtc(architecture)[:4], b"\x7fELF")

    def test_the_oldest_and_newest_architectures(self):
        op = native.Elementwise(GELU_OF_PRODUCT, ["bfloat16"], ["float16", "bfloat16"])
        for architecture in (75, 90, 120):
            self.assert_compiles(op.source, architecture)

    def test_a_gpu_that_is_newer_than_nvrtc_gets_ptx(self):
        source = native.KernelSource(CENTRE_ROWS, "centre_and_flip<float>")
        self.assertIn(b".entry", source.compile_with_nvrtc(990))

    @unittest.skipUnless(native.emulated, "a GPU has just compiled them, to run them")
    def test_the_kernels_of_fused_groups(self):
        """The cache keeps each source as a part of its key."""
        chosen = "windows or depthwise or half_precision or odd_widths or residual_and"
        command = [sys.executable, "-m", "pytest", "-q", "tests/fusion", "-k", chosen]
        subprocess.run(command, check=True, capture_output=True, cwd=Path(__file__).parents[2])
        sources = {}
        for entry in self.folder.iterdir():
            size, rest = entry.read_bytes()[16:].split(b"\n", 1)
            *_, kernel, text = rest[: int(size)].decode().split("\0")
            sources[kernel, "float16" in text] = native.KernelSource(text, kernel)
        self.assertGreaterEqual(len(sources), 5)
        for source, architecture in itertools.product(sources.values(), (80, 120)):
            self.assert_compiles(source, architecture)

    def test_every_header_and_functor(self):
        root = Path(__file__).parents[2]
        text, uses = "", ""
        for header in sorted(root.glob("kernels/device/**/*.*h")):
            text += f'#include "{header.relative_to(root)}"\n'
            if header.parent.name == "functors":
                for name in re.findall(r"(?<!>\n)^struct (\w+)", header.read_text(), re.MULTILINE):
                    on_bits = header.stem == "bitwise" or name == "NextAfter"
                    values = ("1", "1l") if on_bits else ("1.f", "1.0")
                    uses += "".join(f"use<{name}>({value});\n" for value in values)
        self.assertIn("use<Gelu>", uses)
        text += f"{CALL_FUNCTOR} __global__ void use_all() {{ {uses} }}"
        self.assert_compiles(native.KernelSource(text, "use_all"))

    def test_the_engines(self):
        for kernel in (
            "reduction::rows_kernel<float, 1, Sum>",
            "reduction::columns_kernel<float, 1, Sum>",
            "rowwise::rows_kernel<float, 1, true, Normalize>",
            "scanning::rows_kernel<Peaks>",
            "scanning::columns_kernel<Peaks>",
        ):
            with self.subTest(kernel):
                self.assert_compiles(native.KernelSource(ENGINES, kernel))

    def test_an_error_shows_its_line(self):
        op = native.Elementwise("y0 = Gleu{}(x0);", ["float32"], ["float32"])
        with self.assertRaisesRegex(ValueError, r"y0 = Gleu\{\}\(x0\);"):
            op.source.compile_with_nvrtc(90)
