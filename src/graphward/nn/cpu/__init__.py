"""The numba form of each operation in `nn.ops`, with its gradient."""
