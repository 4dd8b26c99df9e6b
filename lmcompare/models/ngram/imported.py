"""Someone else's ARPA model, scored on our slots."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from lmcompare.errors import InputError
from lmcompare.files.opening import extension, user_path
from lmcompare.models.contract import Cost, Model
from lmcompare.models.ngram import left_to_right, overlap
from lmcompare.models.ngram.arpa_reader import read_arpa
from lmcompare.models.ngram.base import BackoffModel
from lmcompare.models.ngram.contract import Imported
from lmcompare.storage import digest, file_digest
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import UNK, Vocabulary

_BYTES_AN_ENTRY = 28  # in the file
_COMPRESSION = 3.5
_FEWEST_TELLING_NGRAMS = 30
_SCORES_AT_ONCE = 2**24


@dataclass
class ImportedArpa(BackoffModel, Imported):
    """An existing ARPA file. It is not trained, so its learning curve is flat."""

    path: Annotated[Path, Field(description="the ARPA file, which may be compressed")]
    two_sided: Annotated[bool, Field(description="also use the words after the slot")] = False

    def __post_init__(self) -> None:
        self.words_ = []  # until the file has been read

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copies share the file's table, which may be large, and which none of them changes."""
        return copy(self)

    def prepare(self, train: Text) -> str:
        path = user_path(self.path)
        fingerprint, file = file_digest(path), read_arpa(path)
        ours = set(train.vocabulary.words) - {UNK}
        if _is_upper_case(file.words) and not any(word != word.lower() for word in ours):
            warning = "The file is all in capitals, so it was matched in lower case."
            file = file._replace(
                words=[word.lower() for word in file.words], warnings=[*file.warnings, warning]
            )
        if ours and not ours & set(file.words):
            raise InputError(
                f"{self.path}: it has no word of this vocabulary; check its case and tokenising"
            )
        cased = [word for word in file.words if word.lower() != word and word.lower() in ours]
        if cased and all(word == word.lower() for word in ours):
            raise InputError(
                f"{self.path}: it has words with capitals, such as {cased[0]!r}, but this text is read in lower case; "
                "give --keep-case"
            )
        self.table = file.table
        self.words_ = file.words
        self.had_unk_ = file.had_unk
        self.file_warnings_ = file.warnings
        # The case in which the file is matched changes its scores, so it is part of the hash.
        return digest(fingerprint, file.warnings)

    def fit(self, train: Text, dev: Text | None) -> None:
        if not self.words_:
            self.prepare(train)
        self._map_onto(train.vocabulary)
        counts = train.counts()
        self.lacking_share_ = float(
            (counts[self.lacking_].sum() - counts[train.vocabulary.unk]) / max(1, counts.sum())
        )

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
        ngrams = overlap.ngrams_of(text, trie.order)
        if trie.order < 2 or len(ngrams) < _FEWEST_TELLING_NGRAMS:
            return 0.0
        held = (
            overlap.longest_ngrams(trie) if other is None else overlap.ngrams_of(other, trie.order)
        )
        return float(np.isin(ngrams, held).mean())

    def table_ids(self, sentences: Text) -> np.ndarray:
        return self.their_ids_[sentences.tokens]

    def log_probs(self, sentences: Text) -> np.ndarray:
        ids = self.table_ids(sentences)
        result = np.empty((len(ids), len(sentences.vocabulary)), np.float32)
        step, reach = max(16, _SCORES_AT_ONCE // len(self.words_)), self.table.trie.order
        for start in range(0, len(ids), step):  # the file's vocabulary may dwarf ours
            low, high = max(0, start - reach), min(len(ids), start + step + reach)
            offsets = np.unique(np.clip(sentences.offsets, low, high)) - low
            theirs = self.scorer.log_probs(ids[low:high], offsets)[start - low :][:step]
            result[start : start + step] = self._as_ours(theirs, sentences.vocabulary.unk)
        return result

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        rows = []
        for sentence in sentences.batches(1):
            theirs = left_to_right.next_log_probs(
                self.table, self.table_ids(sentence), sentence.offsets
            )
            rows.append(
                np.column_stack([self._as_ours(theirs, sentences.vocabulary.unk), theirs[:, -1]])
            )
        return np.concatenate(rows)

    def _as_ours(self, theirs: np.ndarray, unk: int) -> np.ndarray:
        """The file's `<unk>` is shared equally among the candidates that it lacks and our `<unk>`, which
        also collects all of the file's words that are outside our vocabulary."""
        from scipy.special import logsumexp

        ours = theirs[:, self.their_ids_]
        ours[:, self.lacking_] -= np.log(len(self.lacking_))
        if len(self.extra_):
            ours[:, unk] = np.logaddexp(ours[:, unk], logsumexp(theirs[:, self.extra_], axis=1))
        return ours

    def cost(self, train: Text, test: Text) -> Cost:
        path = user_path(self.path)
        is_compressed = extension(path) != path.suffix.lower()
        entries = path.stat().st_size * (_COMPRESSION if is_compressed else 1) / _BYTES_AN_ENTRY
        return Cost(
            1 + 5e-5 * len(test.tokens),
            (200 if self.two_sided else 100) * entries + 12 * _SCORES_AT_ONCE,
        )

    def notes(self) -> list[str]:
        return ["It was trained elsewhere, perhaps on some of the test text, at a size of its own."]

    def slot_notes(self, test: Text) -> list[str]:
        notes = []
        if len(self.lacking_) > 1 or len(self.extra_):
            notes.append(
                f"The vocabularies differ. The file lacks {len(self.lacking_) - 1:,} of our words "
                f"({self.lacking_share_:.1%} of training tokens), which share its <unk> probability equally with "
                f"our <unk>. Its {len(self.extra_):,} other words count towards our <unk>."
            )
        return notes

    def warnings(self) -> list[str]:
        warnings = []
        if not self.had_unk_:
            warnings.append(
                "The file has no <unk>, so one was added with its rarest word's probability."
            )
        return [*warnings, *self.file_warnings_]


def _is_upper_case(words: list[str]) -> bool:
    letters = "".join(word for word in words if word != UNK)
    return letters.isupper() and len({word.lower() for word in words}) == len(words)
