"""Boxes as left, top, right and bottom, and the base of tests of ops on them."""

import numpy as np

from tests.support.device import DeviceCase, dtype_of, on_cpu, to_device
from tests.support.dtypes import FLOATS, rounded


def areas(boxes, extra):
    return np.prod(boxes[..., 2:] - boxes[..., :2] + extra, -1)


def overlaps(a, b, extra=0):
    common = np.concatenate([np.maximum(a, b)[..., :2], np.minimum(a, b)[..., 2:]], -1)
    shared = areas(common, extra) * (common[..., 2:] >= common[..., :2]).all(-1)
    return shared / (areas(a, extra) + areas(b, extra) - shared)


def suppressed(boxes, threshold, extra=0, decay=1):
    """The positions of those that are kept."""
    kept = []
    for i, box in enumerate(boxes):
        if (overlaps(boxes[kept], box, extra) <= threshold).all():
            kept.append(i)
            threshold *= decay if threshold > 0.5 else 1
    return np.array(kept, int)


def around(centres, sizes):
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)


def moved(priors, deltas, extra):
    sizes = priors[..., 2:] - priors[..., :2] + extra
    centres = priors[..., :2] + (deltas[..., :2] + 0.5) * sizes
    return around(centres, np.exp(deltas[..., 2:]) * sizes) - [0, 0, extra, extra]


class DetectionCase(DeviceCase):
    def boxes(self, *shape, room=40):
        """In whole numbers, which every dtype holds."""
        corners = self.rng.integers(0, room, (*shape, 2))
        return np.concatenate([corners, corners + self.rng.integers(3, 25, (*shape, 2))], -1) * 1.0

    def distinct_scores(self, *shape):
        """Up to 256 differ in every dtype."""
        return self.rng.permutation(np.prod(shape)).reshape(shape) / 256

    def check(self, op, reference, *inputs, dtypes=FLOATS, cpu=True, slack=4):
        """Against the reference in each dtype, and the reference against the CPU in float32."""

        def run(dtype):
            return op(*(to_device(x, dtype if x.dtype.kind == "f" else None) for x in inputs))

        for dtype in dtypes:
            exact = (rounded(x, dtype) if x.dtype.kind == "f" else x for x in inputs)
            results, expected = run(dtype), reference(*exact)
            for got, want in zip(results, expected, strict=True):
                # Attributes arrive as float32.
                self.assert_close(got, want, slack, dtype="float32")
            if cpu and dtype == "float32":
                with on_cpu():
                    for theirs, ours in zip(run(dtype), results, strict=True):
                        self.assertEqual(dtype_of(ours), dtype_of(theirs))
                        self.assert_close(ours, theirs.numpy(), 2 * slack)
