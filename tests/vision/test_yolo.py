import functools

import numpy as np
import paddle
from paddle.vision import ops
from scipy.special import expit

from tests.support.detection import DetectionCase, around, overlaps
from tests.support.device import to_device
from tests.support.images import VisionCase
from tests.support.inputs import Input, normal

ANCHORS = np.array([[6, 8], [12, 7], [13, 20], [28, 25]])
CLASSES = 3
STRIDE = 8


def predicted_boxes(logits, anchors, spread):
    """From [image, anchor, row, column, logit], in shares of the image."""
    cells = np.array(logits.shape[3:1:-1])
    centres = (np.indices(cells).T + (expit(logits[..., :2]) - 0.5) * spread + 0.5) / cells
    return around(centres, np.exp(logits[..., 2:4]) * anchors[:, None, None] / (STRIDE * cells))


def by_anchor(x):
    return np.moveaxis(x.reshape(len(x), -1, 5 + CLASSES, *x.shape[2:]), 2, -1)


class TestYoloBox(DetectionCase):
    def check_boxes(self, clip_bbox, scale_x_y, iou_aware):
        def reference(x, sizes):
            logits = by_anchor(x[:, 4 * iou_aware :])
            confidence = expit(logits[..., 4:5])
            if iou_aware:
                confidence = confidence**0.75 * expit(x[:, :4, ..., None]) ** 0.25
            pixels = np.tile(sizes[:, None, None, None, ::-1], 2)
            boxes = predicted_boxes(logits, ANCHORS, scale_x_y) * pixels
            if clip_bbox:
                boxes = np.where([1, 1, 0, 0], boxes.clip(0), np.minimum(boxes, pixels - 1))
            both = boxes, confidence * expit(logits[..., 5:])
            return [(each * (confidence >= 0.4)).reshape(2, 60, -1) for each in both]

        op = functools.partial(
            ops.yolo_box,
            anchors=ANCHORS.ravel().tolist(),
            class_num=CLASSES,
            conf_thresh=0.4,
            downsample_ratio=STRIDE,
            clip_bbox=clip_bbox,
            scale_x_y=scale_x_y,
            iou_aware=iou_aware,
            iou_aware_factor=0.25,
        )
        x = self.rng.normal(size=(2, 4 * (5 + iou_aware + CLASSES), 3, 5))
        self.check(op, reference, x, np.array([[30, 50], [64, 20]], "int32"))

    def test_plain(self):
        self.check_boxes(True, 1.0, False)

    def test_with_predicted_iou(self):
        self.check_boxes(False, 1.25, True)


OWN = [2, 1]
# The first two share a cell and an anchor, the next is another head's, and the last is padding.
TRUTH = (
    np.array([[9, 17, 13, 19], [13, 21, 12, 21], [5, 5, 6, 7], [27, 3, 11, 8], [0, 0, 0, 0]]) / 32
)


def cross_entropy(logit, target):
    return np.sum(np.logaddexp(0, logit) - logit * target)


def image_loss(logits, truth, labels, weights, smoothing, spread):
    side = logits.shape[1]
    predicted = predicted_boxes(logits[None], ANCHORS[OWN], spread)[0]
    shapes, total = ANCHORS / (STRIDE * side), 0
    near = [overlaps(predicted, around(box[:2], box[2:])) > 0.4 for box in truth[:-1]]
    objectness = -1.0 * np.any(near, 0)
    for box, label, weight in zip(truth[:-1], labels, weights, strict=False):
        best = overlaps(around(0, shapes), around(0, box[2:])).argmax()
        if best in OWN:
            cell = (box[:2] * side).astype(int)
            at = (OWN.index(best), *cell[::-1])
            own, objectness[at] = logits[at], weight
            place = cross_entropy(own[:2], box[:2] * side - cell)
            place += np.abs(own[2:4] - np.log(box[2:] / shapes[best])).sum()
            targets = np.where(np.arange(CLASSES) == label, 1 - smoothing, smoothing)
            total += weight * ((2 - box[2] * box[3]) * place + cross_entropy(own[5:], targets))
    present = objectness > 0
    total += np.sum(np.logaddexp(0, -logits[..., 4][present]) * objectness[present])
    return total + cross_entropy(logits[..., 4][objectness == 0], 0)


class TestYoloLoss(VisionCase):
    inputs = [
        normal(),
        Input(lambda *_: [TRUTH, TRUTH[:, [1, 0, 2, 3]]], lambda _: (2, 5, 4), grad=False),
        Input(
            lambda rng, shape, _: rng.integers(0, CLASSES, shape), lambda _: (2, 5), "int32", False
        ),
        Input(lambda rng, shape, _: rng.uniform(0.5, 1, shape), lambda _: (2, 5), grad=False),
    ]
    shapes = [(2, 2 * (5 + CLASSES), 4, 4)]
    options = [{"plain": True}, {"plain": False}]

    def op(x, truth, labels, weights, plain):
        settings = (
            {"use_label_smooth": False} if plain else {"gt_score": weights, "scale_x_y": 1.25}
        )
        return ops.yolo_loss(
            x, truth, labels, ANCHORS.ravel().tolist(), OWN, CLASSES, 0.4, STRIDE, **settings
        )

    def reference(x, truth, labels, weights, plain):
        images = zip(by_anchor(x), truth, labels, weights ** (not plain), strict=True)
        return np.array(
            [image_loss(*image, *((0, 1) if plain else (1 / 40, 1.25))) for image in images]
        )

    def test_label_out_of_range(self):
        x, truth, _, weights = (to_device(*each) for each in self.draw(self.shapes[0], "float32"))
        with self.assertRaisesRegex(IndexError, "index 3 "):
            self.op(x, truth, paddle.full([2, 5], 3, "int32"), weights, True).numpy()
