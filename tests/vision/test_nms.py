import numpy as np
import paddle
from paddle import _C_ops
from paddle.static import InputSpec
from paddle.vision import ops

from tests.support.detection import DetectionCase, overlaps, suppressed
from tests.support.device import to_device
from tests.support.graphs import as_graph, running

# No overlap of small whole boxes comes within rounding of these.
LOW, HIGH = 0.20007, 0.70003


class TestNms(DetectionCase):
    def check_boxes(self, boxes, **settings):
        self.check(lambda b: [ops.nms(b, LOW)], lambda b: [suppressed(b, LOW)], boxes, **settings)

    def test_every_dtype(self):
        self.check_boxes(self.boxes(50))

    def test_lengths(self):
        for count in (1, 257, 1100):
            self.check_boxes(self.boxes(count, room=60), dtypes=["float32"])
        self.check_boxes(self.boxes(0), dtypes=["float32"], cpu=False)

    def test_a_chain_in_which_each_box_overlaps_only_the_next(self):
        self.check_boxes(np.arange(70)[:, None] * [2, 0, 2, 0] + [0.0, 0, 4, 1], dtypes=["float32"])

    def test_boxes_without_area_are_all_kept(self):
        self.assert_close(ops.nms(paddle.ones([3, 4])), [0, 1, 2])

    def test_by_category(self):
        boxes, scores, kinds = self.boxes(40), self.distinct_scores(40), np.arange(40) % 2
        order = np.argsort(-scores)
        kept = order[suppressed((boxes + 100 * kinds[:, None])[order], LOW)]
        got = ops.nms(to_device(boxes), LOW, to_device(scores), to_device(kinds), [0, 1], top_k=9)
        self.assert_close(got, kept[:9])


def ranked(scores, least, most):
    order = np.argsort(-scores, kind="stable")
    return order[scores[order] > least][: most if most >= 0 else None]


def listed(images):
    """From each image's (class, score, index, *box)."""
    table = np.array([row for rows in images for row in rows]).reshape(-1, 7)
    return np.delete(table, 2, 1), table[:, 2:3], [len(rows) for rows in images]


def best_of(rows, most):
    return sorted(rows, key=lambda row: -row[1])[: most if most >= 0 else None]


def multiclass(
    boxes, scores, counts=None, *, least=0.1, before=12, after=9, threshold=LOW, extra=0, decay=1.0
):
    settings = (least, before, after, threshold, not extra, decay, 1)
    return _C_ops.multiclass_nms3(boxes, scores, counts, *settings)


def multiclass_image(
    boxes, scores, numbers, least=0.1, before=12, after=9, threshold=LOW, extra=0, decay=1.0
):
    """All three are by class. Class 1 is the background."""
    rows = []
    for label in (0, 2):
        order = ranked(scores[label], least, before)
        kept = order[suppressed(boxes[label][order], threshold, extra, decay)]
        rows += [(label, scores[label][i], numbers[label][i], *boxes[label][i]) for i in kept]
    return sorted(best_of(rows, after), key=lambda row: row[0])


class TestMulticlassNms(DetectionCase):
    OPTIONS = (
        {},
        {"before": -1, "after": -1, "extra": 1},
        {"threshold": HIGH, "decay": 0.5, "after": 100},
        {"least": 2.0},
    )

    @staticmethod
    def reference(boxes, scores, **options):
        numbers = np.arange(boxes[..., 0].size).reshape(boxes.shape[:2])
        images = zip(boxes, scores, numbers, strict=True)
        return listed([multiclass_image([b] * 3, s, [n] * 3, **options) for b, s, n in images])

    def test_boxes_shared_by_the_classes(self):
        for options in self.OPTIONS:
            self.check(
                lambda *tensors, options=options: multiclass(*tensors, **options),
                lambda *arrays, options=options: self.reference(*arrays, **options),
                self.boxes(2, 30, room=20),
                self.distinct_scores(2, 3, 30),
                dtypes=["float32"] if options else ["float32", "float64", "float16", "bfloat16"],
            )

    def test_lists_that_get_no_table_of_pairs(self):
        """There are too many, or the threshold falls. The long ones fill several tiles."""
        falling = {"threshold": HIGH, "decay": 0.5, "before": -1, "after": -1}
        for images, count, options in ((11, 20, {}), (1, 1100, falling)):
            boxes, scores = self.boxes(images, count), self.distinct_scores(images, 3, count)
            results = multiclass(to_device(boxes), to_device(scores), **options)
            for got, want in zip(results, self.reference(boxes, scores, **options), strict=True):
                self.assert_close(got, want)

    def test_boxes_for_each_class(self):
        def reference(boxes, scores, counts):
            arrays = boxes, scores, np.arange(scores.size).reshape(scores.shape)
            parts = (np.split(each.swapaxes(0, 1), np.cumsum(counts)[:-1], 1) for each in arrays)
            images = (multiclass_image(*image) for image in zip(*parts, strict=True))
            return listed([sorted(rows, key=lambda row: (row[0], row[2])) for rows in images])

        inputs = self.boxes(40, 3, room=20), self.distinct_scores(40, 3)
        self.check(
            multiclass, reference, *inputs, np.array([15, 0, 25], "int32"), dtypes=["float32"]
        )
        with self.assertRaisesRegex(ValueError, "image 1 26 boxes from box 15 on, of 40"):
            multiclass(*map(to_device, inputs), to_device([15, 26], "int32"))

    def test_polygons(self):
        """Turning boxes, and listing half of them backwards, does not change their overlaps."""
        boxes, scores = self.boxes(2, 30, room=20), self.distinct_scores(2, 3, 30)
        corners = boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]] @ [[0.8, 0.6], [-0.6, 0.8]]
        corners[:, ::2] = corners[:, ::2, ::-1]
        _, indices, counts = multiclass(to_device(corners.reshape(2, 30, 8)), to_device(scores))
        for got, want in zip((indices, counts), self.reference(boxes, scores)[1:], strict=True):
            self.assert_close(got, want)

    def test_in_a_graph(self):
        boxes, scores = self.boxes(2, 30, room=20), self.distinct_scores(2, 3, 30)

        def program(boxes, scores):
            return _C_ops.multiclass_nms3(boxes, scores, None, 0.1, 12, 9, LOW, True, 1.0, 1)

        graph = as_graph(program, [InputSpec([None, None, 4]), InputSpec([None, 3, None])])
        with running("multiclass_nms3"):
            results = graph(to_device(boxes, "float32"), to_device(scores, "float32"))
        for got, want in zip(results, self.reference(boxes, scores), strict=True):
            self.assert_close(got, want)


class TestMatrixNms(DetectionCase):
    def check_decay(self, gaussian, extra, most):
        def image(boxes, scores, first):
            rows = []
            for label in (1, 2):
                order = ranked(scores[label], 0.1, 12)
                pairs = np.tril(
                    overlaps(*np.broadcast_arrays(boxes[order, None], boxes[order]), extra), -1
                )
                worst = pairs.max(1)
                factors = (
                    np.exp(2 * (worst**2 - pairs**2)) if gaussian else (1 - pairs) / (1 - worst)
                )
                lowered = (
                    scores[label][order] * np.tril(factors - 1, -1).min(1) + scores[label][order]
                )
                found = zip(order, lowered, strict=True)
                rows += [(label, score, first + i, *boxes[i]) for i, score in found if score > 0.3]
            return best_of(rows, most)

        def op(boxes, scores):
            rows, counts, indices = ops.matrix_nms(
                boxes, scores, 0.1, 0.3, 12, most, gaussian, 2.0, 0, not extra, True
            )
            return rows, indices, counts

        self.check(
            op,
            lambda boxes, scores: listed([image(boxes[i], scores[i], 30 * i) for i in range(2)]),
            self.boxes(2, 30, room=20),
            self.distinct_scores(2, 3, 30),
        )

    def test_linear(self):
        self.check_decay(False, 0, 9)

    def test_gaussian(self):
        self.check_decay(True, 1, -1)
