"""KenLM, as the independent check on our n-gram scores."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmcompare.errors import ModelError
from lmcompare.models.ngram.arpa_writer import write_arpa
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import ngram_hashes, with_markers, words_by_place

TOLERANCE_LOG10 = 1e-4
ANY_WORD = -1
_NODES_AT_ONCE = 2**20


def kenlm_is_installed() -> bool:
    return find_spec("kenlm") is not None


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """Hide KenLM's advice on binary files, which its Python module cannot turn off."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class KenLM:
    """A table that is written as ARPA and loaded by KenLM. Its scores are natural logs."""

    def __init__(self, table: BackoffTable, words: Sequence[str]) -> None:
        import kenlm

        self._words = words
        config = kenlm.Config()
        config.show_progress = False
        with tempfile.TemporaryDirectory(prefix="lmcompare-") as folder:
            path = Path(folder, "model.arpa")
            with path.open("wb") as stream:
                write_arpa(table, words, stream)
            with _silenced_stderr():
                self._model: Any = kenlm.Model(str(path), config)

    def chain_log_probs(self, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        spelt = np.array(self._words, object)[tokens].tolist()
        lines = (" ".join(spelt[start:stop]) for start, stop in pairwise(offsets.tolist()))
        # Iterators keep the loop over tokens out of Python. Each score starts with its log10.
        scores = chain.from_iterable(self._model.full_scores(line) for line in lines)
        log10s = np.fromiter(map(itemgetter(0), scores), float)
        return np.log(10) * log10s

    def two_sided(self, sentence: np.ndarray, slot: int) -> np.ndarray:
        """Return a slot's distribution, by scoring each candidate among the words in its reach."""
        reach = self._model.order - 1
        words = [self._words[token] for token in sentence.tolist()]
        left = " ".join(words[max(0, slot - reach) : slot])
        right = " ".join(words[slot + 1 : slot + 1 + reach])
        begins = slot < reach
        ends = slot + reach >= len(words)
        scores = [self._model.score(f"{left} {word} {right}", begins, ends) for word in self._words]
        natural_logs = np.log(10) * np.array(scores)
        return natural_logs - np.logaddexp.reduce(natural_logs)


def require_agreement(ours: np.ndarray, theirs: np.ndarray, what: str) -> None:
    gap = np.abs(ours - theirs).max() / np.log(10)
    if not gap <= TOLERANCE_LOG10:
        raise ModelError(
            f"our {what} differ from KenLM's by {gap:.2g} in log10; "
            f"the limit is {TOLERANCE_LOG10:g}"
        )


def excerpt(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> BackoffTable:
    """Keep all unigrams, and the longer n-grams that occur in the sentences.

    One word of each sentence may be `ANY_WORD`. Every n-gram is read through, so that a check on
    the excerpt still catches one that the scorer's searches miss. A collision of hashes only keeps
    an n-gram that is not needed.
    """
    trie = table.trie
    stream = with_markers(tokens, offsets, trie.words)
    kept = np.zeros(len(trie.word), bool)
    kept[: trie.starts[2]] = True
    for order in range(2, min(trie.order, len(stream)) + 1):
        windows = sliding_window_view(stream, order)
        wanted = np.sort(ngram_hashes(windows.T))
        can_be_slot = (windows == ANY_WORD).any(axis=0)
        slots = np.flatnonzero(can_be_slot).tolist()
        level = trie.level(order)
        for first in range(level.start, level.stop, _NODES_AT_ONCE):
            run = slice(first, min(first + _NODES_AT_ONCE, level.stop))
            nodes = first + np.flatnonzero(kept[trie.parent[run]])
            nodes = nodes[kept[trie.suffix[nodes]]]
            by_place = words_by_place(trie, nodes, order)
            kept[nodes] = _occur(by_place, slots, wanted)
    return BackoffTable(trie.pruned(kept), table.log_prob[kept], table.backoff[kept])


def _occur(by_place: list[np.ndarray], slots: list[int], wanted: np.ndarray) -> np.ndarray:
    """Say whether each n-gram's hash is wanted, as it is or with `ANY_WORD` at one of the slots."""
    blank = np.full(len(by_place[0]), ANY_WORD)
    occurs = np.zeros(len(blank), bool)
    for slot in [None, *slots]:
        variant = [blank if place == slot else words for place, words in enumerate(by_place)]
        hashes = ngram_hashes(variant)
        nearest = wanted.take(wanted.searchsorted(hashes), mode="clip")
        occurs |= nearest == hashes
    return occurs
