"""`paddle-nvgpu new-op`: the four files of a new op, from its signature in Paddle."""
