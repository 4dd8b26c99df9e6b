"""Left-to-right probabilities from a back-off table. They need nothing but its trie."""

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import with_markers
from lmcompare.numerics.jit import kernel


def chain_log_probs(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """log p(word | history) for each sentence's words and its `</s>`."""
    stream = with_markers(tokens, offsets, table.trie.words)
    nodes = nodes_ending(table, stream)[:, 1:]
    gains = np.where(nodes >= 0, table.gain(nodes), 0).sum(1, np.float64)
    backoffs = np.where(nodes >= 0, table.backoff[nodes], 0).sum(1, np.float64)
    return (gains[1:] + backoffs[:-1])[stream[1:] != table.trie.words + 1]


def next_log_probs(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """p(. | history) over the table's words and then `</s>`, with a row for each value of `chain_log_probs`."""
    words = table.trie.words
    stream = with_markers(tokens, offsets, words)
    histories = nodes_ending(table, stream)[stream != words]
    rows = np.empty((len(histories), words + 1), np.float32)
    _back_off(histories, table.child_starts, table.trie.word, table.log_prob, table.backoff, rows)
    return rows


@kernel
def _back_off(
    histories: np.ndarray,
    child_starts: np.ndarray,
    word: np.ndarray,
    log_prob: np.ndarray,
    backoff: np.ndarray,
    rows: np.ndarray,
) -> None:
    """From the shortest context up, each one's followers overwrite what backing off gave them."""
    order, columns = histories.shape[1] - 1, rows.shape[1]
    for row, contexts in enumerate(histories):
        skipped = 0.0  # the back-off weights of all longer contexts
        for context in contexts[1:order]:
            if context >= 0:
                skipped += backoff[context]
        for column in range(columns):
            rows[row, column] = log_prob[1 + column] + skipped
        for context in contexts[1:order]:
            if context >= 0:
                skipped -= backoff[context]
                for node in range(child_starts[context], child_starts[context + 1]):
                    rows[row, word[node]] = log_prob[node] + skipped


def nodes_ending(table: BackoffTable, stream: np.ndarray) -> np.ndarray:
    return _match(
        stream, table.trie.word, table.child_starts, table.trie.order, table.trie.words + 1
    )


@kernel
def find(values: np.ndarray, low: int, stop: int, wanted: int) -> int:
    """Where `wanted` is in the sorted values[low:stop], or -1."""
    size = stop - low
    while size > 1:
        half = size // 2
        low += half * (values[low + half] <= wanted)
        size -= half
    return low if size == 1 and values[low] == wanted else -1


@kernel
def _match(
    stream: np.ndarray, word: np.ndarray, child_starts: np.ndarray, order: int, begin: int
) -> np.ndarray:
    """[i, k] is the node of the k-gram that ends at i, or -1."""
    nodes = np.full((len(stream), order + 1), -1, np.int32)
    for i in range(
        len(stream)
    ):  # assigning an array to a slice would take Numba seconds to compile
        nodes[i, 0], nodes[i, 1] = 0, stream[i] + 1
    # Order by order, so that successive searches are independent and wait for memory together.
    for k in range(2, order + 1):
        for i in range(1, len(stream)):
            context = nodes[i - 1, k - 1]
            if stream[i] != begin and context >= 0 and nodes[i, k - 1] >= 0:
                nodes[i, k] = find(
                    word, child_starts[context], child_starts[context + 1], stream[i]
                )
    return nodes
