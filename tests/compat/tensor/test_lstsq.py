import paddle

from tests.support.device import DeviceCase
from tests.support.graphs import as_graph, running


def solution(a, b):
    return paddle.linalg.lstsq(a, b)[0]


class TestLstsq(DeviceCase):
    def test_every_form_runs_on_the_device(self):
        a, b = 2 * paddle.eye(2), paddle.ones([2, 1])
        for form in (solution, as_graph(solution), lambda a, b: a.lstsq(b)[0]):
            with running("lstsq"):
                self.assert_close(form(a, b), [[0.5], [0.5]])

    def test_the_driver_is_still_checked(self):
        with self.assertRaisesRegex(ValueError, "But got fastest"):
            paddle.linalg.lstsq(paddle.eye(2), paddle.eye(2), driver="fastest")
