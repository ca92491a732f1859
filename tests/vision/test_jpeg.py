import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle
from paddle.vision.ops import decode_jpeg
from PIL import Image

from tests.support.device import DeviceCase, to_host


def file_of(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "jpeg", quality=98, subsampling=0)
    return np.frombuffer(stream.getvalue(), "uint8")


class TestDecodeJpeg(DeviceCase):
    def test_modes(self):
        y, x = np.mgrid[:21, :34]
        colour = np.stack([6 * x, 10 * y, 250 - 3 * (x + y)], -1).astype("uint8")
        gray = (colour @ [0.299, 0.587, 0.114]).round().astype("uint8")
        cases = [
            (colour, "unchanged", colour),
            (colour, "gray", gray),
            (gray, "unchanged", gray),
            (gray, "rgb", np.stack([gray] * 3, -1)),
        ]
        for (pixels, mode, want), place in zip(cases, ("cpu", "nvgpu:0") * 2, strict=True):
            out = decode_jpeg(paddle.to_tensor(file_of(pixels), place=place), mode)
            self.assertTrue(out.place.is_custom_place())
            np.testing.assert_allclose(
                to_host(out).astype(int), np.atleast_3d(want).transpose(2, 0, 1), atol=4
            )

    def test_as_the_first_op_of_a_thread(self):
        decode_jpeg(paddle.to_tensor(file_of(np.zeros([8, 8], "uint8"))))
        file = paddle.to_tensor(file_of(np.full([900, 700], 77, "uint8")), place="cpu")
        paddle.empty([900, 700], "uint8")  # so that its result needs no new memory
        with ThreadPoolExecutor(1) as thread:
            pixels = thread.submit(decode_jpeg, file).result()
        np.testing.assert_allclose(to_host(pixels), np.full([1, 900, 700], 77), atol=1)

    def test_another_kind_of_file(self):
        with self.assertRaisesRegex(ValueError, "not a whole JPEG file"):
            decode_jpeg(paddle.to_tensor(list(b"GIF89a" * 20), "uint8"))
