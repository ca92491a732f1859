import paddle

from tests.support.device import DeviceCase, to_device, to_host


class TestSparseConvKey(DeviceCase):
    def test_layers_that_share_a_key_give_what_dense_ones_do(self):
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})
        self.addCleanup(paddle.set_flags, {"FLAGS_enable_api_kernel_fallback": False})
        sites = to_device(self.rng.random((1, 3, 3, 3, 1)) < 0.5).astype("float32")
        dense = sites * to_device(self.rng.normal(size=(1, 3, 3, 3, 2)), "float32")
        sparse = dense.to_sparse_coo(4)
        for channels in (2, 3), (3, 40):
            layer = paddle.sparse.nn.SubmConv3D(*channels, 3, key="shared", bias_attr=False)
            weight = layer.weight.transpose([4, 3, 0, 1, 2])
            dense = sites * paddle.nn.functional.conv3d(
                dense, weight, padding=1, data_format="NDHWC"
            )
            sparse = layer(sparse)
        self.assert_close(sparse.to_dense(), to_host(dense), slack=4)
