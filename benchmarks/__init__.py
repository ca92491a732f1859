"""Timings beside PyTorch and ONNX Runtime. docs/performance.md gives the method."""
