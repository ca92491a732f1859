"""Each primitive past 2^32 elements, for real. `make test-huge` runs this in 26 GB of a GPU.

Without that, it runs on small tensors with the threshold lowered.
"""

import os

import numpy as np
import paddle
import paddle.nn.functional as F
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

from tests.support.device import DeviceCase, index_limit, to_device

FULL_SIZE = os.environ.get("NVGPU_HUGE_TESTS") == "1"
EDGE = 2**32 if FULL_SIZE else 2**12
PERIOD = 251  # prime, so an index that wraps around lands on another value
ROWS = EDGE // PERIOD + 13
ROW = np.arange(PERIOD) * 7 % PERIOD
SMALL = ROW % 5 - 2.0


def repeated(row, dtype, rows=ROWS):
    return to_device(row, dtype).tile([rows, 1])


class TestHuge(DeviceCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(paddle.device.empty_cache)
        if not FULL_SIZE:
            self.enter_context(index_limit(EDGE - 1))

    def assert_rows(self, got, row):
        """Reads the rows around each edge, and compares all others with the first on the device."""
        got = got.reshape([-1, len(row)])
        edges = (edge // len(row) for edge in (0, EDGE // 2, EDGE, got.size - 1))
        for at in {min(edge + step, len(got) - 1) for edge in edges for step in (0, 1)}:
            self.assert_close(got[at].clone(), row, slack=2)
        piece = len(got) // 8 + 1
        for start in range(0, len(got), piece):
            rows = got[start : start + piece].astype("float32")
            self.assertLessEqual((rows - got[0].astype("float32")).abs().max().item(), 1e-2)

    def test_map(self):
        x = repeated(SMALL, "float16")
        self.assert_rows(x + x[0], 2 * SMALL)
        self.assert_rows(x[::-1, ::-1] * x, SMALL[::-1] * SMALL)

    def test_transpose(self):
        x = repeated(ROW, "uint8").T.contiguous()
        self.assert_close(x[:, -1].clone(), ROW)
        self.assert_rows(x.T.contiguous(), ROW)

    def test_concat_and_split(self):
        x = repeated(ROW, "uint8")
        self.assert_rows(paddle.concat([x[:, 100:], x[:, :100]], 1), np.roll(ROW, -100))
        self.assert_rows(paddle.concat(x.split([5, ROWS - 5])[::-1]), ROW)

    def test_reduce(self):
        x = repeated(ROW, "uint8")
        self.assert_close(x.sum(), ROWS * ROW.sum())
        self.assert_close(x.sum(0), ROWS * ROW)
        self.assert_rows(x.sum(1), [ROW.sum()])
        x[-1, -1] = 255
        self.assert_close(x.argmax(), ROWS * PERIOD - 1)

    def test_rows(self):
        x = repeated(SMALL, "float16")
        self.assert_rows(F.softmax(x), scipy.special.softmax(SMALL))
        self.assert_rows(F.layer_norm(x, [PERIOD]), (SMALL - SMALL.mean()) / SMALL.std())

    def test_scan(self):
        row = np.append(SMALL[:-1], -SMALL[:-1].sum())
        x = repeated(row, "float16")
        self.assert_rows(x.cumsum(1), row.cumsum())
        self.assert_rows(x.flatten().cumsum(), row.cumsum())

    def test_select(self):
        x = repeated(SMALL, "float16").flatten()
        places = [EDGE + 5, EDGE // 2 + 1, 3]
        for value, place in zip((9.0, 8.0, 7.0), places, strict=True):
            x[place] = value
        self.assert_close(x.reshape([-1, PERIOD]).topk(1)[0][places[0] // PERIOD].clone(), [9])
        self.assert_close((x > 5).nonzero().flatten(), places[::-1])

    def test_gather_and_scatter(self):
        x = repeated(ROW, "uint8")
        backwards = to_device(np.arange(PERIOD)[::-1])
        self.assert_rows(x.index_select(backwards, 1), ROW[::-1])
        out = x.put_along_axis(backwards[None, :1], to_device([[1]], "uint8"), 1, "add")
        self.assert_rows(out, ROW + (np.arange(PERIOD) == PERIOD - 1))

    def test_random(self):
        x = paddle.rand([ROWS * PERIOD], "float16")
        head, tail = x[:3000].astype("float32"), x[EDGE : EDGE + 3000].astype("float32")
        self.assertAlmostEqual(tail.mean().item(), 0.5, delta=0.05)
        self.assertLess((head == tail).astype("float32").mean().item(), 0.05)

    def test_tensor_batch(self):
        x, gradient = repeated(SMALL, "float16"), repeated(SMALL[::-1], "float16")
        paddle._C_ops.sgd_(x, to_device([0.5], "float32"), gradient, None, False)
        self.assert_rows(x, SMALL - 0.5 * SMALL[::-1])

    def test_matrix_products(self):
        x = repeated(SMALL, "float16")
        self.assert_rows(x @ to_device(np.eye(PERIOD)[::-1], "float16"), SMALL[::-1])
        # More rows than cuBLAS can count.
        self.assert_rows(x.reshape([-1, 1]) @ to_device([[2]], "float16"), 2 * SMALL)

    def images(self):
        """Past 2^31 elements, which leaves room for copies in another layout."""
        image = self.rng.integers(-2, 3, (2, 1, PERIOD))
        return image, repeated(image.ravel(), "float16", ROWS // 4).reshape([-1, *image.shape])

    def test_convolution(self):
        image, x = self.images()
        weight = self.rng.integers(-2, 3, (2, 2, 1, 3))
        windows = sliding_window_view(np.pad(image[:, 0], [(0, 0), (1, 1)]), 3, axis=1)
        got = F.conv2d(x, to_device(weight, "float16"), padding=[0, 1])
        self.assert_rows(got, np.einsum("cwk,ock->ow", windows, weight[:, :, 0]).ravel())

    def test_batch_norm_and_pooling(self):
        image, x = self.images()
        want = (image - image.mean(2, keepdims=True)) / image.std(2, keepdims=True)
        zeros, ones = paddle.zeros([2]), paddle.ones([2])
        with paddle.no_grad():
            got = F.batch_norm(x, zeros.clone(), ones.clone(), ones, zeros, training=True)
        self.assert_rows(got, want.ravel())
        want = sliding_window_view(image, 2, axis=2).max(3)
        self.assert_rows(F.max_pool2d(x, [1, 2], 1), want.ravel())
