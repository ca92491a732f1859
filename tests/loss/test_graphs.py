"""Losses with outputs that only their gradients read, in a static graph."""

import paddle.nn.functional as F

from tests.support.device import DeviceCase, to_device, to_host
from tests.support.graphs import as_graph, running


def warpctc(x, labels, counts):
    return F.ctc_loss(x.reshape([4, 2, 3]), labels.astype("int32"), counts * 2, counts)


def warprnnt(x, labels, counts):
    return F.rnnt_loss(x.reshape([2, 2, 3, 2]), labels.astype("int32"), counts, counts)


def hsigmoid_loss(x, labels, counts):
    return F.hsigmoid_loss(x[:2], counts, 3, x[2:]).sum()


def margin_cross_entropy(x, labels, counts):
    return F.margin_cross_entropy(x, labels.flatten(), scale=2.0)


def huber_loss(x, labels, counts):
    return F.smooth_l1_loss(x[:2], x[2:])


class TestLossGraphs(DeviceCase):
    def test_results_are_those_of_eager_mode(self):
        values = self.rng.uniform(-0.9, 0, (4, 6))
        for function in (warpctc, warprnnt, hsigmoid_loss, margin_cross_entropy, huber_loss):
            results = []
            for run in (function, as_graph(function)):
                x = to_device(values, "float32", grad=True)
                with running(function.__name__, f"{function.__name__}_grad"):
                    loss = run(x, to_device([[1, 1], [1, 0]]), to_device([2, 1]))
                    loss.backward()
                results.append((loss, x.grad))
            for eager, static in zip(*results, strict=True):
                self.assert_close(static, to_host(eager))
