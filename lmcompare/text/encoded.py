"""Text as integer arrays: the one form in which models and the evaluator see it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from lmcompare.storage import digest
from lmcompare.text.vocabulary import Vocabulary

# Models are handed whole sentences, so this bounds the memory that one request can take.
MAX_SENTENCE_TOKENS = 2048


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """starts[0], starts[0] + 1, ... for lengths[0] numbers; then likewise from starts[1]; and so on."""
    return np.arange(lengths.sum()) + np.repeat(starts - offsets_of(lengths)[:-1], lengths)


@dataclass(frozen=True, eq=False)
class Text:
    """Sentences of word ids, with no sentence markers. Iterating gives each sentence's ids.

    Sentence i is `tokens[offsets[i] : offsets[i + 1]]`, and document j is sentences `documents[j]` up to
    `documents[j + 1]`. Each array in `labels` has one value a sentence.
    """

    tokens: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    vocabulary: Vocabulary
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_words(cls, sentences: Iterable[Sequence[str]], vocabulary: Vocabulary) -> "Text":
        """One document. Words outside the vocabulary become `<unk>`."""
        listed = list(sentences)
        offsets = offsets_of([len(sentence) for sentence in listed])
        return cls(vocabulary.encode(chain(*listed)), offsets, offsets_of([len(listed)]), vocabulary)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], vocabulary: Vocabulary) -> "Text":
        labels = {name[6:]: values for name, values in arrays.items() if name.startswith("label.")}
        return cls(arrays["tokens"], arrays["offsets"], arrays["documents"], vocabulary, labels)

    def arrays(self) -> dict[str, np.ndarray]:
        labels = {f"label.{name}": values for name, values in self.labels.items()}
        return {"tokens": self.tokens, "offsets": self.offsets, "documents": self.documents, **labels}

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.tokens[start:stop] for start, stop in pairwise(self.offsets))

    def __getitem__(self, sentences: slice) -> "Text":
        """Consecutive sentences, sharing this text's memory."""
        start, stop, _ = sentences.indices(len(self))
        inner = self.documents[self.documents.searchsorted(start, "right") : self.documents.searchsorted(stop)]
        return Text(
            self.tokens[self.offsets[start] : self.offsets[stop]],
            self.offsets[start : stop + 1] - self.offsets[start],
            np.concatenate([[start], inner, [stop]]) - start,
            self.vocabulary,
            {name: values[start:stop] for name, values in self.labels.items()},
        )

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def positions(self) -> np.ndarray:
        """Each token's place in its sentence, from 0."""
        return ranges(np.zeros(len(self), np.int64), self.lengths)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.tokens, self.offsets, self.vocabulary.words)

    def counts(self) -> np.ndarray:
        """How often each word of the vocabulary occurs."""
        return np.bincount(self.tokens, minlength=len(self.vocabulary))

    def words(self) -> list[str]:
        return [self.vocabulary.words[token] for token in self.tokens.tolist()]

    def take(self, sentences: np.ndarray, documents: np.ndarray) -> "Text":
        """The given sentences in the given order, under new document offsets."""
        lengths = self.lengths[sentences]
        tokens = self.tokens[ranges(self.offsets[sentences], lengths)]
        labels = {name: values[sentences] for name, values in self.labels.items()}
        return Text(tokens, offsets_of(lengths), documents, self.vocabulary, labels)

    def take_documents(self, documents: np.ndarray) -> "Text":
        sizes = np.diff(self.documents)[documents]
        return self.take(ranges(self.documents[documents], sizes), offsets_of(sizes))

    def recoded(self, vocabulary: Vocabulary) -> "Text":
        return replace(self, tokens=vocabulary.encode(self.vocabulary.words)[self.tokens], vocabulary=vocabulary)

    def batches(self, slots: int) -> Iterator["Text"]:
        """Runs of whole sentences with at most `slots` tokens; a longer sentence goes alone."""
        start = 0
        while start < len(self):
            stop = max(start + 1, int(self.offsets.searchsorted(self.offsets[start] + slots, "right")) - 1)
            yield self[start:stop]
            start = stop

    def with_long_sentences_cut(self) -> "Text":
        """The same tokens, with a sentence boundary added after every MAX_SENTENCE_TOKENS."""
        pieces = -(-self.lengths // MAX_SENTENCE_TOKENS)
        starts = np.repeat(self.offsets[:-1], pieces) + MAX_SENTENCE_TOKENS * ranges(0 * pieces, pieces)
        labels = {name: np.repeat(values, pieces) for name, values in self.labels.items()}
        offsets = np.append(starts, len(self.tokens))
        return Text(self.tokens, offsets, offsets_of(pieces)[self.documents], self.vocabulary, labels)
