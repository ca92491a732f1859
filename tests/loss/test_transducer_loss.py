import itertools

import numpy as np
import paddle.nn.functional as F
from scipy import special

from tests.loss.transcripts import integers
from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def transducer_by_enumeration(log_probs, text, blank):
    """Every order of the labels and the blanks that ends with a blank."""
    moves, scores = len(log_probs) + len(text), []
    for spoken in itertools.combinations(range(moves - 1), len(text)):
        emitted = np.searchsorted(spoken, range(moves))
        classes = [text[emitted[i]] if i in spoken else blank for i in range(moves)]
        scores.append(log_probs[np.arange(moves) - emitted, emitted, classes].sum())
    return -special.logsumexp(scores)


class TestWarprnnt(OpCase):
    # Shapes are [sequences, frames, labels + 1, classes].
    inputs = [
        normal(special=(-np.inf,)),
        integers(0, lambda s: s[3] - 1, lambda s: (s[0], s[2] - 1), "int32"),
        integers(1, lambda s: s[1], lambda s: s[:1], "int32"),
        integers(0, lambda s: s[2] - 1, lambda s: s[:1], "int32"),
    ]
    shapes = [(4, 4, 3, 5), (2, 1, 4, 3), (1, 2, 35, 2)]
    options = [{"blank": 1}]

    def op(*inputs, blank):
        return F.rnnt_loss(*inputs, blank, 0.0, "none")

    def reference(x, labels, frames, lengths, blank):
        return np.array(
            [
                transducer_by_enumeration(x[i, : frames[i]], labels[i, : lengths[i]], blank)
                for i in range(len(x))
            ]
        )

    def test_fast_emit_favours_the_labels(self):
        x = to_device(np.zeros((1, 2, 2, 2)), grad=True)
        loss = F.rnnt_loss(x, to_device([[1]]), to_device([2]), to_device([1]), 0, 0.5)
        loss.backward()
        self.assert_close(loss, -np.log(2))
        self.assert_close(x.grad, -np.array([[[[0.5, 0.75], [0.5, 0]], [[0, 0.75], [1, 0]]]]))

    def test_more_labels_than_the_input_has_room_for(self):
        x, labels = to_device(np.zeros((1, 2, 2, 2))), to_device([[1, 1]])
        with self.assertRaisesRegex(IndexError, "index 2 "):
            F.rnnt_loss(x, labels, to_device([2]), to_device([2])).numpy()
