"""The compiler for `paddle.jit.to_static`, which takes a forward and a backward pass together."""
