import numpy as np
import paddle
from paddle import geometric

from tests.support.device import to_device
from tests.support.inputs import indices, normal
from tests.support.op_case import OpCase

# A shape is (nodes, edges, *features).
SHAPES = [(5, 9, 3, 4), (4, 70, 1, 16), (3, 0, 2, 2)]
NODES = normal(shape=lambda s: (s[0], *s[2:]), special=())
ENDS = [indices(lambda s: s[0], negative=False, shape=lambda s: s[1:2]) for _ in range(2)]
JOIN = {"add": np.add, "mul": np.multiply}


def received(messages, targets, nodes, reduce_op):
    out = np.zeros((nodes, *messages.shape[1:]), messages.dtype)
    for node in np.unique(targets):
        out[node] = getattr(np, reduce_op)(messages[targets == node], 0)
    return out


class TestSendURecv(OpCase):
    kernel = "send_u_recv"
    op = geometric.send_u_recv
    inputs = [NODES, *ENDS]
    shapes = SHAPES
    options = [{"reduce_op": "sum"}, {"reduce_op": "mean"}]

    def reference(x, sources, targets, reduce_op):
        return received(x[sources], targets, len(x), reduce_op)

    def test_extremes_and_a_stated_size(self):
        sources, targets = to_device([0, 1, 2, 0]), to_device([1, 1, 3, 3])
        for name, sign in (("max", -1), ("min", 1)):
            x = to_device(sign * np.array([2.0, 1.0, 2.0]), grad=True)
            out = geometric.send_u_recv(x, sources, targets, name, out_size=4)
            out.backward(to_device([1.0, 2.0, 3.0, 4.0]))
            self.assert_close(out, sign * np.array([0, 1, 0, 2]))
            self.assert_close(x.grad, [4, 2, 4])

    def test_a_nan_is_the_extreme_in_whichever_order_it_arrives(self):
        x, sources, targets = (to_device(v) for v in ([1, np.nan, 2], [0, 1, 1, 2], [2, 2, 0, 0]))
        for name in ("min", "max"):
            self.assert_close(geometric.send_u_recv(x, sources, targets, name), [np.nan, 0, np.nan])

    def test_an_extreme_sent_to_no_node(self):
        with self.assertRaisesRegex(IndexError, "index 2 "):
            geometric.send_u_recv(paddle.ones([2]), to_device([0]), to_device([2]), "max").numpy()

    def test_a_mean_of_more_than_a_half_can_count(self):
        ends = paddle.zeros([3001], "int64")
        got = geometric.send_u_recv(paddle.full([1, 2], 99, "float16"), ends, ends, "mean")
        self.assert_close(got, [[99, 99]], slack=0)


class TestSendUERecv(OpCase):
    kernel = "send_ue_recv"
    op = geometric.send_ue_recv
    inputs = [NODES, normal(shape=lambda s: (s[1], s[2], 1), special=()), *ENDS]
    shapes = SHAPES
    options = [
        {"message_op": "add", "reduce_op": "mean"},
        {"message_op": "mul", "reduce_op": "sum"},
    ]
    slack = 2.0  # the messages are rounded too

    def reference(x, y, sources, targets, message_op, reduce_op):
        return received(JOIN[message_op](x[sources], y), targets, len(x), reduce_op)

    def test_extremes(self):
        for name in ("min", "max"):
            options = {"message_op": "mul", "reduce_op": name}
            self.check(self.draw(SHAPES[0], "float32"), options)
            self.check_gradients(self.draw(SHAPES[0], "float64"), options)


class TestSendUV(OpCase):
    kernel = "send_uv"
    op = geometric.send_uv
    inputs = [NODES, normal(shape=lambda s: (s[0], 1, s[3])), *ENDS]
    shapes = SHAPES
    options = [{"message_op": name} for name in JOIN]

    def reference(x, y, sources, targets, message_op):
        return JOIN[message_op](x[sources], y[targets])
