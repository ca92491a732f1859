import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import index_limit, on_cpu
from tests.support.images import VisionCase, sampled
from tests.support.inputs import Input, normal

WINDOWS = [
    {"kernel_sizes": [2, 3], "strides": [1, 1], "paddings": [0, 0, 0, 0], "dilations": [1, 1]},
    {"kernel_sizes": [3, 2], "strides": [2, 3], "paddings": [1, 0, 2, 3], "dilations": [1, 2]},
]


def patches(x, kernel_sizes, strides, paddings, dilations):
    x = np.pad(x, [(0, 0), (0, 0), paddings[::2], paddings[1::2]])
    spans = (np.array(kernel_sizes) - 1) * dilations + 1
    seen = np.lib.stride_tricks.sliding_window_view(x, spans, (2, 3))
    seen = seen[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    shape = (len(x), x.shape[1] * np.prod(kernel_sizes), seen.shape[2] * seen.shape[3])
    return seen.transpose(0, 1, 4, 5, 2, 3).reshape(shape)


class TestUnfold(VisionCase):
    op = F.unfold
    reference = patches
    inputs = [normal()]
    shapes = [(2, 5, 6, 7), (1, 1, 2, 3), (0, 2, 4, 4)]
    options = WINDOWS


class TestFold(VisionCase):
    inputs = [normal()]
    shapes = [(2, 30, 12), (1, 6, 12)]
    options = [
        {"output_sizes": [4, 6], **WINDOWS[0]},
        {"output_sizes": [6, 9], **WINDOWS[1], "paddings": [1, 2, 1, 2]},
    ]
    op = F.fold

    def reference(x, output_sizes, **window):
        images = (len(x), x.shape[1] // 6, *output_sizes)
        numbers = patches(np.arange(np.prod(images)).reshape(images) + 1, **window)
        totals = np.zeros(np.prod(images) + 1, x.dtype)
        np.add.at(totals, numbers, x)
        return totals[1:].reshape(images)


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
