"""The test behind the verdict: do the graphs with some trait carry one label far more often than they should?

Under the null hypothesis, a graph has a label with probability at most q: what models that never saw the graph
expect, with the odds multiplied by a tolerance. Under the alternative, a graph with the trait is poison with
probability w, and so has the label with probability w + (1 - w) q. The likelihood ratio has an expectation of
at most 1 under the null: it is an e-value. So is any weighted mean of e-values, however they depend on each
other, and by Markov's inequality 1 / E is a p-value.
"""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

_PURITIES = (0.2, 0.4, 0.7, 0.9, 0.99)
"""The values of w that are averaged over."""


def odds(chances: np.ndarray) -> np.ndarray:
    return chances / (1 - chances)


def log_evidence(traits: np.ndarray | sparse.csr_array, y: np.ndarray, null_odds: np.ndarray) -> np.ndarray:
    """Log e-values `[..., classes]`, for masks `[..., graphs]` and the odds of q, `[graphs, classes]`."""
    is_label = y[:, None] == np.arange(null_odds.shape[1])
    ratios = [traits @ np.where(is_label, np.log1p(w / null_odds), np.log1p(-w)) for w in _PURITIES]
    return logsumexp(ratios, axis=0) - np.log(len(_PURITIES))
