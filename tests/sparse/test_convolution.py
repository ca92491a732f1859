import itertools

import numpy as np
import paddle
from paddle import sparse

from tests.sparse.sparse_case import SparseCase, to_sparse
from tests.support.device import (
    to_device,
)

functional = sparse.nn.functional


def windows(x, sizes, stride, padding, dilation, outside=0):
    """[batch, positions..., channels, taps...]"""
    axes = tuple(range(1, len(sizes) + 1))
    padded = np.pad(
        x, [(0, 0), *[(padding, padding)] * len(sizes), (0, 0)], constant_values=outside
    )
    spans = np.lib.stride_tricks.sliding_window_view(
        padded, [(size - 1) * dilation + 1 for size in sizes], axes
    )
    steps = (1, *[stride] * len(sizes), 1, *[dilation] * len(sizes))
    return spans[tuple(slice(None, None, step) for step in steps)]


def convolved(x, w, stride=1, padding=1, dilation=1):
    rank = w.ndim - 2
    return np.tensordot(
        windows(x, w.shape[:rank], stride, padding, dilation), np.moveaxis(w, rank, 0), rank + 1
    )


class TestLayers(SparseCase):
    def voxels(self, *sizes, channels=3):
        return self.normal(2, *sizes, channels), self.pattern(2, *sizes, share=0.2)

    def test_convolution(self):
        for (stride, padding, dilation), dtype in itertools.product(
            [(1, 0, 1), (2, 1, 1), (3, 2, 2)], ("float64", "float16")
        ):
            for op, sizes, window in (
                (functional.conv2d, (6, 7), (3, 2)),
                (functional.conv3d, (4, 5, 6), (1, 3, 2)),
            ):
                settings = {"stride": stride, "padding": padding, "dilation": dilation}
                self.assert_sparse_op(
                    lambda x, w, op=op, settings=settings: op(x, w, **settings),
                    lambda x, w, settings=settings: convolved(x, w, **settings),
                    [self.voxels(*sizes), self.normal(*window, 3, 4)],
                    ["coo"],
                    dtype,
                )

    def test_submanifold_convolution(self):
        for (op, sizes), dilation in itertools.product(
            [(functional.subm_conv2d, (6, 7)), (functional.subm_conv3d, (4, 5, 6))], (1, 2)
        ):
            x = self.voxels(*sizes)
            self.assert_sparse_op(
                lambda x, w, bias, op=op, d=dilation: op(x, w, bias, dilation=d),
                lambda values, w, bias, d=dilation, x=x: (
                    (convolved(values, w, 1, d, d) + bias) * x[1][..., None]
                ),
                [x, self.normal(*[3] * len(sizes), 3, 4), self.normal(4)],
                ["coo"],
            )

    def test_the_form_for_inference(self):
        (x, stored), w = self.voxels(4, 5, 6), self.normal(3, 3, 3, 3, 4)
        out = functional.subm_conv3d_igemm(to_sparse(x, stored, "coo"), to_device(w))
        self.assert_close(out.to_dense(), convolved(x * stored[..., None], w) * stored[..., None])

    def test_a_key_shares_an_index_only_where_it_fits(self):
        (x, stored), wide, narrow = (
            self.voxels(5, 5),
            self.normal(3, 3, 3, 3),
            self.normal(1, 1, 3, 3),
        )
        y, want = to_sparse(x, stored, "coo"), x * stored[..., None]
        for w in (wide, wide, narrow):
            y = functional.relu(functional.subm_conv2d(y, to_device(w), key="one"))
            want = (convolved(want, w, padding=len(w) // 2) * stored[..., None]).clip(0)
        self.assert_close(y.to_dense(), want)
        y.indices()[1:] = 99  # which a new index would report
        self.assert_close(
            functional.subm_conv2d(y, to_device(wide), key="one").values(),
            convolved(want, wide)[stored],
        )

    def test_two_entries_at_one_place(self):
        x = sparse.sparse_coo_tensor([[0, 0], [1, 1], [1, 1]], paddle.ones([2, 1]), [1, 3, 3, 1])
        with self.assertRaisesRegex(ValueError, "must be coalesced"):
            functional.conv2d(x, paddle.ones([2, 2, 1, 1])).values().numpy()

    def test_max_pooling(self):
        x = self.voxels(4, 5, 6)

        def definition(values):
            peaks = windows(
                np.where(x[1][..., None], values, -np.inf), (3, 3, 3), 2, 1, 1, -np.inf
            ).max((-3, -2, -1))
            return np.where(np.isfinite(peaks), peaks, 0)

        self.assert_sparse_op(lambda x: functional.max_pool3d(x, 3, 2, 1), definition, [x], ["coo"])

    def test_batch_norm(self):
        x = self.voxels(3, 3, 3)

        def definition(values):
            entries = values[x[1]]
            return (values - entries.mean(0)) / np.sqrt(entries.var(0) + 1e-5) * x[1][..., None]

        for layer in (sparse.nn.BatchNorm(3), sparse.nn.SyncBatchNorm(3)):
            self.assert_sparse_op(layer, definition, [x], ["coo"], "float32")
            self.assert_close(layer._mean, x[0][x[1]].mean(0) / 10, slack=8)

    def test_a_voxel_network_trains_as_its_dense_twin(self):
        (x, stored), target = self.voxels(4, 4, 4), to_device(self.normal(2, 2, 2, 2, 2))
        arrays = [
            self.normal(*shape) / 4 for shape in ((3, 3, 3, 3, 3), (3, 3, 3, 3, 3), (2, 2, 2, 3, 2))
        ]
        voxels, mask = to_sparse(x, stored, "coo"), to_device(stored[..., None], "float64")

        def on_entries(first, second, last):
            hidden = functional.relu(functional.subm_conv3d(voxels, first, key="fine"))
            return functional.conv3d(
                sparse.add(hidden, functional.subm_conv3d(hidden, second, key="fine")),
                last,
                stride=2,
            ).to_dense()

        def on_the_grid(*weights):
            def convolve(x, i, **settings):
                return paddle.nn.functional.conv3d(
                    x, weights[i].transpose([4, 3, 0, 1, 2]), data_format="NDHWC", **settings
                )

            hidden = paddle.nn.functional.relu(convolve(voxels.to_dense(), 0, padding=1) * mask)
            return convolve(hidden + convolve(hidden, 1, padding=1) * mask, 2, stride=2)

        losses = []
        for network in (on_entries, on_the_grid):
            weights = [paddle.nn.Parameter(to_device(each)) for each in arrays]
            optimizer = paddle.optimizer.SGD(0.0625, weights)
            for _ in range(8):
                loss = (network(*weights) - target).square().mean()
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
                losses.append(loss.item())
        self.assertLess(losses[7], losses[0])
        np.testing.assert_allclose(losses[:8], losses[8:], 1e-9)
