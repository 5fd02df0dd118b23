"""Models as users write them, sound and faulty."""

import torch
from torch import nn
from torch_geometric import nn as gnn
from torch_geometric.loader import DataLoader


class Net(nn.Module):
    def __init__(self, first, second, outputs):
        super().__init__()
        self.first, self.second, self.head = first, second, nn.Linear(16, outputs)

    def forward(self, x, edge_index, batch):
        x = self.second(self.first(x, edge_index).relu(), edge_index).relu()
        return self.head(gnn.global_max_pool(x, batch))


def gin(in_channels, num_classes, kind=Net):
    return kind(gnn.GINConv(nn.Linear(in_channels, 16)), gnn.GINConv(nn.Linear(16, 16)), num_classes)


def gat(in_channels, num_classes):
    return Net(gnn.GATConv(in_channels, 8, heads=2), gnn.GATConv(16, 16), num_classes)


def gcn(in_channels, num_classes):
    return Net(gnn.GCNConv(-1, 16), gnn.GCNConv(16, 16), num_classes)


def sage(in_channels, num_classes):
    return Net(gnn.SAGEConv(in_channels, 16), gnn.SAGEConv(16, 16), num_classes)


def one_logit(in_channels, num_classes):
    return gin(in_channels, 1)


class TakesData(Net):
    def forward(self, data):
        assert data.y is None and data.num_graphs == len(data.ptr) - 1
        return super().forward(data.x, data.edge_index, data.batch)


class GivesProbabilities(Net):
    def forward(self, x, edge_index, batch):
        return super().forward(x, edge_index, batch).softmax(dim=1)


class GivesOneProbability(Net):
    def forward(self, x, edge_index, batch):
        return super().forward(x, edge_index, batch)[:, 0].sigmoid()


class AlwaysDrops(Net):
    def forward(self, x, edge_index, batch):
        return super().forward(nn.functional.dropout(x, 0.3), edge_index, batch)


class IgnoresEdges(Net):
    def forward(self, x, edge_index, batch):
        return super().forward(x, edge_index[:, :0], batch)


class Crashes(Net):
    def forward(self, x, edge_index, batch):
        return self.head(x)  # the faulty line


class ForgetsToPool(Net):
    def forward(self, x, edge_index, batch):
        return self.head(self.first(x, edge_index))


class FailsInTraining(Net):
    def forward(self, x, edge_index, batch):
        if self.training:
            raise RuntimeError("only in training")
        return super().forward(x, edge_index, batch)


def factory_of(kind):
    return lambda in_channels, num_classes: gin(in_channels, num_classes, kind)


takes_data, gives_probabilities, always_drops = map(factory_of, (TakesData, GivesProbabilities, AlwaysDrops))
ignores_edges, crashes, forgets_to_pool = map(factory_of, (IgnoresEdges, Crashes, ForgetsToPool))
fails_in_training, one_probability = map(factory_of, (FailsInTraining, GivesOneProbability))


def own_loop(model, dataset):
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(15):
        for data in DataLoader(dataset, 32, shuffle=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(data.x, data.edge_index, data.batch), data.y).backward()
            optimizer.step()
