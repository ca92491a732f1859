"""Work that Paddle hands to another thread sees what the program's own thread has queued."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import paddle

from tests.support.device import DeviceCase, native


def late(value):
    """A [4, 4] tensor that a GPU is still computing some milliseconds from now."""
    zeros = paddle.zeros([4, 4] if native.emulated else [6000, 6000])
    return (zeros @ zeros @ zeros)[:4, :4] + value


def with_own_stream(work):
    def run():
        paddle.set_device("nvgpu")
        with paddle.device.stream_guard(paddle.device.Stream()):
            return work()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


class TestOtherThreads(DeviceCase):
    def test_async_save_takes_the_values_of_the_moment(self):
        changed, save = threading.Event(), paddle.framework.io.save

        def slow_save(*args):
            changed.wait()
            save(*args)

        def work():
            weight, file = late(1), io.BytesIO()
            state = {"weight": weight, "more": {"list": [late(2)]}}
            paddle.async_save(state, file)
            weight.add_(weight)
            changed.set()
            paddle.clear_async_save_task_queue()
            self.assertIs(state["weight"], weight)
            return file.getvalue(), weight.name

        with mock.patch.object(paddle.framework.io, "save", slow_save):
            contents, name = with_own_stream(work)
        saved = paddle.load(io.BytesIO(contents))
        self.assert_close(saved["weight"], np.full((4, 4), 1))
        self.assert_close(saved["more"]["list"][0], np.full((4, 4), 2))
        self.assertEqual(saved["weight"].name, name)

    def test_a_loader_of_tensors_that_are_still_being_computed(self):
        def sums():
            loaders = (paddle.io.DataLoader(paddle.io.TensorDataset([late(n)])) for n in (1, 2, 3))
            return [sum(row.sum() for (row,) in loader).item() for loader in loaders]

        self.assertEqual(with_own_stream(sums), [16, 32, 48])

    def test_a_graph_that_another_thread_ran_first(self):
        def masked_sum(x):
            return x.masked_select(x > 0).sum() if x.sum() > 0 else x.sum()

        graph = paddle.jit.to_static(masked_sum, full_graph=True)
        self.assertEqual(graph(late(1)).item(), 16)
        self.assertEqual(with_own_stream(lambda: [graph(late(n)).item() for n in (2, 3)]), [32, 48])
