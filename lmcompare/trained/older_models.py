"""What a saved model of format 2 needs, beyond the migrations in `stored_formats`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmcompare.corpus.repeats import LONG_SENTENCE_TOKENS
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

_HASHES_IN_A_SAMPLE = 2**16
_BEYOND_CHANCE = 0.9


@dataclass(frozen=True, eq=False)
class SampleOfIds:
    """A model of format 2 remembers only the smallest hashes of its sentences' token ids."""

    hashes: np.ndarray
    vocabulary: Vocabulary
    tokenizer: Tokenizer

    @property
    def coverage(self) -> float:
        """Return the share of the training sentences that are remembered."""
        if len(self.hashes) != _HASHES_IN_A_SAMPLE:
            return 1.0
        # Hashes spread evenly over 64 bits, so the largest that was kept gives the share.
        return float(self.hashes[-1]) / 2**64

    def holds(self, sentences: Sequence[str]) -> np.ndarray:
        tokens = [self.tokenizer.tokens(sentence) for sentence in sentences]
        text = Text.from_words(tokens, self.vocabulary)
        matches = np.isin(text.sentence_hashes(), self.hashes)
        if matches.mean() >= _BEYOND_CHANCE * self.coverage:
            return matches
        # Short sentences often become alike by chance, once their rare words are <unk>.
        has_unknown = np.array([self.vocabulary.unk in sentence for sentence in text], bool)
        is_telling = ~has_unknown | (text.lengths >= LONG_SENTENCE_TOKENS)
        return is_telling & matches
