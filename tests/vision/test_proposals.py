import numpy as np
import paddle
from paddle.vision import ops

from tests.support.detection import DetectionCase, areas, moved, suppressed


class TestGenerateProposals(DetectionCase):
    def check_proposals(self, before, after, threshold, decay, extra):
        def image(scores, deltas, size, anchors, variances):
            order = np.argsort(-scores)[: before or None]
            deltas = np.minimum(deltas * variances, [np.inf] * 2 + [np.log(1000 / 16)] * 2)
            boxes = moved(anchors, deltas, extra).clip(0, np.tile(size[::-1], 2) - extra)
            order = order[(boxes[order, 2:] - boxes[order, :2] + extra >= 4).all(1)]
            if threshold:
                order = order[suppressed(boxes[order], threshold, extra, decay)][: after or None]
            return np.c_[boxes[order], scores[order]] if len(order) else np.zeros((1, 5))

        def reference(scores, deltas, sizes, anchors, variances):
            scores, deltas = np.moveaxis(scores, 1, -1), np.moveaxis(deltas, 1, -1)
            shared = anchors.reshape(-1, 4), variances.reshape(-1, 4)
            tables = [
                image(scores[i].ravel(), deltas[i].reshape(-1, 4), sizes[i], *shared)
                for i in range(3)
            ]
            return *np.split(np.concatenate(tables), [4], 1), [len(table) for table in tables]

        self.check(
            lambda *tensors: ops.generate_proposals(
                *tensors, before, after, threshold, 4, decay, bool(extra), True
            ),
            reference,
            self.distinct_scores(3, 3, 4, 5),
            self.rng.normal(size=(3, 12, 4, 5)),
            np.array([[40.0, 50], [2, 2], [30, 20]]),  # the second has no room for a box
            self.boxes(4, 5, 3),
            self.rng.uniform(0.1, 0.5, (4, 5, 3, 4)),
        )

    def test_limits(self):
        self.check_proposals(40, 7, 0.3, 1.0, 0)

    def test_falling_threshold_in_pixels(self):
        self.check_proposals(0, 0, 0.7, 0.75, 1)

    def test_no_suppression(self):
        self.check_proposals(0, 7, 0.0, 1.0, 0)

    def test_too_few_anchors(self):
        shapes = [1, 2, 3, 3], [1, 8, 3, 3], [1, 2], [17, 4], [18, 4]
        with self.assertRaisesRegex(ValueError, r"anchors of shape \[17, 4\] are too few"):
            ops.generate_proposals(*map(paddle.ones, shapes), return_rois_num=True)


class TestDistributeFpnProposals(DetectionCase):
    def check_levels(self, counts, extra, **settings):
        def op(boxes, counts):
            levels, restore, per_level = ops.distribute_fpn_proposals(
                boxes, 2, 5, 3, 12, bool(extra), counts
            )
            return *levels, *per_level, restore

        def reference(boxes, counts):
            levels = np.floor(np.log2(np.sqrt(areas(boxes, extra)) / 12 + 1e-6) + 3).clip(2, 5)
            images = np.repeat(range(len(counts)), counts)
            return (
                *(boxes[levels == level] for level in range(2, 6)),
                *(
                    np.bincount(images[levels == level], minlength=len(counts))
                    for level in range(2, 6)
                ),
                np.argsort(np.argsort(levels, kind="stable"))[:, None],
            )

        self.check(op, reference, self.boxes(sum(counts)), np.array(counts, "int32"), **settings)

    def test_levels(self):
        self.check_levels([20, 0, 31], 0)
        self.check_levels([300], 1, dtypes=["float32"])

    def test_no_boxes(self):
        self.check_levels([0, 0], 0, dtypes=["float32"], cpu=False)
