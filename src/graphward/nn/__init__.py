"""Sparse operations, layers and networks. An edge of weight 1 gives PyG's result; weight 0 is absent."""
