import itertools

import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.ordering import stable_order


class TestAccuracy(DeviceCase):
    def test_share_of_labels_among_the_best(self):
        labels = self.rng.integers(0, 10, (301, 1))
        for k, dtype in itertools.product((1, 3), ("float32", "float64", "float16", "bfloat16")):
            scores = self.rng.integers(0, 99, (301, 10))
            hits = (stable_order(scores, 1, descending=True)[:, :k] == labels).any(1)
            share = paddle.metric.accuracy(to_device(scores, dtype), to_device(labels), k)
            self.assert_close(share, hits.mean())
