import numpy as np
import paddle.nn.functional as F

from tests.support.images import VisionCase
from tests.support.inputs import normal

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
