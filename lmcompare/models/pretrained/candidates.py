"""From a distribution over a model's pieces to one over our vocabulary."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
from scipy import sparse

from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary


class Candidates:
    """A candidate owns its spellings that are one piece: `the` and `The`, with and without the space.

    The pieces that nobody owns count as one, which `<unk>` and the candidates of several pieces own together.
    """

    def __init__(self, pieces: Pieces, vocabulary: Vocabulary) -> None:
        other_spellings = _other_spellings(pieces, vocabulary)
        owned = [
            _single_pieces(pieces, [word, *other_spellings[word]]) for word in vocabulary.words
        ]
        owned[vocabulary.unk] = set()
        #: Which candidates have no piece of their own. `<unk>` is not counted.
        self.several_pieces = np.array([not own for own in owned])
        self.several_pieces[vocabulary.unk] = False

        # Group 0 is the pieces that nobody owns, and each other piece is a group of its own.
        in_use = sorted(set().union(*owned))
        group = np.zeros(pieces.size, np.int64)
        group[in_use] = 1 + np.arange(len(in_use))
        self._members = _ones_at(group, np.arange(pieces.size), (1 + len(in_use), pieces.size))
        pairs = [
            (word, owns)
            for word, own in enumerate(owned)
            for owns in (group[sorted(own)] if own else [0])
        ]
        words, groups = np.array(pairs).T
        self._owners = _ones_at(words, groups, (len(vocabulary), 1 + len(in_use)))

    def log_probs(self, piece_log_probs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(slots, pieces) to (slots, candidates). The owners of a piece share it in proportion to their weights."""
        by_group = self._members @ np.exp(piece_log_probs.T, dtype=np.float64, order="C")
        by_weight = by_group / (self._owners.T @ weights)[:, None]
        return np.log((self._owners @ by_weight).T * weights)


@lru_cache(maxsize=4)
def candidates_of(pieces: Pieces, vocabulary: Vocabulary) -> Candidates:
    return Candidates(pieces, vocabulary)


def _other_spellings(pieces: Pieces, vocabulary: Vocabulary) -> defaultdict[str, list[str]]:
    """The pieces' texts by the form under which they would be counted: `The` as `the`, and `’s` as `'s`."""
    tokenizer = Tokenizer(keep_case=any(word != word.lower() for word in vocabulary.words))
    spellings = defaultdict(list)
    for text in {text.removeprefix(" ") for text in pieces.texts} - set(vocabulary.words):
        spellings[tokenizer.spelling(text)].append(text)
    return spellings


def _single_pieces(pieces: Pieces, spellings: list[str]) -> set[int]:
    cuts = [
        pieces.cut_continuation(space + spelling) for spelling in spellings for space in ("", " ")
    ]
    return {
        cut[0]
        for cut in cuts
        if len(cut) == 1 and cut[0] not in pieces.special and pieces.texts[cut[0]].strip()
    }


def _ones_at(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
