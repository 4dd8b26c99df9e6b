"""Left-to-right probabilities, straight from a back-off table's trie, with no index."""

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import with_markers
from lmcompare.numerics.jit import kernel


def chain_log_probs(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return log p(word | history) for each sentence's words and its `</s>`."""
    stream = with_markers(tokens, offsets, table.trie.words)
    nodes = nodes_ending(table, stream)[:, 1:]
    is_found = nodes >= 0
    gains = np.where(is_found, table.gain(nodes), 0).sum(1, np.float64)
    backoffs = np.where(is_found, table.backoff[nodes], 0).sum(1, np.float64)
    log_probs = gains[1:] + backoffs[:-1]
    begin = table.trie.words + 1
    return log_probs[stream[1:] != begin]


def next_log_probs(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return log p(. | history) over the table's words and then `</s>`.

    There is a row for each value of `chain_log_probs`.
    """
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
    """Fill each row from the shortest context up. Followers overwrite what backing off gave."""
    order = histories.shape[1] - 1
    columns = rows.shape[1]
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
    """Return a matrix whose [i, k] is the node of the k-gram that ends at stream[i], or -1."""
    trie = table.trie
    begin = trie.words + 1
    return _match(stream, trie.word, table.child_starts, trie.order, begin)


@kernel
def find(values: np.ndarray, low: int, stop: int, wanted: int) -> int:
    """Return where `wanted` is in the sorted values[low:stop], or -1."""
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
    nodes = np.full((len(stream), order + 1), -1, np.int32)
    # Assigning an array to a slice instead would take Numba seconds to compile.
    for i in range(len(stream)):
        nodes[i, 0] = 0
        nodes[i, 1] = stream[i] + 1
    # Go order by order, so that successive searches are independent and wait for memory together.
    for length in range(2, order + 1):
        for i in range(1, len(stream)):
            context = nodes[i - 1, length - 1]
            if stream[i] != begin and context >= 0 and nodes[i, length - 1] >= 0:
                first = child_starts[context]
                stop = child_starts[context + 1]
                nodes[i, length] = find(word, first, stop, stream[i])
    return nodes
