"""Turning a distribution over a model's pieces into one over our vocabulary."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary


class Candidates:
    """A candidate owns its one-piece spellings: `the` and `The`, with and without the space.

    The pieces that nobody owns count as one. `<unk>` and the candidates of several pieces own that
    one together.
    """

    def __init__(self, pieces: Pieces, vocabulary: Vocabulary) -> None:
        from scipy.sparse import csr_array  # which only the slots need

        spellings = _other_spellings(pieces, vocabulary)
        owned = [_single_pieces(pieces, [token, *spellings[token]]) for token in vocabulary.words]
        owned[vocabulary.unk] = set()
        #: Which candidates have no piece of their own. `<unk>` is not counted.
        self.several_pieces = np.array([not own for own in owned])
        self.several_pieces[vocabulary.unk] = False

        # Group 0 is the pieces that nobody owns, and each other piece is a group of its own.
        in_use = sorted(set().union(*owned))
        group_of = np.zeros(pieces.size, np.int64)
        group_of[in_use] = 1 + np.arange(len(in_use))
        self._members = csr_array((np.ones(pieces.size), (group_of, np.arange(pieces.size))))

        owners: list[int] = []
        groups: list[int] = []
        for candidate, own in enumerate(owned):
            own_groups = group_of[sorted(own)].tolist() if own else [0]
            owners += [candidate] * len(own_groups)
            groups += own_groups
        self._owners = csr_array((np.ones(len(owners)), (owners, groups)))

    def log_probs(self, piece_log_probs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Turn log-probabilities shaped (slots, pieces) into ones shaped (slots, candidates).

        The owners of a piece share it in proportion to their weights.
        """
        by_group = self._members @ np.exp(piece_log_probs.T, dtype=np.float64, order="C")
        group_weights = self._owners.T @ weights
        by_weight = by_group / group_weights[:, None]
        by_candidate = (self._owners @ by_weight).T * weights
        return np.log(by_candidate)


candidates_of = lru_cache(maxsize=4)(Candidates)


def _other_spellings(pieces: Pieces, vocabulary: Vocabulary) -> defaultdict[str, list[str]]:
    """Group the pieces' texts by the token that each counts as: `The` as `the`, `’s` as `'s`."""
    has_capitals = any(token != token.lower() for token in vocabulary.words)
    tokenizer = Tokenizer(keep_case=has_capitals)
    texts = {text.removeprefix(" ") for text in pieces.texts}
    spellings = defaultdict(list)
    for text in texts - set(vocabulary.words):
        spellings[tokenizer.spelling(text)].append(text)
    return spellings


def _single_pieces(pieces: Pieces, spellings: list[str]) -> set[int]:
    """Return the ordinary pieces that are the whole of a spelling, with or without a space."""
    singles = set()
    for spelling in spellings:
        for space in ("", " "):
            cut = pieces.cut_continuation(space + spelling)
            if len(cut) != 1:
                continue
            piece = cut[0]
            if piece not in pieces.special and pieces.texts[piece].strip():
                singles.add(piece)
    return singles
