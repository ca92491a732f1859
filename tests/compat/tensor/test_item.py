import paddle

from tests.support.device import DeviceCase


class TestItem(DeviceCase):
    def test_a_position_counts_along_the_axes_of_a_view(self):
        view = paddle.arange(6).reshape([2, 3]).T
        self.assertEqual([view.item(i) for i in range(6)], [0, 3, 1, 4, 2, 5])
        self.assertEqual(view.item(2, 1), 5)
