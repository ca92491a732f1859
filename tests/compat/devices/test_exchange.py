"""DLPack and the CUDA array interface, with Paddle on both sides."""

import ctypes
import gc
import threading
import types
import weakref

import numpy as np
import paddle

from tests.support.device import DeviceCase, dtype_of, run_python, to_device, to_host

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
CPU, CUDA = (1, 0), (2, 0)


class Versioned(ctypes.Structure):
    """DLManagedTensorVersioned, from DLPack's specification."""

    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("manager_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


def opened(tensor, **options):
    capsule = tensor.__dlpack__(max_version=(1, 0), **options)
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    return capsule, Versioned.from_address(pointer(capsule, b"dltensor_versioned"))


class Foreign:
    """Another library's array, over a tensor's memory."""

    def __init__(self, tensor, **changes):
        self.tensor = tensor
        self.__cuda_array_interface__ = tensor.__cuda_array_interface__ | changes


ROUTES = {
    "producer": paddle.from_dlpack,
    "capsule": lambda x: paddle.utils.dlpack.from_dlpack(paddle.utils.dlpack.to_dlpack(x)),
    "array interface": lambda x: paddle.to_tensor(Foreign(x)),
}


class TestRoundTrips(DeviceCase):
    def test_every_dtype_shares_its_memory(self):
        for name, route in ROUTES.items():
            for dtype in DTYPES + ["bfloat16"] * (name != "array interface"):
                with self.subTest(name, dtype=dtype):
                    x = to_device([[0, 1, 1], [1, 0, 1]], dtype)
                    y = route(x)
                    self.assertEqual((dtype_of(y), y.data_ptr()), (dtype, x.data_ptr()))
                    self.assert_close(y, to_host(x), slack=0)

    def test_views_scalars_and_empty_tensors(self):
        values = np.arange(24.0).reshape(4, 6)
        for name, route in ROUTES.items():
            for view in (lambda a: a.T, lambda a: a[1:, ::2], lambda a: a[2, 3], lambda a: a[:0]):
                with self.subTest(name):
                    self.assert_close(route(view(to_device(values))) * 2, view(values) * 2)

    def test_writes_are_seen_on_both_sides(self):
        for route in ROUTES.values():
            x = paddle.zeros([2, 3])
            column = route(x[:, 1])
            column.add_(paddle.ones([2]))
            x.add_(x)
            self.assert_close(x, [[0, 2, 0]] * 2)
            self.assert_close(column, [2, 2])

    def test_memory_lives_until_its_last_user_goes(self):
        for route in ROUTES.values():
            gc.collect()
            before = paddle.device.memory_allocated()
            x = paddle.full([1024], 7.0)
            first, second = route(x), route(x)[1:]
            del x, first
            self.assertEqual(paddle.device.memory_allocated() - before, 4096)
            self.assert_close(second.sum(), 7 * 1023)
            del second
            self.assertEqual(paddle.device.memory_allocated(), before)

    def test_an_unused_capsule_frees_its_memory(self):
        gc.collect()
        before = paddle.device.memory_allocated()
        capsule = paddle.ones([1024]).__dlpack__()
        self.assertGreater(paddle.device.memory_allocated(), before)
        del capsule
        self.assertEqual(paddle.device.memory_allocated(), before)

    def test_an_array_saved_for_backward_is_let_go_after_it(self):
        weight, array = to_device([1.0, 1.0], grad=True), Foreign(to_device([3.0, 4.0]))
        loss, gone = (weight * paddle.to_tensor(array)).sum(), threading.Event()
        weakref.finalize(array, gone.set)
        del array
        self.assertFalse(gone.is_set())
        loss.backward()
        self.assert_close(weight.grad, [3, 4])
        self.assertTrue(gone.is_set())

    def test_loans_may_outlast_the_program(self):
        program = """
            import paddle
            kept = [paddle.from_dlpack(paddle.ones([2])), paddle.ones([2]).__dlpack__()]
        """
        done = run_python(program)
        self.assertEqual(done.returncode, 0, done.stderr)


class TestDlpack(DeviceCase):
    def test_what_a_consumer_reads(self):
        x = paddle.zeros([4, 6], "bfloat16")[1:, ::2]
        _capsule, seen = opened(x)
        self.assertEqual((x.__dlpack_device__(), tuple(seen.device)), (CUDA, CUDA))
        self.assertEqual((*seen.version, seen.flags, seen.data), (1, 1, 0, x.data_ptr()))
        self.assertEqual((seen.code, seen.bits, seen.lanes), (4, 16, 1))
        self.assertEqual((seen.shape[: seen.ndim], seen.strides[: seen.ndim]), ([3, 3], [6, 2]))
        self.assertIn('"dltensor"', repr(x.__dlpack__()))

    def test_what_a_producer_may_send(self):
        x = to_device(np.arange(6.0))
        capsule, sent = opened(x)
        sent.byte_offset, sent.shape[0], sent.strides = 16, 3, None
        self.assert_close(paddle.from_dlpack(capsule), [2, 3, 4])

        for stride in (-2, (2**64 - 16) // 8):  # the second is how CuPy writes it
            capsule, sent = opened(x)
            sent.byte_offset, sent.shape[0], sent.strides[0] = 40, 3, stride
            self.assert_close(paddle.from_dlpack(capsule), [5, 3, 1])

        capsule, sent = opened(x)
        sent.flags = 1  # read-only
        self.assertNotEqual(paddle.from_dlpack(capsule).data_ptr(), x.data_ptr())

        capsule, sent = opened(x)
        sent.device[0] = 13  # managed memory
        self.assertEqual(paddle.from_dlpack(capsule).data_ptr(), x.data_ptr())

    def test_what_a_producer_may_not_send(self):
        x = paddle.ones([4])
        for field, value, error, cause in [
            ("lanes", 4, BufferError, "no dtype"),
            ("byte_offset", 2, BufferError, "not aligned"),
            ("version", (2, 0), ValueError, "DLPack 2"),
            ("device", (2, 99), ValueError, "no device 99"),
        ]:
            capsule, sent = opened(x)
            setattr(sent, field, value)
            with self.assertRaisesRegex(error, cause):
                paddle.from_dlpack(capsule)

    def test_a_capsule_serves_once(self):
        capsule = paddle.ones([2]).__dlpack__()
        paddle.from_dlpack(capsule)
        with self.assertRaisesRegex((ValueError, RuntimeError), "(?i)once|invalid"):
            paddle.from_dlpack(capsule)

    def test_an_old_producer_is_given_the_current_stream(self):
        x, streams = paddle.ones([2]), []
        old = types.SimpleNamespace(
            __dlpack__=lambda stream: streams.append(stream) or x.__dlpack__(stream=stream),
            __dlpack_device__=x.__dlpack_device__,
        )
        with paddle.device.stream_guard(side := paddle.device.Stream()):
            self.assertEqual(paddle.from_dlpack(old).data_ptr(), x.data_ptr())
        self.assertEqual(streams, [side.cuda_stream])

    def test_copies_and_moves(self):
        x = to_device([1.0, 2.0])
        _capsule, seen = opened(x, copy=True)
        self.assertEqual((seen.flags, seen.data == x.data_ptr()), (2, False))
        _capsule, seen = opened(x, dl_device=CPU)
        self.assertEqual((seen.flags, tuple(seen.device)), (2, CPU))
        self.assertNotEqual(paddle.from_dlpack(x, copy=True).data_ptr(), x.data_ptr())
        self.assertTrue(paddle.from_dlpack(x, device="cpu").place.is_cpu_place())
        self.assert_close(paddle.from_dlpack(np.arange(3.0), device="nvgpu"), [0, 1, 2])
        self.assertEqual(np.from_dlpack(x, device="cpu").tolist(), [1, 2])
        with self.assertRaises(BufferError):
            x.__dlpack__(dl_device=CPU, copy=False)
        with self.assertRaisesRegex(BufferError, "without a copy"):
            paddle.from_dlpack(x, device="cpu", copy=False)

    def test_refusals(self):
        with self.assertRaisesRegex(BufferError, "detach"):
            to_device([1.0], grad=True).__dlpack__()
        with self.assertRaisesRegex(ValueError, "default stream is 1"):
            paddle.ones([1]).__dlpack__(stream=0)
        with self.assertRaisesRegex(TypeError, "integer"):
            paddle.ones([1]).__dlpack__(stream="side")

    def test_host_memory_is_left_to_paddle(self):
        array = np.arange(3.0)
        tensor = paddle.from_dlpack(array)
        self.assertEqual(tensor.data_ptr(), array.ctypes.data)
        self.assertTrue(paddle.from_dlpack(paddle.to_dlpack(tensor)).place.is_cpu_place())
        self.assertFalse(hasattr(tensor, "__cuda_array_interface__"))


class TestArrayInterface(DeviceCase):
    def test_what_a_consumer_reads(self):
        x = paddle.zeros([4, 6], "int16")
        self.assertIsNone(x.__cuda_array_interface__["strides"])
        self.assertEqual(
            x[1:, ::2].__cuda_array_interface__,
            {
                "version": 3,
                "typestr": "<i2",
                "shape": (3, 3),
                "strides": (12, 4),
                "data": (x.data_ptr() + 12, False),
                "stream": None,
            },
        )

    def test_only_the_memory_that_was_last_described_is_kept(self):
        x = to_device(np.ones(4096), "float32")
        shared = paddle.to_tensor(Foreign(x))
        x.cast_("int32")
        others = [paddle.zeros([4096]) for _ in range(4)]
        self.assert_close(shared, np.ones(4096))
        del shared, others
        held = []
        for _ in range(3):
            self.assertTrue(hasattr(x, "__cuda_array_interface__"))
            x.cast_("float64").cast_("int32")
            held.append(paddle.device.memory_allocated())
        self.assertLessEqual(held[2], held[0])

    def test_bfloat16_is_not_passed_off_as_float16(self):
        self.assertFalse(hasattr(paddle.ones([1], "bfloat16"), "__cuda_array_interface__"))

    def test_the_other_arguments_count(self):
        array = Foreign(to_device([1.0, 2.0]))
        tensor = paddle.to_tensor(array, "float32", stop_gradient=False)
        self.assertEqual((dtype_of(tensor), tensor.stop_gradient), ("float32", False))
        self.assertTrue(paddle.tensor(array, device="cpu").place.is_cpu_place())

    def test_refusals(self):
        x, host = paddle.ones([4]), np.ones(4, "float32")
        for changes, error, cause in [
            ({"typestr": ">f4"}, TypeError, "no dtype"),
            ({"strides": (6,)}, BufferError, "whole"),
            ({"mask": x}, BufferError, "masked"),
            ({"data": (host.ctypes.data, False)}, ValueError, "not in a GPU's memory"),
        ]:
            with self.assertRaisesRegex(error, cause):
                paddle.to_tensor(Foreign(x, **changes))


class TestStaticGraphs(DeviceCase):
    def test_a_tensor_of_a_scope_goes_out_and_comes_back(self):
        dense = paddle.base.core.DenseTensor()
        dense.set(values := self.rng.normal(size=(2, 3)), paddle.CustomPlace("nvgpu", 0))
        with paddle.pir_utils.IrGuard():
            shared = paddle.from_dlpack(paddle.to_dlpack(dense))
        np.testing.assert_array_equal(np.array(shared), values)
        self.assertEqual(shared._ptr(), dense._ptr())
