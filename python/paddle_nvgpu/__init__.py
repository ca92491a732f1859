"""Run the stock PaddlePaddle wheel on NVIDIA GPUs: ``paddle.set_device("nvgpu")``."""
