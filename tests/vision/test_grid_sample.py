import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.images import VisionCase, sampled
from tests.support.inputs import Input, normal


def between_pixels(rng, shape, _):
    """Exact in bfloat16, and never on or halfway between the pixels of a small image."""
    return (2 * rng.integers(-100, 100, shape) + 1) / 128


def grid_shape(images):
    return (images[0], *(4, 5, 2)[: len(images) - 2], len(images) - 2)


class TestGridSample(VisionCase):
    op = F.grid_sample
    inputs = [normal(), Input(between_pixels, grid_shape)]
    shapes = [(2, 5, 6, 7), (2, 3, 3, 4, 5), (1, 35, 1, 2), (0, 2, 3, 3)]
    options = [
        {"mode": "bilinear", "padding_mode": padding, "align_corners": align}
        for padding in ("zeros", "border", "reflection")
        for align in (True, False)
    ] + [{"mode": "nearest", "padding_mode": "zeros", "align_corners": False}]

    def reference(x, grid, mode, padding_mode, align_corners):
        sizes = np.array(x.shape[2:])
        points = (grid[..., ::-1] + 1) / 2 * (sizes - align_corners) - 0.5 * (not align_corners)
        reflection = "mirror" if align_corners else "reflect"
        outside = {"zeros": "grid-constant", "border": "nearest"}.get(padding_mode, reflection)
        if mode == "nearest":
            points = np.rint(points)
        images = [
            sampled(image, np.moveaxis(at, -1, 0), outside)
            for image, at in zip(x, points, strict=True)
        ]
        return np.reshape(images, (*x.shape[:2], *grid.shape[1:-1]))

    def test_points_that_are_not_finite(self):
        x = to_device(np.arange(1.0, 5).reshape(1, 1, 2, 2), grad=True)
        grid = to_device([[[[v, v] for v in (np.inf, -np.inf, 1e30, np.nan)]]])
        self.assert_close(F.grid_sample(x, grid).flatten(), [0, 0, 0, np.nan])
        at_border = F.grid_sample(x, grid, padding_mode="border")
        self.assert_close(at_border.flatten(), [4, 1, 4, np.nan])
        at_border.sum().backward()
        self.assert_close(x.grad.flatten(), [1, 0, 0, 2])

    def test_nearest_rounds_to_even_and_reads_one_pixel(self):
        x = to_device([[[[1, np.nan, 3, np.nan]]]])
        grid = to_device([[[[v, 0] for v in (-1, -0.5, 0, 0.5)]]])
        self.assert_close(F.grid_sample(x, grid, "nearest", "zeros", False).flatten(), [1, 1, 3, 3])

    def test_half_precision_images_on_a_float_grid(self):
        (x, _), (grid, _) = self.draw(self.shapes[0], "bfloat16")
        grid += 2.0**-12
        got = paddle._C_ops.grid_sample(
            to_device(x, "bfloat16"), to_device(grid, "float32"), "bilinear", "zeros", True
        )
        self.assert_close(got, self.reference(x, grid, **self.options[0]))

    def test_half_precision_gradient_of_a_pixel_read_many_times(self):
        x = to_device(np.ones((1, 1, 1, 1)), "bfloat16", grad=True)
        F.grid_sample(x, paddle.zeros([1, 32, 32, 2], "bfloat16")).sum().backward()
        self.assert_close(x.grad.flatten(), [1024])


class TestAffineGrid(VisionCase):
    inputs = [normal()]
    shapes = [(2, 2, 3), (3, 3, 4)]
    options = [{"align_corners": True}, {"align_corners": False}]

    def op(theta, align_corners):
        return F.affine_grid(theta, [len(theta), 1, *(4, 7, 2)[: theta.shape[1]]], align_corners)

    def reference(theta, align_corners):
        sizes = (4, 7, 2)[: theta.shape[1]]
        axes = [np.linspace(-1, 1, n) * (1 if align_corners else 1 - 1 / n) for n in sizes]
        points = np.stack([*np.meshgrid(*axes, indexing="ij")[::-1], np.ones(sizes)])
        return np.einsum("nij,j...->n...i", theta, points)

    def test_lone_pixel_lies_at_the_centre(self):
        got = F.affine_grid(to_device([[[1.0, 0, 5], [0, 1, 7]]]), [1, 1, 1, 1])
        self.assert_close(got.flatten(), [5, 7])
