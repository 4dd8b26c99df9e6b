"""Text as arrays of token ids, the only form that models and the evaluator see."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, overload

import numpy as np

from lmcompare.storage import digest
from lmcompare.text.pieces import PieceCutter, characters_in
from lmcompare.text.vocabulary import Vocabulary

# Models are handed whole sentences, so this bounds the memory that one request can take.
MAX_SENTENCE_TOKENS = 2048
_TOKENS_AT_ONCE = 2**15  # so that the work stays in the cache
_RUNS_AT_ONCE = 2**11
_LABEL_PREFIX = "label."  # of a label's name among the stored arrays
#: The label that holds a scored sentence's tokens as its file gave them, with spaces between them.
FILE_TOKENS = "file tokens"


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return where each run of these lengths starts, and then where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Count up from each start for its length: starts 5, 0 and lengths 2, 3 give 5, 6, 0, 1, 2."""
    shifts = starts - offsets_of(lengths)[:-1]
    return np.arange(lengths.sum()) + np.repeat(shifts, lengths)


def _runs(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `values[ranges(starts, lengths)]`.

    It takes a few runs at a time, since all of the indices at once would dwarf the result.
    """
    offsets = offsets_of(lengths)
    taken = np.empty((offsets[-1], *values.shape[1:]), values.dtype)
    for first in range(0, len(starts), _RUNS_AT_ONCE):
        stop = min(len(starts), first + _RUNS_AT_ONCE)
        indices = ranges(starts[first:stop], lengths[first:stop])
        taken[offsets[first] : offsets[stop]] = values[indices]
    return taken


class Typed(NamedTuple):
    """Sentences as the user typed them, with single spaces between words."""

    sentences: np.ndarray  # of str objects
    spans: np.ndarray  # (tokens, 2): where each token starts and stops in its sentence

    @classmethod
    def of(cls, sentences: Sequence[str], tokens: Iterable[Sequence[str]]) -> "Typed":
        """Find each sentence's tokens in it. They must be spelt as they stand there."""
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
    """Sentences of token ids, with no markers. Iterating gives each sentence's ids.

    Sentence i is `tokens[offsets[i] : offsets[i + 1]]`, and document j is sentences `documents[j]`
    up to `documents[j + 1]`. Each array in `labels` has one value a sentence. Text that is scored
    also keeps what was `typed`; training text does not.
    """

    tokens: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray
    vocabulary: Vocabulary
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    typed: Typed | None = None

    @classmethod
    def from_words(cls, sentences: Iterable[Sequence[str]], vocabulary: Vocabulary) -> "Text":
        """Encode sentences as one document. Tokens outside the vocabulary become `<unk>`."""
        listed = list(sentences)
        tokens = vocabulary.encode(chain.from_iterable(listed))
        offsets = offsets_of([len(sentence) for sentence in listed])
        documents = offsets_of([len(listed)])
        return cls(tokens, offsets, documents, vocabulary)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], vocabulary: Vocabulary) -> "Text":
        """Rebuild a text from what its method `arrays` returned."""
        labels = {}
        for name, values in arrays.items():
            if name.startswith(_LABEL_PREFIX):
                labels[name.removeprefix(_LABEL_PREFIX)] = values
        return cls(arrays["tokens"], arrays["offsets"], arrays["documents"], vocabulary, labels)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the text in the form that is stored."""
        arrays = {"tokens": self.tokens, "offsets": self.offsets, "documents": self.documents}
        for name, values in self.labels.items():
            if name != FILE_TOKENS:
                arrays[_LABEL_PREFIX + name] = values
        return arrays

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.tokens[start:stop] for start, stop in pairwise(self.offsets))

    @overload
    def __getitem__(self, sentences: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, sentences: slice) -> "Text": ...

    def __getitem__(self, sentences: int | slice) -> "np.ndarray | Text":
        """Return one sentence's ids for a number, as iterating does, and a text for a slice.

        Consecutive sentences share this text's memory.
        """
        chosen = range(len(self))[sentences]
        if isinstance(chosen, int):
            return self.tokens[self.offsets[chosen] : self.offsets[chosen + 1]]
        if chosen.step == 1:
            return self._consecutive(chosen.start, max(chosen.start, chosen.stop))
        numbers = np.array(chosen, np.int64)
        documents = self.documents.searchsorted(numbers, "right")
        return self.take(numbers, np.flatnonzero(np.diff(documents, prepend=-1, append=-1)))

    def _consecutive(self, start: int, stop: int) -> "Text":
        slots = slice(self.offsets[start], self.offsets[stop])
        offsets = self.offsets[start : stop + 1] - self.offsets[start]
        first_inside = self.documents.searchsorted(start, "right")
        first_beyond = self.documents.searchsorted(stop)
        inner_boundaries = self.documents[first_inside:first_beyond]
        documents = np.concatenate([[start], inner_boundaries, [stop]]) - start
        labels = {name: values[start:stop] for name, values in self.labels.items()}
        typed = None
        if self.typed:
            typed = Typed(self.typed.sentences[start:stop], self.typed.spans[slots])
        return Text(self.tokens[slots], offsets, documents, self.vocabulary, labels, typed)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def positions(self) -> np.ndarray:
        """Return each token's place in its sentence, from 0."""
        return ranges(np.zeros(len(self), np.int64), self.lengths)

    @property
    def is_end(self) -> np.ndarray:
        """Mark the ends among left-to-right scores: each sentence's tokens, and then its end."""
        is_end = np.zeros(len(self.tokens) + len(self), bool)
        is_end[self.offsets[1:] + np.arange(len(self))] = True
        return is_end

    def with_ends(self) -> np.ndarray:
        """Return the ids, each sentence's followed by its end: the id after the vocabulary's."""
        return np.insert(self.tokens, self.offsets[1:], len(self.vocabulary))

    def sentence_at(self, slot: int) -> tuple["Text", int]:
        """Return the sentence that holds a token, and the token's place in it."""
        number = int(self.offsets.searchsorted(slot, "right")) - 1
        return self[number : number + 1], int(slot - self.offsets[number])

    def as_typed(self) -> Typed:
        """Return what was typed or, where that was not kept, the spellings between spaces."""
        if self.typed:
            return self.typed
        spellings = self.vocabulary.words
        spelt = []
        for sentence in self:
            spelt.append([spellings[token] for token in sentence.tolist()])
        return Typed.of([" ".join(tokens) for tokens in spelt], spelt)

    def file_tokens(self) -> list[str]:
        """Return each sentence's tokens as its file gave them, or "" where it gave none."""
        return list(self.labels.get(FILE_TOKENS, [""] * len(self)))

    def sentence_hashes(self) -> np.ndarray:
        """Hash each sentence's ids into 64 bits.

        Models of format 2 hold these hashes, so the function must never change.
        """
        hashes = [np.zeros(0, np.uint64)]
        for batch in self.batches(_TOKENS_AT_ONCE):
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
        """Count how often each token of the vocabulary occurs."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        # `bincount` would first copy the tokens at twice their width.
        np.add.at(counts, self.tokens, 1)
        return counts

    @cached_property
    def token_count(self) -> int:
        """Count the whole tokens, even if the ids are those of pieces."""
        if not self.vocabulary.cutter:
            return len(self.tokens)
        return int(self.vocabulary.ends_token[self.tokens].sum())

    def words(self) -> list[str]:
        return [self.vocabulary.words[token] for token in self.tokens.tolist()]

    def take(self, sentences: np.ndarray, documents: np.ndarray) -> "Text":
        """Return the given sentences in the given order, under new document offsets."""
        starts = self.offsets[:-1][sentences]
        lengths = self.lengths[sentences]
        labels = {name: values[sentences] for name, values in self.labels.items()}
        typed = None
        if self.typed:
            spans = _runs(self.typed.spans, starts, lengths)
            typed = Typed(self.typed.sentences[sentences], spans)
        tokens = _runs(self.tokens, starts, lengths)
        return Text(tokens, offsets_of(lengths), documents, self.vocabulary, labels, typed)

    def only(self, is_kept: np.ndarray) -> "Text":
        """Return the sentences that are marked, each still in its own document."""
        if is_kept.all():
            return self
        documents = np.unique(offsets_of(is_kept)[self.documents])
        return self.take(np.flatnonzero(is_kept), documents)

    def take_documents(self, documents: np.ndarray) -> "Text":
        """Return the given documents in the given order."""
        sizes = np.diff(self.documents)[documents]
        sentences = ranges(self.documents[documents], sizes)
        return self.take(sentences, offsets_of(sizes))

    def recoded(self, vocabulary: Vocabulary) -> "Text":
        """Return the text in the ids of another vocabulary, which may cut it into pieces."""
        if vocabulary.cutter and not self.vocabulary.cutter:
            return _in_pieces(self, vocabulary, vocabulary.cutter)
        new_ids = vocabulary.encode(self.vocabulary.words)
        return replace(self, tokens=new_ids[self.tokens], vocabulary=vocabulary)

    def batches(self, slots: int) -> Iterator["Text"]:
        """Yield runs of whole sentences with at most `slots` tokens. A longer one goes alone."""
        start = 0
        while start < len(self):
            token_limit = self.offsets[start] + slots
            last_boundary = int(self.offsets.searchsorted(token_limit, "right")) - 1
            stop = max(start + 1, last_boundary)
            yield self[start:stop]
            start = stop

    @property
    def parts_when_cut(self) -> np.ndarray:
        """Return how many sentences `with_long_sentences_cut` makes of each."""
        return -(-self.lengths // MAX_SENTENCE_TOKENS)  # rounded up

    def with_long_sentences_cut(self) -> "Text":
        """Return the same tokens, with a sentence boundary after every MAX_SENTENCE_TOKENS."""
        parts = self.parts_when_cut
        if (parts <= 1).all():
            return self
        part_numbers = ranges(np.zeros_like(parts), parts)
        starts = np.repeat(self.offsets[:-1], parts) + MAX_SENTENCE_TOKENS * part_numbers
        offsets = np.append(starts, len(self.tokens))
        documents = offsets_of(parts)[self.documents]
        labels = {name: np.repeat(values, parts) for name, values in self.labels.items()}
        typed = _cut_typed(self.typed, parts, offsets) if self.typed else None
        return Text(self.tokens, offsets, documents, self.vocabulary, labels, typed)


def _cut_typed(typed: Typed, parts: np.ndarray, offsets: np.ndarray) -> Typed:
    """Cut each typed sentence into its number of `parts`, whose tokens start at `offsets`."""
    stops = typed.spans[offsets[1:] - 1, 1]
    # A part may be only the mark that ends a token, but it must have some text.
    starts = np.minimum(typed.spans[offsets[:-1], 0], np.maximum(stops - 1, 0))
    wholes = np.repeat(typed.sentences, parts)
    sentences = []
    for whole, start, stop in zip(wholes, starts, stops, strict=True):
        sentences.append(whole[start:stop])
    shifts = np.repeat(starts, np.diff(offsets))
    return Typed(np.array(sentences, object), typed.spans - shifts[:, None])


def _in_pieces(text: Text, vocabulary: Vocabulary, cutter: PieceCutter) -> Text:
    """Cut each token of a text into the pieces of a vocabulary."""
    by_word = [cutter.cut(word) for word in text.vocabulary.words]
    word_lengths = np.array([len(pieces) for pieces in by_word], np.int64)
    word_starts = offsets_of(word_lengths)[:-1]
    piece_ids = vocabulary.encode(chain.from_iterable(by_word))

    ids = [np.zeros(0, np.int32)]
    sentence_lengths = [np.zeros(0, np.int64)]
    for batch in text.batches(_TOKENS_AT_ONCE):
        lengths = word_lengths[batch.tokens]
        ids.append(piece_ids[ranges(word_starts[batch.tokens], lengths)])
        sentence_lengths.append(np.diff(offsets_of(lengths)[batch.offsets]))
    tokens = np.concatenate(ids)
    offsets = offsets_of(np.concatenate(sentence_lengths))

    typed = None
    if text.typed:
        widths = np.array([characters_in(piece) for piece in vocabulary.words])
        spans = _divided_spans(text.typed.spans, word_lengths[text.tokens], widths[tokens])
        typed = Typed(text.typed.sentences, spans)
    return Text(tokens, offsets, text.documents, vocabulary, text.labels, typed)


def _divided_spans(spans: np.ndarray, lengths: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Divide each token's span among its `lengths` pieces, whose `widths` are in characters.

    A token may be typed in more or fewer characters than it is spelt, as `…` is for `...`.
    """
    first_pieces = offsets_of(lengths)
    token_starts, token_stops = np.repeat(spans, lengths, axis=0).T
    characters_before = offsets_of(widths)
    within_token = characters_before[:-1] - np.repeat(characters_before[first_pieces[:-1]], lengths)
    starts = np.minimum(token_starts + within_token, token_stops)
    stops = np.minimum(starts + widths, token_stops)
    stops[first_pieces[1:] - 1] = spans[:, 1]
    return np.column_stack([starts, stops]).astype(np.int32)
