"""An exact best-first search for the likeliest whole words of a model that predicts pieces.

    p(word) = p(its pieces, as the tokeniser cuts it) * p(the word's ending | those pieces)

A prefix is at least as likely as any word that completes it. So once no prefix that is left
is likelier than the last of the words wanted, those words are the true best.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmcompare.text.frame import WORD

#: The search tries at most this many prefixes, and one more for each word that is wanted.
MOST_PREFIXES = 5_000
MOST_PIECES = 32  # in one word

# A small first batch finds a threshold to clear. Larger ones then make better use of the processor.
_FIRST_BATCH = 32
_LARGEST_BATCH = 128

Prefix = tuple[int, ...]


class BestWords(NamedTuple):
    #: Natural logs, best first.
    log_probs: dict[str, float]
    #: False if the search stopped at its cap, so that it may have missed a likelier word.
    is_exact: bool = True


class Ending(NamedTuple):
    """What must follow a word: the pieces `lead`, and then any of those marked in `last`."""

    last: np.ndarray
    lead: Prefix = ()


@dataclass(frozen=True)
class WordSpace:
    """The words that one model can put in one blank. The arrays are masks over its pieces."""

    #: For each prefix, the log-probability of each piece that may come next.
    next_log_probs: Callable[[Sequence[Prefix]], Sequence[np.ndarray]]
    #: The word that the tokeniser cuts into exactly these pieces, or None.
    word_of: Callable[[Prefix], str | None]
    starts_word: np.ndarray
    continues_word: np.ndarray
    #: The pieces that hold a mark for the end of their word, so that nothing continues them.
    closes_word: np.ndarray
    #: None where such a mark is all the ending that a word needs.
    ending: Ending | None


def best_among(log_probs: Mapping[str, float], top: int) -> BestWords:
    """Keep the `top` likeliest of the spellings that are words. Ties go by code point."""
    words = [word for word in log_probs if WORD.fullmatch(word) and log_probs[word] > -np.inf]
    words.sort(key=lambda word: (-log_probs[word], word))
    return BestWords({word: float(log_probs[word]) for word in words[:top]})


def search_words(space: WordSpace, top: int) -> BestWords:
    """Return the `top` likeliest words."""
    allowance = MOST_PREFIXES + top
    frontier = _Frontier(allowance + 1)  # the one more shows that the cap left something out
    (first_row,) = space.next_log_probs([()])
    frontier.add((), first_row, space.starts_word, threshold=-np.inf)

    best: dict[str, float] = {}
    threshold = -np.inf  # what a word must beat to be among the best
    best_overlong = -np.inf
    batch_size = _FIRST_BATCH
    while allowance and (batch := frontier.take(min(batch_size, allowance), threshold)):
        allowance -= len(batch)
        batch_size = min(2 * batch_size, _LARGEST_BATCH)
        words, rows = _complete(space, batch)
        best = best_among(best | words, top).log_probs
        if len(best) == top:
            threshold = min(best.values())
        for prefix, row in rows.items():
            log_probs = row + batch[prefix]
            if len(prefix) < MOST_PIECES:
                frontier.add(prefix, log_probs, space.continues_word, threshold)
            else:
                longer = log_probs.max(where=space.continues_word, initial=-np.inf)
                best_overlong = max(best_overlong, longer)
    return BestWords(best, is_exact=best_overlong <= threshold and not frontier.take(1, threshold))


def _complete(
    space: WordSpace, batch: Mapping[Prefix, float]
) -> tuple[dict[str, float], dict[Prefix, np.ndarray]]:
    """Score the prefixes that are words, and predict the next piece of those that can go on."""
    words = {prefix: word for prefix in batch if (word := space.word_of(prefix))}
    unclosed = [prefix for prefix in batch if not space.closes_word[prefix[-1]]]
    wanted = dict.fromkeys(unclosed)
    if space.ending:
        lead = space.ending.lead
        for length in range(len(lead) + 1):
            wanted |= dict.fromkeys(prefix + lead[:length] for prefix in words)
    rows = dict(zip(wanted, space.next_log_probs(list(wanted)), strict=True)) if wanted else {}

    log_probs = {}
    for prefix, word in words.items():
        log_probs[word] = batch[prefix]
        if space.ending:
            log_probs[word] += _ending_log_prob(space.ending, prefix, rows)
    return log_probs, {prefix: rows[prefix] for prefix in unclosed}


def _ending_log_prob(ending: Ending, pieces: Prefix, rows: Mapping[Prefix, np.ndarray]) -> float:
    log_prob = 0.0
    for piece in ending.lead:
        log_prob += float(rows[pieces][piece])
        pieces += (piece,)
    chance = np.exp(rows[pieces].compress(ending.last), dtype=float).sum()
    return log_prob + float(np.log(chance)) if chance else -np.inf


class _Frontier:
    """The likeliest `size` of the prefixes that have not been tried.

    One row of predictions adds tens of thousands, so they are held in arrays and not in a heap.
    """

    _FIELDS = np.dtype([("log_prob", float), ("parent", int), ("piece", int)])

    def __init__(self, size: int) -> None:
        self._size = size
        self._parents: list[Prefix] = []
        self._parts = [np.zeros(0, self._FIELDS)]
        self._least_kept = -np.inf

    def add(
        self, parent: Prefix, log_probs: np.ndarray, among: np.ndarray, threshold: float
    ) -> None:
        """Add the prefixes that are one piece longer than `parent`, and clear the threshold."""
        pieces = np.flatnonzero(among & (log_probs > max(threshold, self._least_kept)))
        children = np.zeros(len(pieces), self._FIELDS)
        children["log_prob"] = log_probs[pieces]
        children["parent"] = len(self._parents)
        children["piece"] = pieces
        self._parents.append(parent)
        self._parts.append(children)

    def take(self, count: int, threshold: float) -> dict[Prefix, float]:
        """Remove and return the likeliest prefixes that clear the threshold."""
        entries = np.concatenate(self._parts)
        entries = entries[entries["log_prob"] > threshold]
        entries = entries[np.argsort(-entries["log_prob"], kind="stable")]
        if len(entries) > self._size:
            entries = entries[: self._size]
            self._least_kept = entries["log_prob"][-1]
        self._parts = [entries[count:]]
        taken = entries[:count].tolist()
        return {(*self._parents[parent], piece): log_prob for log_prob, parent, piece in taken}
