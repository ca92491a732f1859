"""`paddle_nvgpu.kernel`. On the emulator, NVRTC compiles each kernel too, which needs no GPU."""

import numpy as np
import paddle
import scipy.special
from paddle.device.cuda.graphs import CUDAGraph
from paddle_nvgpu import kernel
from paddle_nvgpu.user_kernels.base import explanation

from tests.support import layouts
from tests.support.channels import channels_last
from tests.support.device import DeviceCase, dtype_of, native, to_device, to_host

SWISH = "y = x / (1 + exp(-beta * x))"
ROW_SUMS = """
// Not this: __global__ void decoy(int a) {}
template <class T>
__global__ void __launch_bounds__(128) row_sums(const T* __restrict__ x, float* sums, int columns) {
  extern __shared__ float partial[];
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += float(x[blockIdx.x * columns + i]);
  for (int step = warpSize / 2; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x < blockDim.x / warpSize) atomicAdd(&sums[blockIdx.x], partial[threadIdx.x]);
}
"""
TRANSPOSE = """
extern "C" __global__ void other(float* unused) {}

template <int kTile, class T>
__global__ void transpose(const T x[], T scale, T* y, unsigned rows, size_t columns) {
  __shared__ T tile[kTile][kTile];
  x += blockIdx.z * rows * columns, y += blockIdx.z * rows * columns;
  const unsigned row = blockIdx.y * kTile, column = blockIdx.x * kTile;
  const unsigned i = threadIdx.y, j = threadIdx.x;
  const bool is_inside = row + i < rows && column + j < columns;
  // Neighbours swap twice, which shows that a warp spans several rows of the block.
  const T value = __shfl_xor_sync(~0u, is_inside ? x[(row + i) * columns + column + j] : T(0), 8);
  tile[i ^ 1][j] = value * scale;
  __syncthreads();
  if (column + i < columns && row + j < rows) y[(column + i) * rows + row + j] = tile[j][i];
}
"""
TWICE = """__global__ void twice(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}"""


class KernelCase(DeviceCase):
    def make(self, *args, **kwargs):
        made = kernel(*args, **kwargs)
        generate = made._generated

        def checked(*key):
            op = generate(*key)
            if (
                native.emulated
                and "extern_shared" not in (source := getattr(op, "source", op)).text
            ):
                source.compile_with_nvrtc(80)
            return op

        made._generated = checked
        return made


class TestFormulas(KernelCase):
    def test_dtypes_and_a_number_that_compiles_nothing(self):
        swish = self.make(SWISH, ["x", "beta"], ["y"])
        for dtype in ("bfloat16", "float64"):
            x = to_device(self.rng.normal(size=(3, 101)), dtype)
            swish(x, 1)
            loaded = native.kernels_loaded()
            for beta in (2, 0.1, np.float32(-0.5)):
                y = swish(beta=beta, x=x[1:])
                self.assertEqual(dtype_of(y), dtype)
                self.assert_close(y, to_host(x)[1:] * scipy.special.expit(beta * to_host(x)[1:]), 4)
            self.assertEqual(native.kernels_loaded(), loaded)

    def test_broadcasts_views_and_the_names_of_the_engine(self):
        formula = "const T gap = x1 - x0; // a comment\ny1 = gap * s0; y0 = gap > 0"
        both = self.make(formula, ["x1", "s0", "x0"], {"y1": None, "y0": paddle.bool})
        a, b = self.rng.normal(size=(5, 7)), self.rng.integers(-2, 2, 7)
        for layout in layouts.VIEWS:
            gap, sign = both(layouts.place(a, "float64", layout), 3, to_device(b))
            self.assert_close(gap, 3 * (a - b))
            self.assert_close(sign, a > b)
        self.assertEqual(both(to_device(a[:0]), 3, to_device(b))[1].shape, [0, 7])

    def test_numbers_beside_integers(self):
        times, n = self.make("y = x * k", ["x", "k"], ["y"]), paddle.arange(3)
        self.assert_close(times(n, 2**60 + 1), np.arange(3) * (2**60 + 1))
        self.assert_close(times(n, 0.5), [0, 0.5, 1])

    def test_a_gradient_comes_from_a_pylayer_or_raises(self):
        cube = kernel("y = x * x * x", ["x"], ["y"])
        slope = kernel("dx = 3 * x * x * dy", ["x", "dy"], ["dx"])

        class Cube(paddle.autograd.PyLayer):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return cube(x)

            @staticmethod
            def backward(ctx, dy):
                return slope(*ctx.saved_tensor(), dy)

        x = to_device([1.0, -2.0], grad=True)
        self.assert_close(paddle.grad(Cube.apply(x), x)[0], [3, 12])
        with self.assertRaisesRegex(Exception, "has no gradient"):
            (cube(x) + x).sum().backward()

    def test_to_static_and_a_cuda_graph(self):
        cube, x = kernel("y = x * x * x", ["x"], ["y"]), to_device([1.0, -2.0])

        def model(x):
            return cube(x + 1) * 2

        compiled = paddle.jit.to_static(model, full_graph=False)
        for shift in range(5):
            self.assert_close(compiled(x + shift), 2 * (np.array([2, -1]) + shift) ** 3)
        with self.assertRaisesRegex(RuntimeError, "full_graph=True"):
            paddle.jit.to_static(model, full_graph=True)(x)
        graph = CUDAGraph()
        graph.capture_begin()
        y = cube(x)
        graph.capture_end()
        x.scale_(2)
        graph.replay()
        self.assert_close(y, [8, -64])
        graph.reset()

    def test_an_error_shows_the_users_line(self):
        source = "T a = x;\n  y = expp(a);"
        wrong = kernel(source, ["x"], ["y"])
        pattern = r"does not compile:\nline 2: .*expp.*\n    y = expp\(a\);$"
        with self.assertRaisesRegex(ValueError, pattern):
            wrong(paddle.ones([1]))
        with self.assertRaises(ValueError) as raised:
            wrong._generated((((True, "float32"),), ("float32",))).source.compile_with_nvrtc(90)
        self.assertRegex(explanation(str(raised.exception), source), pattern)

    def test_mistakes(self):
        add, x = kernel("y = a + b", ["a", "b"], ["y"]), paddle.ones([2])
        for message, mistake in {
            "not a name": lambda: kernel("", ["a) { evil("], ["y"]),
            "named twice": lambda: kernel("", ["y"], ["y"]),
            "needs an output": lambda: kernel("", ["x"], []),
            "not strings": lambda: kernel("", "xy", ["z"]),
            "no __global__": lambda: kernel("y = 1", [], ["y"], name="f"),
            "b is missing": lambda: add(x),
            "got 3 arguments": lambda: add(x, x, x),
            "no input c": lambda: add(x, x, c=x),
            "b is on Place.cpu": lambda: add(x, x.cpu()),
            "not list": lambda: add(x, [1, 2]),
            "y needs its own": lambda: add(x, x.astype("float64")),
            "cannot be broadcast": lambda: add(x, paddle.ones([3])),
            "does not fit": lambda: add(x, 2**70),
        }.items():
            with self.subTest(message), self.assertRaisesRegex((TypeError, ValueError), message):
                mistake()


class TestGlobalFunctions(KernelCase):
    def test_the_default_grid_and_shape_and_any_layout(self):
        twice = self.make(TWICE, ["x", "n"], ["y"])
        values = self.rng.normal(size=(2, 8, 9, 7))
        tensors = [layouts.place(values, "float32", layout) for layout in layouts.VIEWS]
        for x in (*tensors, channels_last(values, "float32") + 0):
            self.assert_close(twice(x, values.size), 2 * values)
        self.assertEqual(twice(paddle.ones([0, 3]), 0).shape, [0, 3])

    def test_shared_memory_shuffles_and_atomics(self):
        row_sums = self.make(ROW_SUMS, ["x", "columns"], {"sums": "float32"})
        for dtype in ("float16", "int32"):
            values = self.rng.integers(-9, 9, (5, 301))
            options = {"shapes": [[5]], "grid": 5, "block": 128, "shared_bytes": 16}
            self.assert_close(row_sums(to_device(values, dtype), 301, **options), values.sum(1))

    def test_three_dimensions_and_a_chosen_template(self):
        transpose = self.make(
            TRANSPOSE, ["x", "rows", "columns", "scale"], ["y"], name="transpose<8>"
        )
        values = self.rng.normal(size=(2, 13, 20))
        options = {"shapes": [[2, 20, 13]], "grid": (3, 2, 2), "block": (8, 8), "zeroed": False}
        got = transpose(to_device(values), 13, 20, 0.1, **options)
        self.assert_close(got, 0.1 * values.transpose(0, 2, 1))

    def test_mistakes(self):
        twice, x = kernel(TWICE, ["x", "n"], ["y"]), paddle.ones([2])
        misspelt = kernel(TWICE.replace("2 * x", "2 * z"), ["x", "n"], ["y"])
        for message, mistake in {
            r"line 3: .*\n    if \(i < n\) y\[i\] = 2 \* z": lambda: misspelt(x, 2),
            "for these arguments(?s:.*)double": lambda: twice(x.astype("float64"), 2),
            r"\['other', 'transpose'\]": lambda: kernel(TRANSPOSE, [], ["y"]),
            "name must be": lambda: kernel(TWICE, ["x", "n"], ["y"], name="twice(); evil"),
            "has the parameters": lambda: kernel(TWICE, ["x"], ["y"]),
            "y is an input, so": lambda: kernel(TWICE, ["y", "n"], ["x"]),
            "takes a number": lambda: twice(x, x),
            "takes a tensor": lambda: twice(1, 2, shapes=[[2]]),
            "cannot hold 2147483648": lambda: twice(x, 2**31),
            "cannot hold 1.5": lambda: twice(x, 1.5),
            "at most 1024": lambda: twice(x, 2, block=(64, 32)),
            "grid is": lambda: twice(x, 2, grid=(1, 70000)),
            "a list of sizes for each": lambda: twice(x, 2, shapes=[2]),
            "no option or input threads": lambda: twice(x, 2, threads=1),
        }.items():
            with self.subTest(message), self.assertRaisesRegex((TypeError, ValueError), message):
                mistake()
