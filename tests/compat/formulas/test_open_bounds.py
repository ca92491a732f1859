import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import FLOATS

from .formula_case import FormulaCase


class TestOpenBounds(FormulaCase):
    def test_infinities_stay(self):
        for dtype in FLOATS:
            x = [-np.inf, 1, np.inf]
            self.check(lambda x: x.clip(min=0), [x], [0, 1, np.inf], dtype=dtype)
            self.check(lambda x: paddle.clamp(input=x, max=0), [x], [-np.inf, 0, 0], dtype=dtype)

    def test_the_ends_of_integers_stay(self):
        for dtype in ("int32", "int64"):
            ends = np.iinfo(dtype)
            x = to_device(np.array([ends.min, ends.max], dtype))
            self.check(lambda x: x.clip(0), [x], [0, ends.max])
            self.check(lambda x: x.clip(max=0), [x], [ends.min, 0])

    def test_in_place(self):
        self.assert_close(to_device([-1e300, 1e300]).clip_(min=0), [0, 1e300])
