"""Our backbones and our recipe as a PyG user would write them: the benchmarks' baseline and the tests' oracle."""

from itertools import pairwise

import torch
import torch_geometric.nn as gnn
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from graphward.nn.batch import EncodedSet

POOLS = {"sum": gnn.global_add_pool, "mean": gnn.global_mean_pool, "max": gnn.global_max_pool}


def convolution(name, in_width, out_width, edge_width):
    mlp = nn.Sequential(nn.Linear(in_width, out_width), nn.ReLU(), nn.Linear(out_width, out_width))
    return {
        "GCN": lambda: gnn.GCNConv(in_width, out_width),
        "GIN": lambda: gnn.GINConv(mlp),
        "GINE": lambda: gnn.GINEConv(mlp, edge_dim=edge_width),
        "SAGE": lambda: gnn.SAGEConv(in_width, out_width),
        "GAT": lambda: gnn.GATConv(in_width, out_width, heads=3, concat=False),
    }[name]()


class PlainNetwork(nn.Module):
    def __init__(self, spec, encoder, num_classes):
        super().__init__()
        self.name, self.pools = type(spec).__name__, spec.pool
        widths = pairwise((encoder.nodes.width, *spec.hidden))
        self.layers = nn.ModuleList(convolution(self.name, *pair, encoder.edge_width) for pair in widths)
        self.norms = nn.ModuleList(nn.BatchNorm1d(w) if spec.norm else nn.Identity() for w in spec.hidden)
        self.head = nn.Linear(spec.hidden[-1] * len(spec.pool), num_classes)

    def forward(self, x, edge_index, batch=None, edge_attr=None, edge_weight=None):
        extra = {"GINE": {"edge_attr": edge_attr}, "GCN": {"edge_weight": edge_weight}}.get(self.name, {})
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = norm(layer(x, edge_index, **extra)).relu()
        return self.head(torch.cat([POOLS[pool](x, batch) for pool in self.pools], dim=1))

    def copy_from(self, network):
        state = {pyg_name(name): value for name, value in network.state_dict().items()}
        self.load_state_dict(self.state_dict() | state)
        return self


def pyg_name(name):
    return name.replace(".first.", ".nn.0.").replace(".second.", ".nn.2.")


def as_data(graphs, encoder):
    """One `Data` a graph, with the very features that our networks get."""
    encoded, dataset = EncodedSet(graphs, encoder), []
    for position in range(len(graphs)):
        batch = encoded.batch([position])
        sender, receiver, edge = batch.structure.arcs
        data = Data(batch.dense_x, torch.stack([sender, receiver]), y=batch.y)
        if encoder.edges.width:
            data.edge_attr = batch.edge_attr[edge]
        dataset.append(data)
    return dataset


def fit(network, dataset, spec):
    optimizer = torch.optim.Adam(network.parameters(), spec.lr, weight_decay=spec.weight_decay)
    loader = DataLoader(dataset, spec.batch_size, shuffle=True)
    for epoch in range(spec.epochs):
        for step, data in enumerate(loader):
            optimizer.param_groups[0]["lr"] = spec.rate_at((epoch + step / len(loader)) / spec.epochs)
            optimizer.zero_grad()
            logits = network(data.x, data.edge_index, data.batch, data.edge_attr)
            nn.functional.cross_entropy(logits, data.y).backward()
            optimizer.step()
    return network.eval()


@torch.no_grad()
def logits(network, dataset, batch_size=256):
    loader = DataLoader(dataset, batch_size)
    return torch.cat([network(data.x, data.edge_index, data.batch, data.edge_attr) for data in loader]).numpy()
