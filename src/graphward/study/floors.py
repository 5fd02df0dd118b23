"""What can be had without reading an edge. A model below that has not earned its accuracy from structure."""

import numpy as np

from graphward.analysis.records import Floors
from graphward.graphs import GraphSet, splits, topology
from graphward.study.outcomes import predictions

_MAX_TRAINING_GRAPHS = 10_000


def measure_floors(train: GraphSet, test: GraphSet, seed: int) -> Floors:
    """The edge-blind model is a random forest on pooled node features and the node count."""
    from sklearn.ensemble import RandomForestClassifier

    counts = train.class_counts
    forest = RandomForestClassifier(
        min_samples_leaf=2,
        max_samples=min(len(train), _MAX_TRAINING_GRAPHS),
        class_weight="balanced" if splits.is_imbalanced(counts) else None,
        random_state=seed,
    ).fit(_pooled(train), train.y)
    probabilities = np.zeros((len(test), len(counts)))
    probabilities[:, forest.classes_] = forest.predict_proba(_pooled(test))
    return Floors(
        y=test.y.tolist(),
        majority=int(counts.argmax()),
        edge_blind=predictions(probabilities, test.y),
        duplicates=int(np.isin(topology.graph_hashes(test), topology.graph_hashes(train)).sum()),
    )


def _pooled(graphs: GraphSet) -> np.ndarray:
    features, starts, sizes = graphs.node_features, graphs.node_ptr[:-1], graphs.num_nodes[:, None]
    # An atom's other features are read off its bonds.
    categories = features.categories[:2] if graphs.molecular else features.categories
    sums = [np.add.reduceat(features.values, starts)]
    for category in categories:
        width = len(category.vocabulary) + 1
        cells = graphs.node_graph * width + features.column(category.name) + 1
        sums.append(np.bincount(cells, minlength=len(graphs) * width).reshape(-1, width))
    extremes = [reduce.reduceat(features.values, starts) for reduce in (np.minimum, np.maximum)]
    return np.hstack([sizes, *sums, np.hstack(sums) / sizes, *extremes])
