"""No program can tell that a convolution's result lies channels-last."""

import ctypes
import gc
import io
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from tests.runtime.test_cuda_graphs import capturing
from tests.support.channels import is_channels_last
from tests.support.device import DeviceCase, native, needs_gpu, run_python, to_device, to_host
from tests.support.graphs import as_graph, without_views

VALUES = np.arange(120).reshape(2, 4, 3, 5)
VIEWS = {
    "the whole": lambda x: x,
    "a row": lambda x: x[1],
    "channels": lambda x: x[:, 1:3],
    "a reversed window": lambda x: x[:, ::-1, 1:, ::2],
    "merged positions": lambda x: x.reshape([2, 4, 15]).transpose([0, 2, 1]),
    "merged channels": lambda x: x.reshape([8, 15])[1::3],
    "other groups": lambda x: x.reshape([6, 20])[:, 7:],
}


def identity(x):
    weight = paddle.eye(x.shape[1], dtype=x.dtype).reshape([x.shape[1], x.shape[1], 1, 1])
    return F.conv2d(x, weight)


def activation(values=VALUES, dtype="float32"):
    result = identity(to_device(values, "float16")).astype(dtype)
    assert is_channels_last(result)
    return result


def memory_at(address, count):
    """What another library would read, with none of Paddle's copies."""
    interface = {"shape": (count,), "typestr": "<f4", "data": (address, False), "version": 3}
    return paddle.to_tensor(type("Array", (), {"__cuda_array_interface__": interface})()) + 0


def saved_and_loaded(x):
    file = io.BytesIO()
    paddle.save(x, file)
    file.seek(0)
    return paddle.load(file)


class TestWaysOut(DeviceCase):
    def test_each_sees_the_declared_order(self):
        readers = {
            "an op on any strides": lambda x: x + 0,
            "an op on dense inputs": lambda x: x.cumsum(0)[:1],
            "numpy": lambda x: x.numpy(),
            "storage": lambda x: np.array(x.get_tensor()),
            "cpu": lambda x: x.cpu(),
            "item": lambda x: np.reshape([x.item(*at) for at in np.ndindex(*x.shape)], x.shape),
            "DLPack": lambda x: paddle.from_dlpack(x) + 0,
            "save": saved_and_loaded,
            "a graph": as_graph(lambda x: x * 1),
        }
        for name, view in VIEWS.items():
            for way, read in readers.items():
                with self.subTest(name, way=way):
                    if way in ("DLPack", "storage") and "reversed" in name:
                        continue
                    got = np.asarray(read(view(activation())))
                    np.testing.assert_array_equal(got, view(VALUES)[: len(got)])

    def test_addresses(self):
        for view in (lambda x: x, lambda x: x.transpose([3, 2, 1, 0])):
            x = view(activation())
            self.assert_close(memory_at(x.data_ptr(), x.size), VALUES.ravel())
            x = view(activation())
            address = x.__cuda_array_interface__["data"][0]
            self.assert_close(memory_at(address, x.size), VALUES.ravel())

    def test_strides_and_bytes(self):
        for y in (activation(), to_device(VALUES.T, "float32").transpose([3, 2, 1, 0]) + 0):
            self.assertEqual(y.strides, [60, 15, 5, 1])
            self.assert_close(
                y.as_strided([7, 3], [11, 2]), np.add.outer(range(0, 77, 11), [0, 2, 4])
            )
            array = y.numpy()
            memory = ctypes.string_at(array.ctypes.data, array.nbytes)
            self.assertEqual(memory, VALUES.astype("float32").tobytes())

    def test_another_dtype(self):
        self.assert_close(activation().view("int16"), VALUES.astype("float32").view("int16"))
        pairs = VALUES.reshape(2, 2, 15, 2)
        self.assert_close(paddle.as_complex(activation(pairs)), pairs @ [1, 1j])

    def test_safetensors(self):
        layer = nn.Linear(3, 5, weight_attr=nn.initializer.Orthogonal())
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/model.safetensors"
            paddle.save({"weight": layer.weight, "y": activation()}, path, safetensors=True)
            loaded = paddle.load(path, safetensors=True)
        np.testing.assert_array_equal(loaded["weight"], layer.weight)
        np.testing.assert_array_equal(loaded["y"], VALUES)


class TestWrites(DeviceCase):
    def test_each_reaches_every_alias(self):
        def assign(x, where, value):
            x[where] = value

        writes = {
            "fill_": lambda x: x.fill_(-1),
            "an op in place": lambda x: x.clip_(-2, -1),
            "a dense op in place": lambda x: x.fill_(-1).cumsum_(0).clip_(-1, -1),
            "copy_": lambda x: x.copy_(-paddle.ones(x.shape)),
            "a copy from the host": lambda x: x.copy_(-paddle.ones(x.shape).cpu()),
            "a subscript": lambda x: assign(x, ..., -1),
            "a mask": lambda x: assign(x, x >= 0, -1),
            "indices": lambda x: assign(x, paddle.arange(len(x)), -1),
        }
        for name, view in VIEWS.items():
            want = VALUES.copy()
            view(want)[...] = -1
            for way, write in writes.items():
                with self.subTest(name, way=way):
                    y = activation()
                    earlier = y[:, :, 1]
                    write(view(y))
                    self.assert_close(earlier + 0, want[:, :, 1])
                    self.assert_close(y, want)

    def test_an_operand_that_is_another_view_of_the_target(self):
        for view in (lambda x: x[::-1], lambda x: x.reshape([-1])[::-1].reshape(VALUES.shape)):
            y = activation()
            y.add_(view(y))
            self.assert_close(y, VALUES + view(VALUES))

    def test_a_loop_of_writes_reorders_once(self):
        y, before = activation(), native.settled_count()
        for channel in range(4):
            y[paddle.to_tensor([1]), channel] = 0
        self.assertEqual(native.settled_count(), before + 1)


class TestOtherModes(DeviceCase):
    def test_static_graphs_and_no_views(self):
        def layers(x):
            y = F.relu(identity(x)) + x
            return identity(y).flatten(1), y.transpose([0, 2, 3, 1])

        graph = as_graph(layers)
        for run in (graph, graph, without_views()(layers)):
            flat, moved = run(to_device(VALUES, "float16"))
            self.assert_close(flat, 2 * VALUES.reshape(2, -1))
            self.assert_close(moved, 2 * VALUES.transpose(0, 2, 3, 1))

    def test_a_cuda_graph_between_reads(self):
        x = activation(dtype="float16")
        identity(x)
        with capturing() as graph:
            out = identity(x)
        for factor in (1, 2, 3):
            graph.replay()
            self.assert_close(out, factor * VALUES)
            x.set_value(((factor + 1) * VALUES).astype("float16"))

    def test_threads_that_read_while_one_reorders(self):
        def read(y, way, start):
            with paddle.device.stream_guard(stream := paddle.device.Stream()):
                start.wait()
                result = y.cumsum(0)[0] if way == 0 else (y + 0)[0]
                stream.synchronize()
                return to_host(result)

        values = self.rng.integers(0, 100, (2, 8, 16, 16) if native.emulated else (64, 64, 64, 64))
        with ThreadPoolExecutor(3) as pool:
            for _ in range(10):
                y, start = activation(values), threading.Barrier(3)
                paddle.device.synchronize()
                for got in pool.map(read, [y] * 3, range(3), [start] * 3):
                    np.testing.assert_array_equal(got, values[0])

    @needs_gpu
    def test_a_stream_that_waited_before_the_reordering(self):
        values, other = self.rng.integers(0, 100, (8, 64, 32, 32)), paddle.device.Stream()
        slow = paddle.ones([4096, 4096])
        y = activation(values)
        other.wait_stream(paddle.device.current_stream())
        slow @ slow @ slow
        y.cumsum(0)
        with paddle.device.stream_guard(other):
            self.assert_close(y + 0, values)

    def test_the_memory_is_given_back(self):
        gc.collect()
        before = paddle.device.memory_allocated()
        activation().numpy(), activation()
        self.assertEqual(paddle.device.memory_allocated(), before)

    def test_without_the_fixes(self):
        done = run_python(
            """
            import paddle
            x = paddle.arange(24.0).reshape([1, 4, 2, 3]).astype("float16")
            y = paddle.nn.functional.conv2d(x, paddle.eye(4, dtype="float16")[..., None, None])
            y.flatten()[1] = -1
            print(y.strides, y[0, 0, 0].tolist(), (x[0, 0].T + 0).item(1))
            """,
            NVGPU_COMPAT="0",
        )
        self.assertEqual(done.stdout, "[24, 6, 3, 1] [0.0, -1.0, 2.0] 3.0\n", done.stderr)
