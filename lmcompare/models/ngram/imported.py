"""Someone else's ARPA model, mapped onto our slots."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from lmcompare.errors import InputError
from lmcompare.files.opening import extension, user_path
from lmcompare.models.abilities import Imported
from lmcompare.models.contract import Cost, Model
from lmcompare.models.ngram import left_to_right
from lmcompare.models.ngram.arpa_reader import ArpaFile, read_arpa
from lmcompare.models.ngram.base import BackoffModel
from lmcompare.models.ngram.trie import Trie, ngram_hashes, with_markers, words_by_place
from lmcompare.storage import digest, file_digest
from lmcompare.text.encoded import Text
from lmcompare.text.markers import UNK
from lmcompare.text.vocabulary import Vocabulary

_BYTES_AN_ENTRY = 28  # in the file
_COMPRESSION = 3.5
_FEWEST_TELLING_NGRAMS = 30
_SCORES_AT_ONCE = 2**24
_TOKENS_AT_ONCE = 2**20


@dataclass
class ImportedArpa(BackoffModel, Imported):
    """An existing ARPA file. It is not trained, so its learning curve is flat.

    The file may be compressed, and may have orders up to 6. Its text must have been tokenised as
    the run's is. A file that is all in capitals is matched in lower case. With `arpa:path=FILE`,
    one of mixed case needs `--keep-case`.

    Word scores always use the file's own vocabulary. Where a run's slots have another, these rules
    apply.

    - The run's words that the file lacks share its `<unk>` probability equally with `<unk>` itself.
    - The file's words that the run lacks count towards `<unk>`.
    - A file with no `<unk>` is given one, with its rarest word's probability.
    - The file gets no `chain_perplexity`, since that would be over other words than the rest.

    A file is refused if its probabilities sum to more than 1.01, or if it was made from the test
    text. For a KenLM binary, give the ARPA file that it was built from. Convert IRSTLM's `iARPA`
    and `qARPA` files with `compile-lm --text=yes` first.
    """

    path: Annotated[Path, Field(description="the ARPA file, which may be compressed")]
    two_sided: Annotated[bool, Field(description="also use the words after the slot")] = False

    description = "We read the n-gram model{s} {names} from ARPA format, with no further training."

    def __post_init__(self) -> None:
        self.words_ = []  # until the file has been read

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the file's table between copies. It may be large, and none of them changes it."""
        return copy(self)

    def prepare(self, train: Text) -> str:
        path = user_path(self.path)
        fingerprint = file_digest(path)
        ours = set(train.vocabulary.whole_tokens) - {UNK}
        file = self._matched(read_arpa(path), ours)
        self.table = file.table
        self.words_ = file.words
        self.had_unk_ = file.had_unk
        self.file_warnings_ = file.warnings
        # The case in which the file is matched changes its scores, so it is part of the hash.
        return digest(fingerprint, file.warnings)

    def _matched(self, file: ArpaFile, ours: set[str]) -> ArpaFile:
        """Return the file in the case that matches our words, or refuse it if none does."""
        ours_are_lower_case = all(word == word.lower() for word in ours)
        if ours_are_lower_case and _is_upper_case(file.words):
            lowered = [word.lower() for word in file.words]
            warning = "The file is all in capitals, so it was matched in lower case."
            file = file._replace(words=lowered, warnings=[*file.warnings, warning])
        if ours and ours.isdisjoint(file.words):
            raise InputError(
                f"{self.path}: it has no word of this vocabulary; check its case and tokenising"
            )
        cased = [word for word in file.words if word.lower() != word and word.lower() in ours]
        if cased and ours_are_lower_case:
            raise InputError(
                f"{self.path}: it has words with capitals, such as {cased[0]!r}, "
                "but this text is read in lower case; give --keep-case"
            )
        return file

    def fit(self, train: Text, dev: Text | None) -> None:
        if not self.words_:
            self.prepare(train)
        self._map_onto(train.vocabulary)
        counts = train.counts()
        lacking_tokens = counts[self.lacking_].sum() - counts[train.vocabulary.unk]
        self.lacking_share_ = float(lacking_tokens / max(1, counts.sum()))

    def _map_onto(self, ours: Vocabulary) -> None:
        theirs = Vocabulary(tuple(self.words_))
        self.their_ids_ = theirs.encode(ours.words)
        self.lacking_ = np.flatnonzero(self.their_ids_ == theirs.unk)  # our <unk> is among them
        self.extra_ = np.setdiff1d(np.arange(len(theirs)), self.their_ids_)

    def on_own_vocabulary(self) -> tuple[Model, Vocabulary]:
        theirs = Vocabulary(tuple(self.words_))
        twin = copy(self)
        twin._map_onto(theirs)
        return twin, theirs

    def share_of_ngrams(self, text: Text, other: Text | None = None) -> float:
        trie = self.table.trie
        ngrams = _ngram_hashes_of(text, trie.order)
        if trie.order < 2 or len(ngrams) < _FEWEST_TELLING_NGRAMS:
            return 0.0
        held = _longest_ngrams(trie) if other is None else _ngram_hashes_of(other, trie.order)
        return float(np.isin(ngrams, held).mean())

    def table_ids(self, sentences: Text) -> np.ndarray:
        return self.their_ids_[sentences.tokens]

    def log_probs(self, sentences: Text) -> np.ndarray:
        ids = self.table_ids(sentences)
        result = np.empty((len(ids), len(sentences.vocabulary)), np.float32)
        # The file's vocabulary may dwarf ours, so only a few slots are scored at once.
        step = max(16, _SCORES_AT_ONCE // len(self.words_))
        reach = self.table.trie.order
        for start in range(0, len(ids), step):
            stop = start + step
            low = max(0, start - reach)
            high = min(len(ids), stop + reach)
            offsets = np.unique(np.clip(sentences.offsets, low, high)) - low
            theirs = self.scorer.log_probs(ids[low:high], offsets)[start - low : stop - low]
            result[start:stop] = self._as_ours(theirs, sentences.vocabulary.unk)
        return result

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        rows = []
        for sentence in sentences.batches(1):
            ids = self.table_ids(sentence)
            theirs = left_to_right.next_log_probs(self.table, ids, sentence.offsets)
            words = self._as_ours(theirs, sentences.vocabulary.unk)
            end = theirs[:, -1]
            rows.append(np.column_stack([words, end]))
        return np.concatenate(rows)

    def _as_ours(self, theirs: np.ndarray, unk: int) -> np.ndarray:
        """Turn log-probabilities over the file's words into ones over our vocabulary.

        The file's `<unk>` is shared equally among the candidates that it lacks and our `<unk>`,
        which also collects all of the file's words that are outside our vocabulary.
        """
        from scipy.special import logsumexp

        ours = theirs[:, self.their_ids_]
        ours[:, self.lacking_] -= np.log(len(self.lacking_))
        if len(self.extra_):
            # In float32, a sum of thousands of words is too rough to pass the audit.
            outside = logsumexp(theirs[:, self.extra_].astype(float), axis=1)
            ours[:, unk] = np.logaddexp(ours[:, unk], outside)
        return ours

    def cost(self, train: Text, test: Text) -> Cost:
        path = user_path(self.path)
        is_compressed = extension(path) != path.suffix.lower()
        expansion = _COMPRESSION if is_compressed else 1
        entries = path.stat().st_size * expansion / _BYTES_AN_ENTRY
        memory_an_entry = 200 if self.two_sided else 100
        memory = memory_an_entry * entries + 12 * _SCORES_AT_ONCE
        seconds = 1 + 5e-5 * len(test.tokens)
        return Cost(seconds, memory)

    def notes(self) -> list[str]:
        return ["It was trained elsewhere, perhaps on some of the test text, at a size of its own."]

    def slot_notes(self, test: Text) -> list[str]:
        lacking = len(self.lacking_) - 1  # Our <unk> is always among them.
        extra = len(self.extra_)
        if lacking <= 0 and extra == 0:
            return []
        return [
            f"The vocabularies differ. The file lacks {lacking:,} of our words "
            f"({self.lacking_share_:.1%} of training tokens), which share its <unk> probability "
            f"equally with our <unk>. Its {extra:,} other words count towards our <unk>."
        ]

    def warnings(self) -> list[str]:
        warnings = []
        if not self.had_unk_:
            warnings.append(
                "The file has no <unk>, so one was added with its rarest word's probability."
            )
        return [*warnings, *self.file_warnings_]


def _is_upper_case(words: list[str]) -> bool:
    """Say whether the words are all in capitals, and would all still differ in lower case."""
    letters = "".join(word for word in words if word != UNK)
    return letters.isupper() and len({word.lower() for word in words}) == len(words)


def _ngram_hashes_of(text: Text, order: int) -> np.ndarray:
    """Return a hash for each different n-gram of the text, sentence markers included."""
    end = len(text.vocabulary)
    found = [np.zeros(0, np.uint64)]
    for batch in text.batches(_TOKENS_AT_ONCE):
        stream = with_markers(batch.tokens, batch.offsets, end)
        if len(stream) >= order:
            windows = sliding_window_view(stream, order)
            within_a_sentence = (windows[:, :-1] != end).all(axis=1)
            hashes = ngram_hashes(windows[within_a_sentence].T)
            found.append(np.unique(hashes))
    return np.unique(np.concatenate(found))


def _longest_ngrams(trie: Trie) -> np.ndarray:
    level = trie.level(trie.order)
    nodes = np.arange(level.start, level.stop)
    return ngram_hashes(words_by_place(trie, nodes, trie.order))
