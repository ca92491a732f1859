import numpy as np
import paddle
from paddle.vision import ops

from tests.support.device import to_device
from tests.support.images import VisionCase, sampled
from tests.support.inputs import Input, normal

BINS = (2, 4)
COUNTS = [2, 0, 4]
# Inside, across each edge, tiny, outside and whole. Halving them is exact.
BOXES = [
    [1.25, 2.75, 11.25, 9.25],
    [-5.25, -3.75, 6.25, 4.25],
    [8.25, 6.25, 23.75, 18.25],
    [3.25, 3.25, 3.75, 4.25],
    [40.25, 40.25, 50.25, 47.25],
    [0.25, 0.25, 13.25, 11.25],
]


class RoiCase(VisionCase):
    """Subclasses give the value of one bin, from a box in pixels."""

    inputs = [normal(), Input(lambda *_: BOXES, lambda _: (6, 4), grad=False)]
    shapes = [(3, 16, 6, 7), (3, 24, 1, 1), (3, 32, 3, 4)]  # the last is turned channels-last
    dtypes = ("float32", "float64", "float16", "bfloat16")

    def __init_subclass__(cls):
        def op(x, boxes, counts=COUNTS, **options):
            return cls.pool(x, boxes, paddle.to_tensor(counts, "int32"), BINS, 0.5, **options)

        def reference(x, boxes, **options):
            images = x[np.repeat(range(len(x)), COUNTS)]
            values = [
                [
                    cls.one_bin(image, box[1::-1], box[:1:-1], np.array(at), **options)
                    for at in np.ndindex(BINS)
                ]
                for image, box in zip(images, boxes, strict=True)
            ]
            return np.moveaxis(np.reshape(values, (len(boxes), *BINS, -1)), -1, 1)

        cls.op, cls.reference = op, reference
        super().__init_subclass__()

    def test_inverted_boxes(self):
        """Apart from the rest, since the CPU's roi_align hangs on them."""
        x, (boxes, _) = self.draw(self.shapes[0], "float64")
        for options in self.options:
            self.check([x, (boxes[:, [2, 3, 0, 1]], "float64")], options)

    def test_counts_that_fall_short(self):
        with self.assertRaisesRegex(IndexError, "index 3 "):
            self.op(paddle.ones(self.shapes[0]), to_device(BOXES, "float32"), [2, 0, 3]).numpy()

    def test_counts_that_go_past_the_boxes(self):
        with self.assertRaisesRegex(ValueError, "must add up to the number of boxes, but give 99"):
            self.op(paddle.ones(self.shapes[0]), to_device(BOXES, "float32"), [2, 0, 97]).numpy()

    def test_no_boxes(self):
        x = to_device(np.ones(self.shapes[0]), grad=True)
        out = self.op(x, paddle.zeros([0, 4], "float64"), [0, 0, 0])
        self.assertEqual(out.shape[0], 0)
        out.sum().backward()
        self.assert_close(x.grad, np.zeros(x.shape))

    def test_boxes_that_are_not_finite_leave_the_others_alone(self):
        x, boxes = self.rng.normal(size=self.shapes[0]), np.array(BOXES)
        want = self.reference(x, boxes)
        boxes[:4] = [
            [0, 0, np.inf, np.inf],
            [-1e30, -1e30, 1e30, 1e30],
            [np.nan] * 4,
            [-np.inf] * 4,
        ]
        self.assert_close(self.op(to_device(x), to_device(boxes))[4:], want[4:])


def pixels(image, first, end):
    (top, left), (bottom, right) = (np.maximum(each, 0).astype(int) for each in (first, end))
    return image[:, top:bottom, left:right].reshape(len(image), -1)


def half_away(values):
    return np.sign(values) * np.floor(np.abs(values) + 0.5)


class TestRoiAlign(RoiCase):
    pool = ops.roi_align
    options = [{}, {"sampling_ratio": 2}, {"aligned": False}]

    def one_bin(image, start, stop, at, sampling_ratio=0, aligned=True):
        length = (stop - start) / 2
        size = (length if aligned else np.maximum(length, 1)) / BINS
        counts = np.full(2, sampling_ratio) if sampling_ratio else np.ceil(size).clip(0).astype(int)
        within = (np.indices(counts).reshape(2, -1).T + 0.5) / counts
        points = start / 2 - 0.5 * aligned + (at + within) * size
        near = points[((points >= -1) & (points <= image.shape[1:])).all(1)]
        return sampled(image, near.T, "nearest").sum(1) / max(len(points), 1)

    def test_integers(self):
        x = paddle.full([3, 1, 9, 9], 6, "int32")
        self.assert_close(
            self.op(x, paddle.to_tensor([[1, 1, 17, 9]] * 6, "int32")), np.full((6, 1, *BINS), 6)
        )


class TestRoiPool(RoiCase):
    pool = ops.roi_pool

    def one_bin(image, start, stop, at):
        origin = half_away(start / 2)
        size = np.maximum(half_away(stop / 2) - origin + 1, 1) / BINS
        values = pixels(image, origin + np.floor(at * size), origin + np.ceil((at + 1) * size))
        return values.max(1) if values.size else np.zeros(len(image))


class TestPsroiPool(RoiCase):
    pool = ops.psroi_pool

    def one_bin(image, start, stop, at):
        origin = half_away(start) / 2
        size = np.maximum((half_away(stop) + 1) / 2 - origin, 0.1) / BINS
        own = image[at[0] * BINS[1] + at[1] :: np.prod(BINS)]
        values = pixels(own, np.floor(origin + at * size), np.ceil(origin + (at + 1) * size))
        return values.sum(1) / max(values.shape[1], 1)
