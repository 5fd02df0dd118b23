"""Two published detectors. Both look for an odd group in each class among the embeddings of the default model."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from graphward.core.seeds import draw_seed
from graphward.graphs import GraphSet
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS

_COMPONENTS = 10


def embed(graphs: GraphSet, seed: int, device: str) -> np.ndarray:
    """The last hidden layer of a GIN that was trained on these very graphs."""
    return train(Training(graphs, MODELS.create("gin"), seed, device=device)).embeddings(graphs).astype(np.float64)


def spectral_signatures(embeddings: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Tran, Li and Madry 2018: ((R - mean) . v)^2, with v the top singular vector of the class's centered R."""
    scores = np.zeros(len(y))
    for label in np.unique(y):
        centered = embeddings[y == label] - embeddings[y == label].mean(axis=0)
        scores[y == label] = (centered @ np.linalg.svd(centered, full_matrices=False).Vh[0]) ** 2
    return scores


def activation_clustering(embeddings: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Chen et al. 2018: 2-means on 10 independent components of each class, where the smaller cluster is suspect.

    The paper gives no score. Ours is how much nearer a graph is to the smaller cluster, so it is positive inside.
    We stop at whitening: independent components are a rotation of that, and 2-means ignores rotations.
    """
    scores = np.zeros(len(y))
    for label in np.unique(y):
        members = embeddings[y == label]
        rank = min(_COMPONENTS, np.linalg.matrix_rank(members - members.mean(axis=0), tol=1e-6))
        if rank:
            points = PCA(rank, whiten=True, svd_solver="full").fit_transform(members)
            clusters = KMeans(2, n_init=10, random_state=draw_seed(rng)).fit(points)
            smaller, distances = np.bincount(clusters.labels_).argmin(), clusters.transform(points)
            scores[y == label] = distances[:, 1 - smaller] - distances[:, smaller]
    return scores
