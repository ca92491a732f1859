import numpy as np
import paddle
from scipy import special

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.reductions import Reduction, over


class TestLogsumexp(Reduction):
    op = paddle.logsumexp
    inputs = [normal(3)]
    reference = over(np.logaddexp.reduce)

    def test_large_values(self):
        values = np.array([[200.0, 201, 202], [-200, -201, -202]])
        for dtype in ("float32", "bfloat16"):
            x = to_device(values, dtype, grad=True)
            out = paddle.logsumexp(x, 1)
            out.backward()
            self.assert_close(out, special.logsumexp(values, 1))
            # In float32 the gradient comes from a result whose last place is 1.5e-5.
            self.assert_close(x.grad, special.softmax(values, 1), 4 if dtype == "float32" else 1)
