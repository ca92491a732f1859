"""`paddle-nvgpu op-tests`: Paddle's own op tests on the device, with the CPU as a control."""
