import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


class TestSparsePca(DeviceCase):
    def test_the_factors_give_the_matrix_back(self):
        values = self.rng.normal(size=(9, 5)) * (self.rng.random((9, 5)) < 0.6)
        for center in (False, True):
            x = to_device(values, "float64").to_sparse_coo(2)
            u, s, v = (each.numpy() for each in paddle.sparse.pca_lowrank(x, 5, center))
            expected = values - center * values.mean(0)
            np.testing.assert_allclose(u * s @ v.T, expected, atol=1e-9)
            np.testing.assert_allclose(s, np.linalg.svd(expected, compute_uv=False), atol=1e-9)
