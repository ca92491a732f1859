from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle
from paddle.static import InputSpec

from tests.support.device import DeviceCase, needs_gpu, to_device
from tests.support.graphs import as_graph

MIB = 1 << 20


class TestStreams(DeviceCase):
    def test_events_measure_the_work_between_them(self):
        start, middle, end = (paddle.device.Event(enable_timing=True) for _ in range(3))
        for event in (start, middle, end):
            paddle.ones([10_000]).sum()
            event.record()
        first, second = start.elapsed_time(middle), middle.elapsed_time(end)
        self.assertGreater(min(first, second), 0)
        self.assertAlmostEqual(start.elapsed_time(end) / (first + second), 1, places=2)

    def test_an_event_that_was_never_recorded(self):
        recorded = paddle.device.current_stream().record_event()
        with self.assertRaisesRegex(ValueError, "must have been recorded"):
            recorded.elapsed_time(paddle.device.Event(enable_timing=True))
        self.assert_close(paddle.ones([2]), [1, 1])

    def test_objects_of_one_stream_are_equal(self):
        first, second, other = (
            *(paddle.device.current_stream() for _ in range(2)),
            paddle.device.Stream(),
        )
        self.assertEqual(first, second)
        self.assertNotEqual(first, other)
        self.assertEqual(len({first, second, other}), 2)

    def test_any_name_of_the_device_serves(self):
        handle = paddle.device.current_stream().cuda_stream
        for device in (0, "nvgpu:0", paddle.ones([1]).place):
            self.assertEqual(paddle.device.current_stream(device).cuda_stream, handle)
            self.assertNotEqual(paddle.device.Stream(device).cuda_stream, handle)
            paddle.device.synchronize(device)

    def test_memory_freed_on_one_stream_is_not_given_to_another(self):
        with paddle.device.stream_guard(paddle.device.Stream()):
            address = paddle.empty([12_345]).data_ptr()
            self.assertEqual(paddle.empty([12_345]).data_ptr(), address)
        self.assertNotEqual(paddle.empty([12_345]).data_ptr(), address)

    def test_an_external_stream_is_used_and_left_alive(self):
        x, owner = to_device(np.arange(4.0)), paddle.device.Stream()
        with paddle.device.stream_guard(paddle.device.get_stream_from_external(owner.cuda_stream)):
            self.assertEqual(paddle.device.current_stream().cuda_stream, owner.cuda_stream)
            doubled = x + x
        owner.synchronize()
        self.assert_close(doubled, [0, 2, 4, 6])

    def test_a_stream_and_a_thread_for_each_request_leak_nothing(self):
        layer, image, matrix = paddle.nn.Conv2D(1, 2, 3), paddle.ones([1, 1, 4, 4]), paddle.eye(3)
        kept = []  # so that no later stream gets an earlier one's address by chance

        def serve(stream):
            paddle.set_device("nvgpu")
            with paddle.no_grad(), paddle.device.stream_guard(stream()):
                for result in (layer(image), paddle.linalg.inv(matrix), paddle.fft.rfft(matrix)):
                    result.numpy()
                paddle.empty([MIB])

        def in_a_thread(stream):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(serve, stream).result()

        def of_another_library():
            kept.append(paddle.device.Stream())
            return paddle.device.get_stream_from_external(kept[-1].cuda_stream)

        paddle.device.synchronize()
        for run, stream in [
            (serve, paddle.device.Stream),
            (in_a_thread, paddle.device.Stream),
            (serve, of_another_library),
        ]:
            reserved = []
            for _ in range(12):
                run(stream)
                reserved.append(paddle.device.memory_reserved())
            self.assertLessEqual(reserved[-1], reserved[1] + 8 * MIB)

    def test_a_stream_that_was_dropped_serves_as_the_next(self):
        handle = paddle.device.Stream().cuda_stream
        first, second = paddle.device.Stream(), paddle.device.Stream()
        self.assertEqual(first.cuda_stream, handle)
        self.assertNotEqual(second.cuda_stream, handle)

    def assert_uploads_outlast_their_readers(self):
        def add_lengths(x, matrix):
            total = (x + (matrix @ matrix).sum()).astype("int64")
            for _ in (1, 2, 3):  # each length is made on the host, and uploaded
                total = paddle.tile(total + paddle.shape(total)[0], [2])
            return total

        graph = as_graph(add_lengths, [InputSpec([None]), InputSpec([8192, 8192])])
        matrix, inputs = paddle.zeros([8192, 8192]), [paddle.zeros([n]) for n in range(1, 9)]
        for n, total in enumerate([graph(x, matrix) for x in inputs], start=1):
            self.assertEqual(total.tolist(), [n + 2 * n + 4 * n] * (8 * n))

    @needs_gpu
    def test_a_graph_that_uploads_while_the_device_is_busy(self):
        self.assert_uploads_outlast_their_readers()

    @needs_gpu
    def test_the_same_in_a_thread_with_its_own_stream(self):
        def work():
            paddle.set_device("nvgpu")
            with paddle.device.stream_guard(paddle.device.Stream()):
                self.assert_uploads_outlast_their_readers()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(work).result()

    @needs_gpu
    def test_two_busy_streams_keep_their_own_temporaries(self):
        streams = [paddle.device.Stream() for _ in range(2)]
        totals = [paddle.zeros([4 * MIB]) for _ in streams]
        paddle.device.synchronize()
        for _ in range(100):
            for step, (stream, total) in enumerate(zip(streams, totals, strict=True), start=1):
                with paddle.device.stream_guard(stream):
                    total.add_(paddle.full([4 * MIB], step))
        paddle.device.synchronize()
        for step, total in enumerate(totals, start=1):
            self.assert_close(total, np.full(4 * MIB, 100 * step), slack=0)
