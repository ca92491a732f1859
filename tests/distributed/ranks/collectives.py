import unittest

import numpy as np
import paddle
import paddle.distributed as dist

from tests.distributed.ranks.rank import OTHER, RANK, run_tests
from tests.runtime.test_two_devices import devices_with_contexts
from tests.support import layouts
from tests.support.device import DeviceCase, native, to_device
from tests.support.dtypes import ALL_TYPES, FLOATS

REDUCTIONS = {
    dist.ReduceOp.SUM: np.sum,
    dist.ReduceOp.MAX: np.max,
    dist.ReduceOp.MIN: np.min,
    dist.ReduceOp.PROD: np.prod,
}
# Past what a socket buffers, and what NCCL sends in one piece.
LARGE = 1_000_003


class CollectiveCase(DeviceCase):
    def draw(self, *shape, dtype="float32"):
        """Both ranks' values. They are small integers, so that results are exact in any dtype."""
        values = self.rng.integers(0, 2 if dtype == "bool" else 10, (2, *shape))
        return values + 1j * values[::-1] if "complex" in dtype else values

    def assert_equal(self, got, want):
        self.assert_close(got, want, slack=0)


class TestReductions(CollectiveCase):
    def test_all_reduce(self):
        for dtype in (*FLOATS, "bool", "uint8", "int8", "int32", "int64"):
            for op, reference in REDUCTIONS.items():
                values = self.draw(3, 5, dtype=dtype)
                dist.all_reduce(x := to_device(values[RANK], dtype), op)
                self.assert_equal(x, reference(values, axis=0))

    def test_ranks_whose_memory_lies_in_different_orders(self):
        values = self.draw(6, 5)
        x = (layouts.hidden, layouts.dense)[RANK](values[RANK], "float32")
        dist.all_reduce(x, sync_op=False).wait()
        self.assert_equal(x, values.sum(0))

    def test_complex_sum(self):
        values = self.draw(7, dtype="complex64")
        dist.all_reduce(x := to_device(values[RANK], "complex64"))
        self.assert_equal(x, values.sum(0))

    def test_mean(self):
        values = self.draw(7)
        dist.all_reduce(x := to_device(values[RANK], "float32"), dist.ReduceOp.AVG)
        self.assert_equal(x, values.mean(0))
        parts = self.draw(2, 5)
        out = paddle.empty([5], "float32")
        dist.reduce_scatter(out, list(to_device(parts[RANK], "float32")), dist.ReduceOp.AVG)
        self.assert_equal(out, parts.mean(0)[RANK])

    def test_large_and_asynchronous(self):
        values = self.draw(LARGE)
        x = to_device(values[RANK], "float32") * 2
        dist.all_reduce(x, sync_op=False).wait()
        self.assert_equal(x + 1, 2 * values.sum(0) + 1)

    def test_reduce(self):
        for root in range(2):
            values = self.draw(4, 3)
            dist.reduce(x := to_device(values[RANK], "float32"), root, dist.ReduceOp.MAX)
            self.assert_equal(x, values.max(0) if root == RANK else values[RANK])

    def test_reduce_scatter(self):
        values = self.draw(2, 5)
        out = paddle.empty([5], "bfloat16")
        dist.reduce_scatter(out, [to_device(part, "bfloat16") for part in values[RANK]])
        self.assert_equal(out, values.sum(0)[RANK])

    def test_views(self):
        values = self.draw(4, 3)
        x = to_device(values[RANK], "float32")
        dist.all_reduce(x[1:3])
        self.assert_equal(x, np.where([[0], [1], [1], [0]], values.sum(0), values[RANK]))
        with self.assertRaisesRegex(ValueError, "contiguous"):
            dist.all_reduce(x.T)
        with self.assertRaisesRegex(ValueError, "contiguous"):
            dist.send(x.T, OTHER)

    def test_what_nccl_cannot_compute_is_refused(self):
        with self.assertRaisesRegex(NotImplementedError, "cannot reduce int16"):
            dist.all_reduce(to_device([1], "int16"))
        with self.assertRaisesRegex(ValueError, "only sum or average complex64"):
            dist.all_reduce(to_device([1], "complex64"), dist.ReduceOp.MAX)
        dist.all_reduce(x := to_device([1.0]))
        self.assert_equal(x, [2])


class TestMoves(CollectiveCase):
    def test_broadcast(self):
        for root, dtype in enumerate(ALL_TYPES):
            values = self.draw(3, 5, dtype=dtype)
            dist.broadcast(x := to_device(values[RANK], dtype), root % 2)
            self.assert_equal(x, values[root % 2])

    def test_all_gather(self):
        values = self.draw(3, 5)
        dist.all_gather(parts := [], to_device(values[RANK], "float16"))
        self.assert_equal(paddle.stack(parts), values)

    def test_all_to_all(self):
        values = self.draw(2, LARGE)
        dist.alltoall(parts := [], [to_device(part, "int32") for part in values[RANK]])
        self.assert_equal(paddle.stack(parts), values[:, RANK])

    def test_all_to_all_with_uneven_parts(self):
        values, sizes = self.draw(4, 3), [[1, 3], [2, 2]]
        received = [sizes[source][RANK] for source in range(2)]
        out = paddle.empty([sum(received), 3], "float32")
        dist.alltoall_single(out, to_device(values[RANK], "float32"), sizes[RANK], received)
        parts = [np.split(values[source], sizes[source][:1])[RANK] for source in range(2)]
        self.assert_equal(out, np.concatenate(parts))

    def test_scatter_and_gather(self):
        values = self.draw(5)
        x = paddle.empty([5], "float32")
        dist.scatter(x, [to_device(part, "float32") for part in values], src=1)
        self.assert_equal(x, values[RANK])
        dist.gather(x, parts := [], dst=0)
        if RANK == 0:
            self.assert_equal(paddle.stack(parts), values)

    def test_send_and_receive(self):
        values = self.draw(LARGE)
        x = to_device(values[RANK], "int16")
        (dist.send if RANK == 0 else dist.recv)(x, OTHER)
        self.assert_equal(x, values[0])

    def test_both_send_first_in_a_batch(self):
        values = self.draw(LARGE)
        x, out = to_device(values[RANK], "float32"), paddle.empty([LARGE], "float32")
        batch = [dist.P2POp(dist.isend, x, OTHER), dist.P2POp(dist.irecv, out, OTHER)]
        for task in dist.batch_isend_irecv(batch):
            task.wait()
        self.assert_equal(out, values[OTHER])

    def test_objects_barrier_and_a_second_group(self):
        group = dist.new_group([0, 1])
        dist.barrier(group)
        dist.all_gather_object(objects := [], {"rank": RANK}, group)
        self.assertEqual(objects, [{"rank": 0}, {"rank": 1}])

    def test_in_a_graph(self):
        def total(x):
            doubled = x * 2
            dist.all_reduce(doubled)
            return doubled + 1

        x = paddle.ones([2])
        self.assert_equal(paddle.jit.to_static(total)(x), [5, 5])
        with self.assertRaisesRegex(NotImplementedError, "all_reduce.*static graph on.*nvgpu"):
            paddle.jit.to_static(total, full_graph=True)(x)

    @unittest.skipUnless(native.emulated, "only the emulator tells")
    def test_a_rank_leaves_the_others_device_alone(self):
        dist.barrier()
        self.assertEqual(devices_with_contexts(), [RANK])


if __name__ == "__main__":
    run_tests()
