"""A model of your own, written as any PyG user would write it.

graphward audit BBBP.csv --model examples/gine_model.py:build --out runs/bbbp
"""

from torch import nn
from torch_geometric.nn import GINEConv, global_mean_pool


class MoleculeNet(nn.Module):
    def __init__(self, in_channels, num_classes, edge_dim, width=48, depth=3):
        super().__init__()
        self.embed = nn.Linear(in_channels, width)
        self.convolutions = nn.ModuleList(
            GINEConv(nn.Sequential(nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU()), edge_dim=edge_dim)
            for _ in range(depth)
        )
        self.classify = nn.Linear(width, num_classes)

    def forward(self, x, edge_index, edge_attr, batch):
        x = self.embed(x)
        for convolution in self.convolutions:
            x = x + convolution(x, edge_index, edge_attr)
        return self.classify(global_mean_pool(x, batch))


def build(in_channels, num_classes, edge_dim):
    return MoleculeNet(in_channels, num_classes, edge_dim)
