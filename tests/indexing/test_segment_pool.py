import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.inputs import Input, normal
from tests.support.op_case import OpCase


def segment_ids(rng, shape, _):
    """Sorted, with gaps."""
    return np.sort(rng.choice([0, 1, 4, 5, 6], shape))


class TestSegmentPool(OpCase):
    inputs = [
        normal(special=(np.inf, 0.0)),
        Input(segment_ids, lambda shape: shape[:1], "int64", grad=False),
    ]
    options = [{"pooling": name} for name in ("sum", "mean", "min", "max")]
    ranks = range(1, 10)
    allows_empty = False

    def op(x, ids, pooling):
        return getattr(paddle.geometric, f"segment_{pooling}")(x, ids)

    def reference(x, ids, pooling):
        out = np.zeros((ids.max() + 1, *x.shape[1:]), x.dtype)
        for segment in np.unique(ids):
            members = x[ids == segment]
            if pooling == "mean" and x.dtype.kind == "i":
                total = members.sum(0, x.dtype).astype(object)
                out[segment] = np.sign(total) * (abs(total) // len(members))
            else:
                out[segment] = getattr(members, pooling)(0)
        return out

    def test_a_nan_is_the_extreme_wherever_it_stands(self):
        x, ids = to_device([1, np.nan, np.nan, 2, 3]), to_device([0, 0, 1, 1, 2])
        for pool in (paddle.geometric.segment_min, paddle.geometric.segment_max):
            self.assert_close(pool(x, ids), [np.nan, np.nan, 3])

    def test_no_rows(self):
        got = paddle.geometric.segment_sum(paddle.zeros([0, 3]), paddle.zeros([0], "int64"))
        self.assertEqual(got.shape, [0, 3])

    def test_negative_id_is_refused(self):
        with self.assertRaisesRegex(IndexError, "index -1 "):
            paddle.geometric.segment_sum(to_device([1.0, 2.0]), to_device([-1, 0])).numpy()


class TestSecondOutput(DeviceCase):
    def test_a_mean_gives_the_sizes_of_its_segments(self):
        static, place = paddle.static, paddle.CustomPlace("nvgpu", 0)
        with paddle.pir_utils.IrGuard(), static.program_guard(static.Program()):
            mean = paddle.geometric.segment_mean(
                static.data("x", [3, 2]), paddle.to_tensor([0, 0, 2])
            )
            [sizes] = static.Executor(place).run(
                feed={"x": np.ones((3, 2), "float32")},
                fetch_list=[mean.get_defining_op().result(1)],
            )
        np.testing.assert_array_equal(sizes, [[2], [0], [1]])
