"""The tokens that a model knows, which are the candidates for a slot."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from lmcompare.text.markers import UNK
from lmcompare.text.pieces import END_MARK, PieceCutter, ends_token

#: So many of the most frequent tokens, every token, or every token that was seen at least twice.
VocabularySize = int | Literal["all", "twice"]


def _by_frequency(words: Iterable[str], counts: Mapping[str, int]) -> list[str]:
    """Put the most frequent first, and ties in order of code point."""
    by_code_point = sorted(words)
    # The sort is stable, also in reverse.
    return sorted(by_code_point, key=counts.__getitem__, reverse=True)


@dataclass(frozen=True)
class Vocabulary:
    """Spellings by id, `<unk>` among them. Those of a saved model or a file may be in any order."""

    words: tuple[str, ...]
    #: How often each token occurs in the whole training text; empty where that is not known.
    counts: tuple[int, ...] = field(default=(), compare=False, repr=False)
    #: If there is one, the spellings are those of pieces, into which it cuts every token.
    cutter: PieceCutter | None = field(default=None, repr=False)
    #: The pieces that end a token but are never one by themselves in the training text.
    endings: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @classmethod
    def of_pieces(cls, counts: Mapping[str, int], size: int) -> "Vocabulary":
        """Learn `size` pieces from the counts of tokens, or as many as those tokens allow."""
        cutter = PieceCutter.learn(counts, size)
        piece_counts = dict.fromkeys(cutter.spellings, 0)
        endings = {piece for piece in piece_counts if piece.endswith(END_MARK)}
        for token, count in counts.items():
            own_pieces = cutter.cut(token)
            for piece in own_pieces:
                piece_counts[piece] += count
            if count > 0 and len(own_pieces) == 1:
                endings.discard(own_pieces[0])
        pieces = tuple(_by_frequency(piece_counts, piece_counts))
        in_order = tuple(piece_counts[piece] for piece in pieces)
        return cls(pieces, in_order, cutter, frozenset(endings))

    @classmethod
    def from_counts(
        cls, counts: Mapping[str, int], size: VocabularySize, required: Iterable[str] = ()
    ) -> "Vocabulary":
        """Keep the tokens that `size` allows (ties go by code point), the required and `<unk>`."""
        least = 2 if size == "twice" else 1
        seen = [word for word, count in counts.items() if count >= least and word != UNK]
        if isinstance(size, int):
            seen = _by_frequency(seen, counts)[:size]
        kept = {word: counts.get(word, 0) for word in [*seen, *required] if word != UNK}
        kept[UNK] = sum(counts.values()) - sum(kept.values())
        words = tuple(_by_frequency(kept, kept))
        return cls(words, tuple(kept[word] for word in words))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @property
    def unk(self) -> int:
        return self.ids[UNK]

    @cached_property
    def ends_token(self) -> np.ndarray:
        """Mark the ids that end a token. Without pieces, they all do."""
        return np.array([not self.cutter or ends_token(word) for word in self.words], bool)

    @cached_property
    def whole_tokens(self) -> dict[str, int]:
        """Map each token that is a single candidate to its id."""
        if not self.cutter:
            return self.ids
        whole = {}
        for number, piece in enumerate(self.words):
            if ends_token(piece) and piece not in self.endings:
                whole[piece.removesuffix(END_MARK)] = number
        return whole

    def encode(self, words: Iterable[str]) -> np.ndarray:
        ids = self.ids
        unk = self.unk
        return np.array([ids.get(word, unk) for word in words], np.int32)
