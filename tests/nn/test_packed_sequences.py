"""Old models say where each sequence ends in a tensor's level of detail, and not in a tensor."""

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device, to_host


def packed(sequences, dtype, grad=False):
    tensor = to_device(np.concatenate(sequences), dtype, grad)
    tensor.get_tensor().set_recursive_sequence_lengths([[len(each) for each in sequences]])
    return tensor


class TestPackedSequences(DeviceCase):
    def test_edit_distance(self):
        guesses, labels = ([[1], [2], [3]], [[4]]), ([[1], [3]], [[5], [6], [4], [7]])
        count, distances = paddle._C_ops.edit_distance(
            packed(guesses, "int64"), packed(labels, "int64"), None, None, False
        )
        self.assert_close(distances, [[1], [3]])
        self.assert_close(count, [2])

    def test_ctc_loss_and_its_gradient(self):
        """Two frames spell the letter 1 as 11, 01 or 10, and one frame spells 2 as 2."""
        logits = [self.rng.normal(size=(2, 3)), self.rng.normal(size=(1, 3))]

        def losses(rows):
            p = np.exp(rows) / np.exp(rows).sum(1, keepdims=True)
            return -np.log([p[0, 1] * p[1, 1] + p[0, 0] * p[1, 1] + p[0, 1] * p[1, 0], p[2, 2]])

        x, rows = packed(logits, "float64", grad=True), np.concatenate(logits)
        loss = paddle._C_ops.warpctc(x, packed([[[1]], [[2]]], "int32"), None, None, 0, False)
        self.assert_close(loss, losses(rows)[:, None], slack=10)
        loss.sum().backward()
        steps = 1e-6 * np.eye(9).reshape(9, 3, 3)
        slopes = [(losses(rows + step) - losses(rows - step)).sum() / 2e-6 for step in steps]
        np.testing.assert_allclose(to_host(x.grad).ravel(), slopes, atol=1e-8)

    def test_the_levels_of_proposals_keep_their_images(self):
        small, large = [0, 0, 10, 10], [0, 0, 900, 900]
        boxes = packed([[small, large, small], [large]], "float32")
        levels, *_ = paddle._C_ops.distribute_fpn_proposals(boxes, None, 2, 3, 3, 224, False)
        self.assertEqual([each.get_tensor().lod() for each in levels], [[[0, 2, 2]], [[0, 1, 2]]])
