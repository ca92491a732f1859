import functools
import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.nn.functional.loss import edit_distance

from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import FLOATS, INDICES


class TestGatherTree(DeviceCase):
    def test_beams_are_traced_back(self):
        for shape, dtype in itertools.product([(5, 3, 4), (1, 2, 2), (3, 90, 7)], INDICES):
            ids, parents = self.rng.integers(0, 99, shape), self.rng.integers(0, shape[2], shape)
            want, beams = np.empty_like(ids), np.indices(shape[1:])[1]
            for step in reversed(range(shape[0])):
                want[step] = np.take_along_axis(ids[step], beams, 1)
                beams = np.take_along_axis(parents[step], beams, 1)
            self.assert_close(F.gather_tree(to_device(ids, dtype), to_device(parents, dtype)), want)

    def test_a_parent_out_of_range(self):
        parents = to_device([[[0, 1]], [[0, 2]]])
        with self.assertRaisesRegex(IndexError, "index 2 "):
            F.gather_tree(parents, parents).numpy()


def best_of_all_paths(emissions, transitions, has_end_tags):
    def score(path):
        ends = transitions[-1, path[0]] + transitions[-2, path[-1]]
        steps = emissions[range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()
        return steps + has_end_tags * ends

    paths = itertools.product(range(len(transitions)), repeat=len(emissions))
    return max((score(list(path)), path) for path in paths)


class TestViterbiDecode(DeviceCase):
    def check(self, lengths, tags, has_end_tags, dtype):
        emissions = to_device(self.rng.normal(size=(len(lengths), 5, tags)), dtype)
        transitions = to_device(self.rng.normal(size=(tags, tags)), dtype)
        scores, paths = paddle.text.viterbi_decode(
            emissions, transitions, to_device(lengths), has_end_tags
        )
        emissions, transitions = emissions.double().numpy(), transitions.double().numpy()
        best = [
            best_of_all_paths(own[:length], transitions, has_end_tags)
            for own, length in zip(emissions, lengths, strict=True)
        ]
        self.assert_close(scores, [score for score, _ in best])
        self.assert_close(paths, [np.pad(path, (0, max(lengths) - len(path))) for _, path in best])

    def test_against_every_path(self):
        for has_end_tags, dtype in itertools.product((False, True), FLOATS):
            self.check([4, 1, 2], 3, has_end_tags, dtype)

    def test_more_tags_than_a_block_has_threads(self):
        self.check([2], 260, True, "float64")

    def test_a_length_beyond_the_steps(self):
        with self.assertRaisesRegex(ValueError, "lengths from 6 to 6 do not fit sequences of 5"):
            self.check([6], 3, False, "float32")


@functools.cache
def levenshtein(a, b):
    if not a or not b:
        return len(a) + len(b)
    replaced = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, replaced)


class TestEditDistance(DeviceCase):
    def distances(self, hypotheses, references, normalized):
        def padded(rows):
            return to_device([[*row, *[7] * (9 - len(row))] for row in rows], "int64")

        lengths = [to_device([len(row) for row in rows]) for rows in (hypotheses, references)]
        return edit_distance(padded(hypotheses), padded(references), normalized, None, *lengths)

    def test_against_the_recurrence(self):
        for normalized in (False, True):
            hypotheses, references = (
                [tuple(self.rng.integers(0, 3, n)) for n in self.rng.integers(shortest, 10, 300)]
                for shortest in (0, int(normalized))
            )
            # In eager mode Paddle returns these in the reverse of the documented order.
            count, got = self.distances(hypotheses, references, normalized)
            want = [
                [levenshtein(a, b) / (len(b) if normalized else 1)]
                for a, b in zip(hypotheses, references, strict=True)
            ]
            self.assert_close(got, want)
            self.assert_close(count, [300])

    def test_an_empty_reference_cannot_normalise(self):
        with self.assertRaisesRegex(ValueError, "a reference is empty"):
            self.distances([(1,)], [()], True)
