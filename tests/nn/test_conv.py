import functools
import itertools

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support import layouts
from tests.support.channels import channels_last, is_channels_last
from tests.support.convolution import conv, conv_transpose
from tests.support.device import DeviceCase, to_device, to_host
from tests.support.dtypes import rounded
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def weight(*shape):
    return normal(shape=lambda _: shape)


def without_tf32(test):
    paddle.base.core.set_cudnn_switch(False)
    test.addCleanup(paddle.base.core.set_cudnn_switch, True)


class ConvCase(OpCase):
    """`geometries` lists an input shape, a weight shape and options."""

    geometries = ()
    slack = 4.0  # cuDNN's Winograd algorithms lose a few bits

    def setUp(self):
        super().setUp()
        without_tf32(self)

    def operands(self, x_shape, w_shape, dtype):
        return [(rounded(self.rng.normal(size=s), dtype), dtype) for s in (x_shape, w_shape)]

    def test_special_values(self):
        """Algorithms differ in how far a NaN spreads, but never to another image."""
        x, w = self.draw(self.shapes[0], "float32")
        x[0][0].flat[0] = np.nan
        got = to_host(self.op(*self.place([x, w], layouts.dense), **self.options[0]))
        (want,) = self.expected([x, w], self.options[0])
        self.assertTrue(np.isnan(got[np.isnan(want)]).all())
        np.testing.assert_allclose(got[1:], want[1:], atol=1e-4)

    def test_geometries(self):
        self.options = [{}]
        for (x_shape, w_shape, options), layout, _ in self.each(
            self.geometries, [layouts.dense, channels_last]
        ):
            for dtype in ("float32", "bfloat16"):
                arrays = self.operands(x_shape, w_shape, dtype)
                self.check(arrays, options, layout)
                self.check_narrow_gradients(arrays, options, dtype)
            self.check_gradients(self.operands(x_shape, w_shape, "float64"), options, layout)

    def test_channels_last_format(self):
        op, reference = self.op, self.reference
        name = {4: "NHWC", 5: "NDHWC"}[len(self.shapes[0])]
        self.op = lambda x, w, **options: op(x, w, data_format=name, **options)
        self.reference = lambda x, w, **options: np.moveaxis(
            reference(np.moveaxis(x, -1, 1), w, **options), 1, -1
        )
        for dtype, options in self.each(["float64", "float32", "float16"]):
            (x, _), w = self.draw(self.shapes[0], dtype)
            arrays = [(np.moveaxis(x, 1, -1), dtype), w]
            self.check(arrays, options)
            if dtype == "float64":
                self.check_gradients(arrays, options)


class TestConv2d(ConvCase):
    op = F.conv2d
    reference = conv
    inputs = [normal(), weight(4, 3, 3, 2)]
    shapes = [(2, 3, 6, 7), (1, 3, 3, 2), (0, 3, 5, 5)]
    options = [{"padding": 1}]
    geometries = [
        ((2, 16, 6, 6), (24, 16, 1, 1), {}),
        ((2, 8, 7, 6), (8, 8, 1, 1), {"stride": 2}),
        ((3, 8, 1, 1), (5, 8, 3, 3), {"padding": 1}),
        ((2, 1, 9, 8), (1, 1, 3, 3), {"stride": [3, 2], "padding": [0, 2]}),
        ((2, 6, 9, 8), (4, 3, 2, 3), {"groups": 2, "dilation": [3, 2], "padding": 2}),
        ((2, 3, 12, 11), (8, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((2, 4, 7, 9), (3, 4, 2, 2), {"stride": 2}),
        ((2, 3, 8, 7), (4, 3, 3, 4), {"stride": 2, "padding": "SAME"}),
        ((2, 3, 8, 7), (4, 3, 3, 3), {"stride": 3, "padding": "VALID"}),
        ((2, 3, 9, 17), (5, 3, 4, 8), {"stride": [4, 8]}),
        ((2, 1, 5, 7), (4, 1, 3, 3), {"stride": 3, "padding": "SAME"}),
        ((2, 3, 8, 7), (4, 3, 3, 3), {"stride": 2, "padding": [2, 0, 0, 3]}),
        ((2, 3, 2, 2), (4, 3, 1, 1), {"stride": 5, "padding": [4, 0, 3, 9]}),
    ]

    def test_one_dimension(self):
        (x, _), (w, _) = self.operands((2, 4, 9), (6, 2, 3), "float32")
        options = {"stride": 2, "padding": 1, "groups": 2}
        got = F.conv1d(to_device(x, "float32"), to_device(w, "float32"), **options)
        self.assert_close(got, conv(x, w, **options), self.slack)

    def test_no_channels(self):
        x, w = (to_device(np.ones((2, 0, n, n)), grad=True) for n in (3, 1))
        out = F.conv2d(x, w)
        out.sum().backward()
        self.assertEqual([out.size, x.grad.shape, w.grad.shape], [0, x.shape, w.shape])

    def test_mixed_dtypes_are_refused(self):
        x, w = to_device(np.ones((1, 2, 3, 3)), "float32"), to_device(np.ones((2, 2, 1, 1)))
        with self.assertRaisesRegex(ValueError, "float64"):
            F.conv2d(x, w)


class TestDepthwiseConv2d(ConvCase):
    reference = conv
    inputs = [normal(), weight(6, 1, 3, 3)]
    shapes = [(2, 3, 6, 7)]
    options = [{"groups": 3, "padding": 1}]
    geometries = [
        ((2, 8, 8, 7), (8, 1, 5, 5), {"groups": 8, "stride": 2, "padding": 2}),
        ((3, 24, 9, 13), (24, 1, 3, 3), {"groups": 24, "padding": 1}),
        ((2, 16, 9, 14), (16, 1, 2, 4), {"groups": 16, "stride": 3, "dilation": 2, "padding": 1}),
        ((2, 8, 6, 10), (8, 1, 2, 7), {"groups": 8, "padding": 3}),
        ((3, 5, 9, 12), (5, 1, 3, 3), {"groups": 5, "padding": 1}),
        ((2, 6, 7, 9), (6, 1, 3, 3), {"groups": 6, "padding": 1}),
        ((2, 10, 8, 7), (10, 1, 5, 5), {"groups": 10, "stride": 2, "padding": 2}),
        ((9, 2, 11, 32), (2, 1, 5, 5), {"groups": 2, "padding": 2}),
        ((2, 3, 1, 4), (3, 1, 5, 5), {"groups": 3, "padding": 2}),
        ((2, 8, 1, 1), (8, 1, 3, 3), {"groups": 8, "padding": 1}),
        ((3, 2, 17, 45), (4, 1, 3, 3), {"groups": 2, "stride": 2, "padding": 1}),
        ((1, 2, 16, 4), (2, 1, 3, 3), {"groups": 2, "stride": 2}),
        ((2, 3, 16, 5), (3, 1, 5, 5), {"groups": 3, "stride": 2, "padding": 3}),
        ((2, 3, 11, 6), (6, 1, 5, 5), {"groups": 3, "padding": 1}),
        ((2, 2, 10, 4), (2, 1, 7, 7), {"groups": 2, "padding": 3}),
        ((11, 2, 1, 40), (4, 1, 1, 6), {"groups": 2, "stride": 2, "dilation": 3}),
        ((2, 3, 1, 9), (3, 1, 1, 3), {"groups": 3, "padding": 1}),
    ]

    def op(x, w, groups, stride=1, padding=0, dilation=1, data_format="NCHW"):
        return paddle._C_ops.depthwise_conv2d(
            x, w, [stride] * 2, [padding] * 2, "EXPLICIT", groups, [dilation] * 2, data_format
        )


class TestConv3d(ConvCase):
    op = F.conv3d
    reference = conv
    inputs = [normal(), weight(4, 3, 2, 3, 2)]
    shapes = [(2, 3, 4, 5, 3)]
    options = [{"padding": 1}]
    geometries = [
        ((2, 4, 5, 4, 6), (6, 2, 2, 1, 3), {"groups": 2, "stride": [2, 1, 3], "dilation": 2}),
        ((1, 8, 4, 4, 5), (8, 8, 3, 2, 3), {"stride": 2, "padding": "SAME"}),
    ]


class TestConv2dTranspose(ConvCase):
    op = F.conv2d_transpose
    reference = conv_transpose
    inputs = [normal(), weight(3, 4, 3, 2)]
    shapes = [(2, 3, 4, 5), (1, 3, 2, 2), (0, 3, 4, 4)]
    options = [{"stride": 2, "padding": 1}]
    geometries = [
        ((2, 8, 3, 4), (8, 8, 2, 2), {"stride": 2}),
        ((2, 8, 3, 2), (8, 3, 4, 4), {"stride": 4, "output_padding": 1}),
        ((2, 4, 3, 4), (4, 3, 3, 3), {"stride": 2, "padding": 1, "output_padding": 1, "groups": 2}),
        ((2, 3, 3, 4), (3, 2, 2, 3), {"stride": [4, 1], "dilation": [1, 2], "padding": [0, 1]}),
        ((2, 3, 4, 4), (3, 2, 3, 3), {"stride": 2, "padding": [2, 0, 0, 3]}),
        ((2, 3, 4, 5), (3, 2, 4, 3), {"stride": 2, "padding": "SAME"}),
    ]

    def test_output_size(self):
        arrays = self.draw(self.shapes[0], "float32")
        got = self.op(*self.place(arrays, layouts.dense), stride=2, output_size=[10, 11])
        self.assert_results(got, arrays, {"stride": 2, "output_padding": 1})


class TestDepthwiseConv2dTranspose(ConvCase):
    reference = conv_transpose
    inputs = [normal(), weight(3, 1, 3, 3)]
    shapes = [(2, 3, 4, 5)]
    options = [{"groups": 3, "stride": 2}]
    geometries = [((2, 8, 3, 4), (8, 1, 4, 4), {"groups": 8, "stride": 2, "padding": 1})]

    def op(x, w, groups, stride, padding=0, data_format="NCHW"):
        return paddle._C_ops.depthwise_conv2d_transpose(
            x, w, [stride] * 2, [padding] * 2, [], [], "EXPLICIT", groups, [1, 1], data_format
        )


class TestConv3dTranspose(ConvCase):
    op = F.conv3d_transpose
    reference = conv_transpose
    inputs = [normal(), weight(3, 2, 2, 3, 2)]
    shapes = [(2, 3, 2, 3, 4)]
    options = [{"stride": 2}]
    geometries = [((1, 4, 2, 3, 2), (4, 2, 3, 2, 3), {"groups": 2, "stride": 2, "padding": 1})]


class TestSecondDerivatives(DeviceCase):
    def test_against_linearity(self):
        """<dx, u> + <dw, v> is <dy, conv(u, w) + conv(x, v)>, whose gradients are known."""
        for op, reference, w_shape, options in (
            (F.conv2d, conv, (5, 3, 2, 2), {}),
            (F.conv3d, conv, (5, 3, 2, 2, 2), {}),
            (TestDepthwiseConv2d.op, conv, (6, 1, 2, 2), {"groups": 3}),
            (F.conv2d_transpose, conv_transpose, (3, 5, 2, 2), {"stride": 2}),
        ):
            x, u, x_step = self.rng.normal(size=(3, 2, 3, *[4] * (len(w_shape) - 2)))
            w, v, w_step = self.rng.normal(size=(3, *w_shape))
            exact = functools.partial(reference, **options)
            dy = self.rng.normal(size=exact(x, w).shape)
            inputs = [to_device(values, grad=True) for values in (x, w, dy)]
            out = op(*inputs[:2], **options)
            dx, dw = paddle.grad(out, inputs[:2], inputs[2], create_graph=True)
            second = paddle.grad([dx, dw], inputs, [to_device(u), to_device(v)], retain_graph=True)

            self.assert_close(second[2], exact(u, w) + exact(x, v), 4)
            self.assertAlmostEqual(
                np.vdot(to_host(second[0]), x_step), np.vdot(dy, exact(x_step, v))
            )
            self.assertAlmostEqual(
                np.vdot(to_host(second[1]), w_step), np.vdot(dy, exact(u, w_step))
            )
            # A gradient penalty uses dx alone.
            self.assert_close(paddle.grad(dx, inputs[2], to_device(u))[0], exact(u, w), 4)


class TestMemoryOrder(DeviceCase):
    def test_half_types_come_out_channels_last(self):
        without_tf32(self)
        x, w = self.rng.normal(size=(2, 4, 4, 3, 3))
        for dtype, layout in itertools.product(
            ["bfloat16", "float32"], [layouts.dense, channels_last]
        ):
            out = F.conv2d(layout(x, dtype), to_device(w, dtype), padding=1)
            self.assertEqual(is_channels_last(out), dtype == "bfloat16" or layout is channels_last)
            self.assert_close(out, conv(rounded(x, dtype), rounded(w, dtype), padding=1), 4)
