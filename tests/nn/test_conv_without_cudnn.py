"""The float32 forward passes that need no plan from cuDNN."""

import paddle.nn.functional as F

from tests.nn.test_conv import without_tf32
from tests.support.convolution import conv
from tests.support.device import DeviceCase, index_limit, native, to_device
from tests.support.dtypes import rounded

POINTWISE = [
    ((1, 5, 3, 7), (9, 5, 1, 1), {}),
    ((3, 16, 4, 5), (8, 16, 1, 1), {}),
    ((3, 6, 1, 1), (4, 6, 1, 1), {}),
    ((2, 1, 4, 3), (3, 1, 1, 1), {"dilation": 2}),
    ((2, 4, 3, 3), (4, 4, 1, 1), {"padding": 1}),
    ((2, 4, 3, 3), (4, 4, 1, 1), {"padding": 1, "stride": 2}),  # the shape is unchanged
]
DEPTHWISE = [
    ((2, 3, 9, 70), (3, 1, 3, 3), {"padding": 1}),
    ((2, 4, 12, 9), (4, 1, 5, 5), {"padding": 2, "stride": [2, 1]}),
    ((1, 2, 1, 1), (2, 1, 5, 5), {"padding": 2}),
    ((3, 2, 11, 8), (6, 1, 3, 3), {"padding": [0, 4], "dilation": [2, 3], "stride": [1, 2]}),
    ((1, 2, 19, 9), (2, 1, 3, 3), {"padding": 1, "stride": [1, 2], "dilation": [1, 2]}),
    ((2, 3, 8, 9), (3, 1, 1, 7), {"padding": [0, 3]}),
    ((2, 3, 8, 7), (3, 1, 4, 4), {"padding": "SAME", "stride": 2}),
]
UNFOLDED = [
    ((2, 3, 9, 12), (5, 3, 3, 3), {"padding": 1, "stride": 2}),
    ((3, 4, 1, 7), (2, 4, 1, 3), {"padding": [0, 1]}),
    ((2, 2, 11, 9), (3, 2, 2, 3), {"dilation": [3, 2], "stride": [1, 3], "padding": [4, 0]}),
    ((2, 3, 4, 5), (4, 3, 4, 5), {}),
    ((1, 1, 8, 7), (2, 1, 4, 4), {"padding": "SAME", "stride": 2}),
    ((2, 4, 6, 6), (4, 2, 3, 3), {"groups": 2}),  # which is left to cuDNN
]


class TestWithoutCudnn(DeviceCase):
    def check(self, x_shape, w_shape, options):
        without_tf32(self)
        x, w = (rounded(self.rng.normal(size=shape), "float32") for shape in (x_shape, w_shape))
        with self.subTest(x=x_shape, w=w_shape, **options):
            got = F.conv2d(to_device(x, "float32"), to_device(w, "float32"), **options)
            self.assert_close(got, conv(x, w, **options), 4)

    def test_pointwise(self):
        for geometry in POINTWISE:
            self.check(*geometry)

    def test_depthwise(self):
        for x_shape, w_shape, options in DEPTHWISE:
            self.check(x_shape, w_shape, {"groups": x_shape[1], **options})

    def test_small_layers_in_a_predictor(self):
        self.addCleanup(native.set_in_predictor, native.set_in_predictor(True))
        for geometry in UNFOLDED + POINTWISE:
            self.check(*geometry)

    def test_a_huge_tensor_is_left_to_cudnn(self):
        with index_limit(256):
            self.check((2, 3, 9, 8), (3, 1, 3, 3), {"groups": 3})
