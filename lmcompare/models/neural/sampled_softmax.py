"""The training loss looks at a sample of the vocabulary. Scoring always uses all of it.

At each step every word w is drawn independently, with chance q(w). The true word competes with
those drawn. Given that set of competitors, Bayes' rule makes the chance that w is the true one
proportional to p(w | context) / q(w). So a softmax over the set, with log q(w) taken from each
logit, trains p itself.
"""

import numpy as np
from scipy.optimize import brentq
from torch import Tensor
from torch.nn import functional

from lmcompare.models.neural.network import Network
from lmcompare.models.torch_products import linear

_FLATTENING = 0.75  # rare words are drawn more often than they occur


def chances_of_drawing(counts: np.ndarray, expected: int) -> np.ndarray:
    """Return q, such that `expected` words are drawn on average. Frequent ones always are."""
    if expected >= len(counts):
        return np.ones(len(counts))
    weights = counts**_FLATTENING

    def chances(scale: float) -> np.ndarray:
        return np.minimum(1, scale * weights)

    def excess(scale: float) -> float:
        return chances(scale).sum() - expected

    return chances(brentq(excess, 0, 2 / weights.min()))


def sampled_loss(
    network: Network,
    contexts: Tensor,
    targets: np.ndarray,
    chances: np.ndarray,
    random: np.random.RandomState,
) -> Tensor:
    """Return the summed cross-entropy of the targets."""
    drawn = np.flatnonzero(random.random_sample(len(chances)) < chances)
    # A true word that was not drawn gets a spare column, which is impossible in the other rows.
    column_of = np.full(len(chances), len(drawn))
    column_of[drawn] = np.arange(len(drawn))
    columns = network.tensor(column_of[targets])

    log_chances = network.tensor(np.log(chances, dtype=np.float32))
    biases = network.biases[: len(chances), None] - log_chances[:, None]

    rivals = network.tensor(drawn)
    rival_vectors = functional.pad(network.output_vectors(rivals), (0, 0, 0, 1))
    # Unlike indexing, `embedding` adds up its gradients in a fixed order.
    rival_biases = functional.embedding(rivals, biases)[:, 0]
    rival_biases = functional.pad(rival_biases, (0, 1), value=-np.inf)
    logits = linear(contexts, rival_vectors, rival_biases)

    true_words = network.tensor(targets)
    true_products = (contexts * network.output_vectors(true_words)).sum(dim=1, keepdim=True)
    true_logits = true_products + functional.embedding(true_words, biases)
    logits.scatter_(1, columns[:, None], true_logits)
    return functional.cross_entropy(logits, columns, reduction="sum")
