"""Depthwise convolutions whose input autocast has widened, against NumPy."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from tests.support.convolution import conv, conv_transpose
from tests.support.device import to_device
from tests.support.dtypes import HALVES
from tests.support.training import TrainingCase, run_both_passes, seed_for, static


def definition(x, weight, stride, padding, dilation):
    """The result, and the gradients that `run_both_passes` should find."""
    x, how = x.astype("float64"), (stride, padding, dilation, len(weight))
    out = conv(x, weight, *how)
    dout, dweight = seed_for(out).astype("float64"), np.zeros(weight.shape)
    for tap in np.ndindex(weight.shape[2:]):
        one_tap = np.zeros(weight.shape)
        one_tap[(..., *tap)] = 1
        dweight[:, 0, tap[0], tap[1]] = (dout * conv(x, one_tap, *how)).sum((0, 2, 3))
    dx = conv_transpose(dout, weight, *how, output_padding=stride - 1)
    return out, dx[..., : x.shape[2], : x.shape[3]], dweight


class TestDepthwise(TrainingCase):
    def integers(self, *shape):
        """Both half types hold them exactly."""
        return np.rint(8 * self.normal(*shape))

    def check(self, dtype, order, channels=8, taps=(3, 3), stride=1, dilation=1, **how):
        padding = how.get("padding", [1, 1, 1, 1])

        def layer(x, weight):
            narrow, name = x.astype(dtype), "NCHW"
            if order == "hidden":  # as a convolution in a half type leaves it
                narrow = F.conv2d(narrow, paddle.eye(channels).astype(dtype)[..., None, None])
            elif order == "last":
                narrow, name = narrow.transpose([0, 2, 3, 1]), "NHWC"
            options = stride, how.get("named", padding), dilation, channels, name
            out = F.conv2d(narrow.astype("float32"), weight, None, *options)
            return out.transpose([0, 3, 1, 2]) if order == "last" else out

        weight = self.normal(channels, 1, *taps)
        compiled = static(layer, [None, channels, None, None], weight.shape)
        for shape in how.get("shapes", [(2, 7, 10), (1, 9, 6)]):
            x = self.integers(shape[0], channels, *shape[1:])
            got = run_both_passes(compiled, [x, weight])
            want = definition(x, weight, stride, padding, dilation)
            for *pair, tolerance in zip(got, want, (2e-6, 2**-8, 2e-6), strict=True):
                self.assert_near(*pair, tolerance)
        self.assertFalse({"depthwise_conv2d", "depthwise_conv2d_grad"} & self.unfused())

    def test_each_order_of_memory(self):
        for dtype in HALVES:
            for order in ("hidden", "last", "first"):
                with self.subTest(dtype=dtype, order=order):
                    self.check(dtype, order)

    def test_strides_dilations_and_uneven_padding(self):
        for dtype in HALVES:
            self.check(dtype, "hidden", 12, (5, 5), stride=2, padding=[2, 1, 0, 3])
            self.check(dtype, "hidden", 4, (2, 3), dilation=2, padding=[0, 3, 4, 0])
        self.check("bfloat16", "hidden", taps=(2, 4), padding=[3, 0, 0, 5])

    def test_named_padding(self):
        same = {"named": "SAME", "shapes": [(2, 7, 10)]}
        self.check("bfloat16", "hidden", stride=2, padding=[1, 1, 0, 1], **same)
        self.check("bfloat16", "hidden", taps=(2, 4), padding=[0, 1, 1, 2], **same)
        self.check("bfloat16", "last", named="VALID", padding=[0, 0, 0, 0])

    def test_channels_that_fill_no_pack(self):
        self.check("float16", "hidden", channels=6)

    def test_an_image_that_is_smaller_than_the_window(self):
        with self.assertRaisesRegex((ValueError, OSError), "is smaller than the window"):
            self.check("bfloat16", "first", taps=(5, 5), shapes=[(1, 2, 9)])

    def test_a_window_may_stick_out_by_less_than_a_stride(self):
        for order in ("hidden", "last", "first"):
            how = {"named": 0, "padding": [0, 1, 0, 0], "shapes": [(1, 2, 5)]}
            self.check("bfloat16", order, stride=2, **how)

    def test_a_wide_input_with_another_reader_keeps_its_gradients_digits(self):
        def twice(x, weight):
            wide = x.astype("bfloat16").astype("float32")
            return [F.conv2d(wide, each, padding=1, groups=4) for each in (weight, -1.01 * weight)]

        x, weight = self.integers(2, 4, 5, 5), self.normal(4, 1, 3, 3)
        dx = run_both_passes(static(twice), [x, weight])[2]
        self.assert_near(dx, -0.01 * definition(x, weight, 1, [1] * 4, 1)[1], 2**-7)

    def test_an_input_that_is_overwritten_before_the_backward_pass(self):
        values, weight = self.integers(2, 4, 5, 5), self.normal(4, 1, 3, 3)
        x, learnt = to_device(values).astype("bfloat16"), to_device(weight, grad=True)
        out = static(lambda x, w: F.conv2d(x.astype("float32"), w, padding=1, groups=4))(x, learnt)
        x.zero_()
        out.backward(to_device(seed_for(out)).astype("float32"))
        self.assert_near(learnt.grad.numpy(), definition(values, weight, 1, [1] * 4, 1)[2], 2e-6)

    def test_autocast_saves_no_float32_input(self):
        layers = nn.Conv2D(4, 32, 1, bias_attr=False), nn.Conv2D(32, 32, 3, 2, 1, groups=32)
        model, x = static(nn.Sequential(*layers)), to_device(self.normal(4, 4, 32, 32))
        with paddle.amp.auto_cast(dtype="bfloat16"):
            model(x).sum().backward()  # the libraries may keep memory from their first call
            before = paddle.device.memory_allocated()
            out = model(x)
        saved = paddle.device.memory_allocated() - before - 4 * out.size
        self.assertLess(saved, 3 * 4 * 32**3)
