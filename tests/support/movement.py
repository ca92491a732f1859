"""The base of tests of ops that only move data."""

from tests.support.inputs import normal
from tests.support.op_case import OpCase


class MovementCase(OpCase):
    inputs = [normal()]
    # Nothing is summed or compared.
    test_half_precision_accumulation = test_ties = None

    def assert_results(self, results, arrays, options):
        expected = self.expected(arrays, options)
        results = results if isinstance(results, list | tuple) else [results]
        for got, want in zip(results, expected, strict=True):
            self.assert_close(got, want, slack=0)
