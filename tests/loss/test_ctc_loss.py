import itertools

import numpy as np
import paddle.nn.functional as F
from scipy import special

from tests.loss.transcripts import integers
from tests.support.device import DeviceCase, on_cpu, to_device, to_host
from tests.support.dtypes import rounded
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def ctc_by_enumeration(logits, text, blank):
    """Every path of classes that collapses to `text`. Paddle gives 0 where there is none."""
    log_probs, (frames, classes) = special.log_softmax(logits, -1), logits.shape
    scores = [
        log_probs[range(frames), path].sum()
        for path in itertools.product(range(classes), repeat=frames)
        if [each for each, _ in itertools.groupby(path) if each != blank] == list(text)
    ]
    return -special.logsumexp(scores) if scores and frames else 0.0


class TestWarpctc(OpCase):
    # Shapes are [frames, sequences, classes], and labels leave out the first class and the last.
    inputs = [
        normal(special=(np.nan,)),
        integers(1, lambda s: s[2] - 2, lambda s: (s[1], 3), "int32"),
        integers(0, lambda s: s[0], lambda s: s[1:2], "int64"),
        integers(0, lambda s: 3, lambda s: s[1:2], "int64"),
    ]
    shapes = [(4, 4, 4), (5, 3, 3), (1, 5, 3)]
    options = [{"blank": 0}]

    def op(*inputs, blank):
        return F.ctc_loss(*inputs, blank, "none")

    def reference(x, labels, frames, lengths, blank):
        return np.array(
            [
                ctc_by_enumeration(x[: frames[i], i], labels[i, : lengths[i]], blank)
                for i in range(len(labels))
            ]
        )

    # The CPU's kernel ends the process when all labels are empty.
    test_result_dtypes_are_those_of_the_cpu = None


class TestCtcLoss(DeviceCase):
    def run_loss(self, x, labels, frames, lengths, dtype="float64", **options):
        logits = to_device(x, dtype, grad=True)
        counts = to_device(frames), to_device(lengths)
        loss = F.ctc_loss(logits, to_device(labels, "int32"), *counts, reduction="none", **options)
        loss.backward()
        return loss, logits.grad

    def check_against_the_cpu(self, *arguments, dtype, slack, **options):
        with on_cpu():
            expected = [to_host(each) for each in self.run_loss(*arguments, **options)]
        for got, want in zip(self.run_loss(*arguments, dtype, **options), expected, strict=True):
            self.assert_close(got, want, slack)

    def test_the_last_class_as_blank_and_gradients_for_each_frame(self):
        x, labels = self.rng.normal(size=(12, 3, 5)), self.rng.integers(4, size=(3, 4))
        self.check_against_the_cpu(
            x, labels, [12, 9, 2], [4, 3, 4], dtype="float64", slack=10, blank=4, norm_by_times=True
        )

    def test_float32_keeps_its_digits_with_more_states_than_threads(self):
        x = rounded(self.rng.normal(size=(600, 1, 30)), "float32")
        labels = self.rng.integers(1, 30, size=(1, 520))
        self.check_against_the_cpu(x, labels, [600], [520], dtype="float32", slack=10)

    def test_masked_classes(self):
        x = np.zeros((2, 2, 3))
        x[:, :, 2] = -np.inf
        loss, grad = self.run_loss(x, [[1], [2]], [2, 2], [1, 1])
        self.assert_close(loss, [-np.log(3 / 4), np.inf])
        self.assert_close(grad, [[[1 / 6, -1 / 6, 0], [0, 0, 0]]] * 2)

    def test_padding_is_never_read(self):
        x = np.zeros((2, 1, 2))
        x[1] = np.nan
        loss, grad = self.run_loss(x, [[1, -7]], [1], [1])
        self.assert_close(loss, [np.log(2)])
        self.assert_close(grad, [[[0.5, -0.5]], [[0, 0]]])

    def test_values_out_of_range(self):
        x = np.zeros((4, 1, 3))
        for label, frames, length, bad in (
            (3, 4, 1, 3),
            (1, 5, 1, 5),
            (1, 4, 2, 2),
            (1, -1, 1, -1),
        ):
            with self.assertRaisesRegex(IndexError, f"warpctc: index {bad} "):
                self.run_loss(x, [[label]], [frames], [length])[0].numpy()
        with self.assertRaisesRegex(ValueError, "blank"):
            self.run_loss(x, [[1]], [4], [1], blank=3)

    def test_one_length_and_one_row_of_labels_for_each_sequence(self):
        x = np.zeros((4, 1, 3))
        for shape in ((2,), (1, 2), (1, 0)):
            with self.assertRaisesRegex(ValueError, "label_lengths has shape"):
                self.run_loss(x, [[1]], [4], np.ones(shape, "int64"))
        with self.assertRaisesRegex(ValueError, r"a row for each, but has shape \[2, 1\]"):
            self.run_loss(x, [[1], [1]], [4], [1])
