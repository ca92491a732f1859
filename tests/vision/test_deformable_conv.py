import numpy as np
import paddle

from tests.support.device import index_limit, on_cpu
from tests.support.images import VisionCase, sampled
from tests.support.inputs import Input, normal


def per_tap(count):
    """For two groups of offsets and a 3 x 2 kernel."""
    return lambda shape: (shape[0], 12 * count, (shape[2] + 1) // 2, shape[3] - 2)


class TestDeformableConv(VisionCase):
    inputs = [
        normal(),
        Input(lambda rng, shape, _: (2 * rng.integers(-20, 20, shape) + 1) / 16, per_tap(2)),
        normal(shape=lambda shape: (6, shape[1] // 3, 3, 2)),
        normal(shape=per_tap(1)),
    ]
    shapes = [(3, 6, 5, 6), (1, 42, 1, 3)]
    options = [{"masked": True}, {"masked": False}]

    def op(x, offset, weight, mask, masked):
        return paddle.vision.ops.deform_conv2d(
            x, offset, weight, None, [2, 1], [1, 0], [1, 2], 2, 3, mask if masked else None
        ) + (0 if masked else 0 * mask.sum())

    def reference(x, offset, weight, mask, masked):
        batch, _, height, width = offset.shape
        i, j, row, column = np.indices((3, 2, height, width))
        regular = np.stack([2 * row + i - 1, column + 2 * j])
        points = np.moveaxis(offset.reshape(batch * 2, 3, 2, 2, height, width), 3, 1) + regular
        images = x.reshape(batch * 2, -1, *x.shape[2:])
        columns = np.stack([sampled(*pair) for pair in zip(images, points, strict=True)])
        if masked:
            columns *= mask.reshape(batch * 2, 1, 3, 2, height, width)
        out = weight.reshape(3, 2, -1) @ columns.reshape(batch, 3, -1, height * width)
        return out.reshape(batch, 6, height, width)

    def test_slopes_at_whole_offsets_are_the_cpus(self):
        """Offsets start at zero in training, and there the slope has two sides."""
        arrays, options = self.draw(self.shapes[0], "float64"), self.options[0]
        arrays[1] = (np.trunc(arrays[1][0]), "float64")
        weights = self.draw_weights(arrays, options)
        with on_cpu():
            theirs = self.backward(arrays, options, weights)[1].numpy()
        self.assert_close(self.backward(arrays, options, weights)[1], theirs)

    def test_gradients_of_a_batch_taken_in_parts(self):
        with index_limit(1800):
            self.check_gradients(self.draw(self.shapes[0], "float64"), self.options[0])
