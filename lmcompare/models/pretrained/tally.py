"""Adding a network's predictions of pieces up into the scores of words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import pairwise

import numpy as np

from lmcompare.models.pretrained.alignment import Alignment, align
from lmcompare.models.pretrained.contract import PieceScore
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.text.encoded import offsets_of
from lmcompare.text.word_scores import WordScores

#: Some places, the row that predicts each, and those rows of log-probabilities over the pieces.
Predictions = tuple[np.ndarray, np.ndarray, np.ndarray]


class Tally:
    """A word scores the sum of its pieces, and a shared piece is divided by the chain rule.

    The earlier word pays for the probability of all pieces that begin as the shared one does, up to
    the joint. The later word pays for the rest, so the item's total does not depend on its joints.
    """

    def __init__(self, pieces: Pieces, items: Sequence[str]) -> None:
        self._pieces = pieces
        self.items = [align(pieces, item) for item in items]
        #: An item of n pieces has n + 1 places: one before each piece, and one after them all.
        self.offsets = offsets_of([len(item.pieces) + 1 for item in self.items])
        self._true_pieces = np.zeros(self.offsets[-1], np.int64)
        self._log_probs = np.full(self.offsets[-1], np.nan)
        #: By the place of a shared piece, the log-probability of each of its beginnings.
        self._beginnings: dict[int, dict[str, float]] = defaultdict(dict)
        for item, offset in zip(self.items, self.offsets[:-1], strict=True):
            self._true_pieces[offset : offset + len(item.pieces)] = item.pieces
            for shared in item.shared:
                self._beginnings[offset + shared.place][shared.beginning] = np.nan

    def _record(self, places: np.ndarray, rows: np.ndarray, distributions: np.ndarray) -> None:
        self._log_probs[places] = distributions[rows, self._true_pieces[places]]
        for place, row in zip(places.tolist(), rows.tolist(), strict=True):
            for beginning in self._beginnings.get(place, ()):
                alike = distributions[row, self._pieces.starting_with(beginning)]
                self._beginnings[place][beginning] = np.logaddexp.reduce(alike, dtype=float)

    def piece_scores(self, predictions: Iterable[Predictions]) -> list[list[PieceScore]]:
        """Return each item's pieces with their own scores. A shared piece is not divided."""
        from scipy.special import entr

        ranks = {}
        entropies = np.full(len(self._log_probs), np.nan)
        for places, rows, distributions in predictions:
            self._record(places, rows, distributions)
            for place, row in zip(places.tolist(), rows.tolist(), strict=True):
                ranks[place] = 1 + int(np.sum(distributions[row] > self._log_probs[place]))
                entropies[place] = entr(np.exp(distributions[row], dtype=float)).sum()
        by_item = []
        for item, offset in zip(self.items, self.offsets.tolist(), strict=False):
            own = []
            for place, piece in enumerate(item.pieces, offset):
                word = int(item.owners[place - offset])
                score = PieceScore(
                    piece=self._pieces.name_of(piece),
                    word=item.words[word],
                    word_number=word,
                    log_prob=self._log_probs[place],
                    rank=ranks.get(place),
                    entropy=entropies[place],
                    is_unknown=piece == self._pieces.unknown,
                )
                own.append(score)
            by_item.append(own)
        return by_item

    def word_scores(self, predictions: Iterable[Predictions]) -> list[WordScores]:
        for places, rows, distributions in predictions:
            self._record(places, rows, distributions)
        placed = zip(self.items, self.offsets[:-1], strict=True)
        return [self._scores_of(item, offset) for item, offset in placed]

    def _scores_of(self, item: Alignment, offset: int) -> WordScores:
        log_probs = self._log_probs[offset : offset + len(item.pieces)]
        words = item.sum_by_word(log_probs)
        for place, word, beginning in item.shared:
            rest = log_probs[place] - self._beginnings[offset + place][beginning]
            words[word] -= rest
            words[word + 1] += rest
        is_unknown = np.array([piece == self._pieces.unknown for piece in item.pieces])
        return WordScores(words, item.sum_by_word(is_unknown) > 0, tokens=_word_hashes(item))


def _word_hashes(item: Alignment) -> np.ndarray:
    """Hash each word's pieces, with the place at which it ends in any piece that it shares."""
    beginnings = {shared.word: shared.beginning for shared in item.shared}
    hashes = []
    for word, (start, stop) in enumerate(pairwise(item.offsets.tolist())):
        content = ascii((item.pieces[start:stop], beginnings.get(word)))
        hashes.append(int.from_bytes(blake2b(content.encode(), digest_size=8).digest()))
    return np.array(hashes, np.uint64)
