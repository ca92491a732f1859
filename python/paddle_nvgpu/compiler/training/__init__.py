"""The compiler for training, which takes a forward and a backward pass together."""
