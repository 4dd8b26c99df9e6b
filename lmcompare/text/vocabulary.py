"""The candidates for a slot."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

UNK = "<unk>"
BOS = "<s>"
EOS = "</s>"


def _by_frequency(words: Iterable[str], counts: Mapping[str, int]) -> list[str]:
    """Most frequent first. The sort is stable, also in reverse, so ties stay in order of code point."""
    return sorted(sorted(words), key=counts.__getitem__, reverse=True)


@dataclass(frozen=True)
class Vocabulary:
    """Spellings by id. An experiment's ids run from the most frequent word down, `<unk>` among them."""

    words: tuple[str, ...]

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int | None, required: Iterable[str] = ()) -> "Vocabulary":
        """The `size` most frequent words (ties by code point; None for all), the required ones, and `<unk>`."""
        seen = _by_frequency([word for word in counts if counts[word] and word != UNK], counts)
        kept = {word: counts.get(word, 0) for word in [*seen[:size], *required] if word != UNK}
        kept[UNK] = sum(counts.values()) - sum(kept.values())
        return cls(tuple(_by_frequency(kept, kept)))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @property
    def unk(self) -> int:
        return self.ids[UNK]

    def encode(self, words: Iterable[str]) -> np.ndarray:
        ids, unk = self.ids, self.unk
        return np.array([ids.get(word, unk) for word in words], np.int32)
