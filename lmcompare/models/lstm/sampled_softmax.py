"""A training loss that looks at a sample of the vocabulary. Scoring always uses all of it.

At each step every word w is drawn independently, with chance q(w). The true word competes with those drawn.
Given that set of competitors, Bayes' rule makes the chance that w is the true one proportional to
p(w | context) / q(w). So a softmax over the set, with log q(w) taken from each logit, trains p itself.
"""

import numpy as np
from scipy.optimize import brentq
from torch import Tensor
from torch.nn import functional

from lmcompare.models.lstm.network import Network

_FLATTENING = 0.75  # rare words are drawn more often than they occur


def chances_of_drawing(counts: np.ndarray, expected: int) -> np.ndarray:
    """q, such that `expected` words are drawn on average. Frequent words are always drawn."""
    if expected >= len(counts):
        return np.ones(len(counts))
    weights = counts**_FLATTENING
    scale = brentq(
        lambda scale: np.minimum(1, scale * weights).sum() - expected, 0, 2 / weights.min()
    )
    return np.minimum(1, scale * weights)


def sampled_loss(
    network: Network,
    contexts: Tensor,
    targets: np.ndarray,
    chances: np.ndarray,
    random: np.random.RandomState,
) -> Tensor:
    """The summed cross-entropy of the targets."""
    drawn = np.flatnonzero(random.random_sample(len(chances)) < chances)
    # A true word that was not drawn gets a spare column, which is impossible in the other rows.
    column_of = np.full(len(chances), len(drawn))
    column_of[drawn] = np.arange(len(drawn))
    columns = network.tensor(column_of[targets])

    biases = (
        network.biases[: len(chances), None]
        - network.tensor(np.log(chances, dtype=np.float32))[:, None]
    )
    rivals, true_words = network.tensor(drawn), network.tensor(targets)
    rival_vectors = functional.pad(network.word_vectors(rivals), (0, 0, 0, 1))
    # Unlike indexing, `embedding` adds up its gradients in a fixed order.
    rival_biases = functional.pad(functional.embedding(rivals, biases)[:, 0], (0, 1), value=-np.inf)
    logits = functional.linear(contexts, rival_vectors, rival_biases)
    true_logits = (contexts * network.word_vectors(true_words)).sum(dim=1, keepdim=True)
    logits.scatter_(1, columns[:, None], true_logits + functional.embedding(true_words, biases))
    return functional.cross_entropy(logits, columns, reduction="sum")
