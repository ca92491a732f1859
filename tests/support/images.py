"""The base of tests of ops that read images between their pixels."""

import numpy as np
from scipy import ndimage

from tests.support.channels import channels_last
from tests.support.device import on_cpu, to_device
from tests.support.op_case import OpCase, as_list


def sampled(image, points, mode="grid-constant"):
    """Each channel of an image, at points whose coordinates come first."""
    planes = [ndimage.map_coordinates(each, points, order=1, mode=mode) for each in image]
    return np.reshape(planes, (len(image), *np.shape(points)[1:]))


class VisionCase(OpCase):
    # A weight of zero may or may not pass a NaN on, and coordinates have no order to tie in.
    test_special_values = test_ties = None
    slack = 4  # a coordinate's rounding error is multiplied by the image's size

    def test_channels_last(self):
        for dtype, options in self.each(self.main_dtypes()):
            self.check(self.draw(self.shapes[0], dtype), options, channels_last)
        if self.test_gradients:
            self.check_gradients(
                self.draw(self.shapes[0], "float64"), self.options[0], channels_last
            )

    def test_agrees_with_the_cpu(self):
        for (options,) in self.each():
            arrays = self.draw(self.shapes[0], "float32")
            with self.naming_the_case():
                with on_cpu():
                    theirs = as_list(self.op(*(to_device(*each) for each in arrays), **options))
                ours = as_list(self.op(*(to_device(*each) for each in arrays), **options))
                for got, want in zip(ours, theirs, strict=True):
                    self.assert_close(got, want.numpy(), 2 * self.slack)

    def directions(self, values):
        """Two at random, since the references loop in Python."""
        parts = (1, 1j) if np.iscomplexobj(values) else (1, 1)
        return [part * self.rng.uniform(-1, 1, values.shape) for part in parts]
