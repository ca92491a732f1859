from tests.support.inputs import normal
from tests.support.op_case import OpCase


def over(function):
    """A NumPy reduction that takes Paddle's arguments, where a 0-d tensor has axes 0 and -1."""

    def reference(x, axis=None, keepdim=False, **others):
        return function(x, axis=axis if x.ndim else None, keepdims=keepdim, **others)

    return reference


class Reduction(OpCase):
    inputs = [normal()]
    options = [{"axis": -1}, {"axis": 0, "keepdim": True}, {}]
