"""A seeded random walk on `sotu`'s bigrams makes text of any length that repeats like prose."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from lmcompare.corpus.reading import TextReader
from lmcompare.corpus.sources import read_sotu
from lmcompare.text.encoded import Text, offsets_of
from lmcompare.text.tokenizer import Tokenizer

_SENTENCES_AT_ONCE = 20_000
_LONGEST_SENTENCE = 200


class BigramWalk:
    """Each step goes to the word after a random occurrence of the present one.

    The walk draws on `types` spellings. Where `sotu` has more, its rarest words share those of
    other rare words. Where it has fewer, its rarest words take turns with a second spelling.
    """

    def __init__(self, types: int) -> None:
        text = read_sotu(TextReader(Tokenizer()))
        self._boundary = len(text.vocabulary)
        stream = np.insert(text.tokens, text.offsets, self._boundary)
        leaders = stream[:-1]
        followers = stream[1:]
        self._followers = followers[np.argsort(leaders, kind="stable")]
        self._first_follower = offsets_of(np.bincount(leaders))
        self._spellings = _spellings(text, types)

    def write(self, path: Path, tokens: int, seed: int) -> None:
        """Write whole sentences, one a line, until there are at least that many tokens."""
        random = np.random.RandomState(seed)
        with path.open("w", encoding="utf-8") as stream:
            while tokens > 0:
                for sentence in self._sentences(random):
                    stream.write(" ".join(sentence) + "\n")
                    tokens -= len(sentence)
                    if tokens <= 0:
                        break

    def _sentences(self, random: np.random.RandomState) -> list[list[str]]:
        steps = np.full((_SENTENCES_AT_ONCE, 1 + _LONGEST_SENTENCE), self._boundary, np.int32)
        walking = np.arange(_SENTENCES_AT_ONCE)
        for step in range(_LONGEST_SENTENCE):
            present = steps[walking, step]
            first = self._first_follower[present]
            past_last = self._first_follower[present + 1]
            following = self._followers[random.randint(first, past_last)]
            steps[walking, step + 1] = following
            walking = walking[following != self._boundary]
        is_word = steps != self._boundary
        tokens = steps[is_word]
        offsets = offsets_of(is_word.sum(axis=1)).tolist()
        which_spelling = random.randint(self._spellings.shape[1], size=len(tokens))
        spelt = self._spellings[tokens, which_spelling].tolist()
        return [spelt[start:stop] for start, stop in pairwise(offsets)]


def _spellings(text: Text, types: int) -> np.ndarray:
    """Return each word's two spellings, which are mostly the same, shaped (words, 2)."""
    by_frequency = np.argsort(-text.counts(), kind="stable")
    words = np.array(text.vocabulary.words, object)
    spellings = np.column_stack([words, words])
    surplus = len(words) - types
    if surplus > 0:
        rarest = by_frequency[types:]
        next_rarest = by_frequency[types - surplus : types]
        spellings[rarest] = spellings[next_rarest]
    else:
        rarest = by_frequency[len(words) + surplus :]
        spellings[rarest, 1] += "_2"
    return spellings
