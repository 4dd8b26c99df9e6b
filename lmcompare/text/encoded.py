"""Text as integer arrays: the one form in which models and the evaluator see it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, overload

import numpy as np

from lmcompare.storage import digest
from lmcompare.text.vocabulary import Vocabulary

# Models are handed whole sentences, so this bounds the memory that one request can take.
MAX_SENTENCE_TOKENS = 2048
_TOKENS_HASHED_AT_ONCE = 2**15  # so that the work stays in the cache
_RUNS_AT_ONCE = 2**11
#: The label that holds a scored sentence's tokens as its file gave them, with spaces between them.
FILE_TOKENS = "file tokens"


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """starts[0], starts[0] + 1, ... for lengths[0] numbers; then likewise from starts[1]; and so on."""
    return np.arange(lengths.sum()) + np.repeat(starts - offsets_of(lengths)[:-1], lengths)


def _runs(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`values[ranges(starts, lengths)]`, in pieces: all of the indices at once would dwarf the result."""
    offsets = offsets_of(lengths)
    taken = np.empty((offsets[-1], *values.shape[1:]), values.dtype)
    for first in range(0, len(starts), _RUNS_AT_ONCE):
        stop = min(len(starts), first + _RUNS_AT_ONCE)
        taken[offsets[first] : offsets[stop]] = values[
            ranges(starts[first:stop], lengths[first:stop])
        ]
    return taken


class Typed(NamedTuple):
    """Sentences as the user typed them, with single spaces between words."""

    sentences: np.ndarray  # of str objects
    spans: np.ndarray  # (tokens, 2): where each token starts and stops in its sentence

    @classmethod
    def of(cls, sentences: Sequence[str], tokens: Iterable[Sequence[str]]) -> "Typed":
        """`tokens` gives each sentence's tokens as they stand in it."""
        spans = []
        for sentence, own_tokens in zip(sentences, tokens, strict=True):
            stop = 0
            for token in own_tokens:
                start = sentence.index(token, stop)
                stop = start + len(token)
                spans.append((start, stop))
        return cls(np.array(sentences, object), np.array(spans, np.int32).reshape(-1, 2))


@dataclass(frozen=True, eq=False)
class Text:
    """Sentences of word ids, with no sentence markers. Iterating gives each sentence's ids.

    Sentence i is `tokens[offsets[i] : offsets[i + 1]]`, and document j is sentences `documents[j]` up to
    `documents[j + 1]`. Each array in `labels` has one value a sentence. Text that is scored also keeps
    what was `typed`; training text does not.
    """

    tokens: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    vocabulary: Vocabulary
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    typed: Typed | None = None

    @classmethod
    def from_words(cls, sentences: Iterable[Sequence[str]], vocabulary: Vocabulary) -> "Text":
        """One document. Words outside the vocabulary become `<unk>`."""
        listed = list(sentences)
        offsets = offsets_of([len(sentence) for sentence in listed])
        return cls(
            vocabulary.encode(chain(*listed)), offsets, offsets_of([len(listed)]), vocabulary
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], vocabulary: Vocabulary) -> "Text":
        labels = {name[6:]: values for name, values in arrays.items() if name.startswith("label.")}
        return cls(arrays["tokens"], arrays["offsets"], arrays["documents"], vocabulary, labels)

    def arrays(self) -> dict[str, np.ndarray]:
        stored = {name: values for name, values in self.labels.items() if name != FILE_TOKENS}
        labels = {f"label.{name}": values for name, values in stored.items()}
        return {
            "tokens": self.tokens,
            "offsets": self.offsets,
            "documents": self.documents,
            **labels,
        }

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.tokens[start:stop] for start, stop in pairwise(self.offsets))

    @overload
    def __getitem__(self, sentences: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, sentences: slice) -> "Text": ...

    def __getitem__(self, sentences: int | slice) -> "np.ndarray | Text":
        """A number gives that sentence's ids, as iterating does. Consecutive sentences share this text's memory."""
        chosen = range(len(self))[sentences]
        if isinstance(chosen, int):
            return self.tokens[self.offsets[chosen] : self.offsets[chosen + 1]]
        if chosen.step != 1:
            numbers = np.array(chosen, np.int64)
            _, sizes = np.unique(
                chosen.step * self.documents.searchsorted(numbers, "right"), return_counts=True
            )
            return self.take(numbers, offsets_of(sizes))
        start, stop = chosen.start, max(chosen.start, chosen.stop)
        slots = slice(self.offsets[start], self.offsets[stop])
        inner = self.documents[
            self.documents.searchsorted(start, "right") : self.documents.searchsorted(stop)
        ]
        return Text(
            self.tokens[slots],
            self.offsets[start : stop + 1] - self.offsets[start],
            np.concatenate([[start], inner, [stop]]) - start,
            self.vocabulary,
            {name: values[start:stop] for name, values in self.labels.items()},
            Typed(self.typed.sentences[start:stop], self.typed.spans[slots])
            if self.typed
            else None,
        )

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def positions(self) -> np.ndarray:
        """Each token's place in its sentence, from 0."""
        return ranges(np.zeros(len(self), np.int64), self.lengths)

    @property
    def is_end(self) -> np.ndarray:
        """Over each sentence's tokens and then its end, which is the order of left-to-right scores."""
        is_end = np.zeros(len(self.tokens) + len(self), bool)
        is_end[self.offsets[1:] + np.arange(len(self))] = True
        return is_end

    def with_ends(self) -> np.ndarray:
        """The ids in that order, where a sentence's end is the id after the vocabulary's last."""
        return np.insert(self.tokens, self.offsets[1:], len(self.vocabulary))

    def sentence_at(self, slot: int) -> tuple["Text", int]:
        """The sentence that holds a token, and the token's place in it."""
        number = int(self.offsets.searchsorted(slot, "right")) - 1
        return self[number : number + 1], int(slot - self.offsets[number])

    def as_typed(self) -> Typed:
        """What was typed; or, where that was not kept, the vocabulary's spellings between spaces."""
        if self.typed:
            return self.typed
        spelt = [[self.vocabulary.words[token] for token in sentence.tolist()] for sentence in self]
        return Typed.of([" ".join(words) for words in spelt], spelt)

    def file_tokens(self) -> list[str]:
        """Return each sentence's tokens as its file gave them, or "" where it gave none."""
        return list(self.labels.get(FILE_TOKENS, [""] * len(self)))

    def sentence_hashes(self) -> np.ndarray:
        """64 bits for each sentence's ids. Models of format 2 hold these, so the function must never change."""
        hashes = [np.zeros(0, np.uint64)]
        for batch in self.batches(_TOKENS_HASHED_AT_ONCE):
            # The finaliser of SplitMix64, on each token with its position.
            mixed = ((batch.positions + 1) << 32 | batch.tokens).astype(np.uint64)
            mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
            hashes.append(np.add.reduceat(mixed ^ mixed >> 31, batch.offsets[:-1]))
        return np.concatenate(hashes)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.tokens, self.offsets, self.vocabulary.words)

    def counts(self) -> np.ndarray:
        """How often each word of the vocabulary occurs."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        np.add.at(
            counts, self.tokens, 1
        )  # bincount would first copy the tokens at twice their width
        return counts

    def words(self) -> list[str]:
        return [self.vocabulary.words[token] for token in self.tokens.tolist()]

    def take(self, sentences: np.ndarray, documents: np.ndarray) -> "Text":
        """The given sentences in the given order, under new document offsets."""
        starts, lengths = self.offsets[:-1][sentences], self.lengths[sentences]
        labels = {name: values[sentences] for name, values in self.labels.items()}
        typed = (
            Typed(self.typed.sentences[sentences], _runs(self.typed.spans, starts, lengths))
            if self.typed
            else None
        )
        return Text(
            _runs(self.tokens, starts, lengths),
            offsets_of(lengths),
            documents,
            self.vocabulary,
            labels,
            typed,
        )

    def only(self, is_kept: np.ndarray) -> "Text":
        """The sentences that are marked, in their own documents."""
        if is_kept.all():
            return self
        documents = np.unique(offsets_of(is_kept)[self.documents])
        return self.take(np.flatnonzero(is_kept), documents)

    def take_documents(self, documents: np.ndarray) -> "Text":
        sizes = np.diff(self.documents)[documents]
        return self.take(ranges(self.documents[documents], sizes), offsets_of(sizes))

    def recoded(self, vocabulary: Vocabulary) -> "Text":
        return replace(
            self,
            tokens=vocabulary.encode(self.vocabulary.words)[self.tokens],
            vocabulary=vocabulary,
        )

    def batches(self, slots: int) -> Iterator["Text"]:
        """Runs of whole sentences with at most `slots` tokens; a longer sentence goes alone."""
        start = 0
        while start < len(self):
            stop = max(
                start + 1, int(self.offsets.searchsorted(self.offsets[start] + slots, "right")) - 1
            )
            yield self[start:stop]
            start = stop

    def with_long_sentences_cut(self) -> "Text":
        """The same tokens, with a sentence boundary added after every MAX_SENTENCE_TOKENS."""
        pieces = -(-self.lengths // MAX_SENTENCE_TOKENS)
        starts = np.repeat(self.offsets[:-1], pieces) + MAX_SENTENCE_TOKENS * ranges(
            0 * pieces, pieces
        )
        labels = {name: np.repeat(values, pieces) for name, values in self.labels.items()}
        offsets = np.append(starts, len(self.tokens))
        typed = None
        if self.typed:
            spans = self.typed.spans
            begins, ends = spans[starts, 0], spans[offsets[1:] - 1, 1]
            wholes = np.repeat(self.typed.sentences, pieces)
            parts = [
                whole[begin:end] for whole, begin, end in zip(wholes, begins, ends, strict=True)
            ]
            typed = Typed(
                np.array(parts, object), spans - np.repeat(begins, np.diff(offsets))[:, None]
            )
        return Text(
            self.tokens, offsets, offsets_of(pieces)[self.documents], self.vocabulary, labels, typed
        )
