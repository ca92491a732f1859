import itertools

import numpy as np
from paddle.vision import ops

from tests.support.detection import DetectionCase, around, moved

VARIANCES = [0.1, 0.2, 0.3, 0.4]


class TestPriorBox(DetectionCase):
    def check_priors(self, sizes, step, **options):
        def reference(*_):
            centres = (np.indices((5, 3)).T[:, :, None] + options.get("offset", 0.5)) * step
            boxes = around(*np.broadcast_arrays(centres, np.array(sizes))) / [40, 30, 40, 30]
            boxes = boxes.clip(0, 1) if options.get("clip") else boxes
            return boxes, np.broadcast_to(VARIANCES, boxes.shape)

        self.check(
            lambda *tensors: ops.prior_box(*tensors, variance=VARIANCES, **options),
            reference,
            np.zeros((1, 2, 3, 5)),
            np.zeros((1, 3, 30, 40)),
        )

    def test_ratios_and_sizes(self):
        options = {"min_sizes": [4, 9], "aspect_ratios": [4, 1], "flip": True, "clip": True}
        self.check_priors(
            [[4, 4], [8, 2], [2, 8], [9, 9], [18, 4.5], [4.5, 18]], [8, 10], **options
        )

    def test_place_of_the_largest(self):
        options = {"min_sizes": [4], "max_sizes": [9], "aspect_ratios": [4], "steps": [7, 9]}
        self.check_priors([[4, 4], [8, 2], [6, 6]], [7, 9], offset=0.25, **options)
        self.check_priors(
            [[4, 4], [6, 6], [8, 2]], [7, 9], min_max_aspect_ratios_order=True, **options
        )


class TestBoxCoder(DetectionCase):
    def check_coder(self, reference, target, **options):
        priors, variances = self.boxes(5), self.rng.uniform(0.1, 0.5, (5, 4))
        self.check(
            lambda *tensors: [ops.box_coder(*tensors, **options)],
            reference,
            priors,
            variances,
            target,
        )
        self.check(
            lambda priors, target: [ops.box_coder(priors, VARIANCES, target, **options)],
            lambda priors, target: reference(priors, np.tile(VARIANCES, (5, 1)), target),
            priors,
            target,
        )

    def test_encoding(self):
        for extra, count in ((0, 3), (1, 3), (0, 0)):

            def reference(priors, variances, boxes, extra=extra):
                sizes, boxes = priors[:, 2:] - priors[:, :2] + extra, boxes[:, None]
                shifts = ((boxes[..., :2] + boxes[..., 2:]) / 2 - priors[:, :2]) / sizes - 0.5
                growths = np.log((boxes[..., 2:] - boxes[..., :2] + extra) / sizes)
                return [np.concatenate([shifts, growths], -1) / variances]

            self.check_coder(reference, self.boxes(count), box_normalized=not extra)

    def test_decoding(self):
        for extra, axis in itertools.product((0, 1), (0, 1)):

            def reference(priors, variances, codes, extra=extra, axis=axis):
                return [
                    moved(
                        np.expand_dims(priors, axis), codes * np.expand_dims(variances, axis), extra
                    )
                ]

            codes = self.rng.normal(size=(5, 3, 4) if axis else (3, 5, 4))
            options = {"code_type": "decode_center_size", "box_normalized": not extra, "axis": axis}
            self.check_coder(reference, codes, **options)
