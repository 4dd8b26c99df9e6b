"""Someone else's ARPA model, scored on our slots."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import logsumexp

from lmcompare.errors import InputError
from lmcompare.models.contract import Cost
from lmcompare.models.ngram.arpa_reader import read_arpa
from lmcompare.models.ngram.base import BackoffModel
from lmcompare.storage import file_digest
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import UNK, Vocabulary

_SCORES_AT_ONCE = 2**24


@dataclass
class ImportedArpa(BackoffModel):
    """An existing ARPA file. It is not trained, so its learning curve is flat."""

    path: Annotated[Path, Field(description="the ARPA file, which may be compressed")]
    two_sided: Annotated[bool, Field(description="also use the words after the slot")] = False

    caveat = "trained elsewhere"

    def prepare(self, train: Text) -> str:
        fingerprint = file_digest(self.path)
        self.table, self.words_, self.had_unk_ = read_arpa(self.path)
        if not (set(self.words_) & set(train.vocabulary.words)) - {UNK}:
            raise InputError(f"{self.path}: it has no word of this vocabulary; check its case and tokenising")
        return fingerprint

    def fit(self, train: Text, dev: Text | None) -> None:
        theirs = Vocabulary(tuple(self.words_))
        self.their_ids_ = theirs.encode(train.vocabulary.words)
        self.lacking_ = np.flatnonzero(self.their_ids_ == theirs.unk)  # our <unk> is among them
        self.extra_ = np.setdiff1d(np.arange(len(theirs)), self.their_ids_)
        self.lacking_share_ = float(
            (train.counts()[self.lacking_].sum() - train.counts()[train.vocabulary.unk]) / len(train.tokens)
        )

    def table_ids(self, sentences: Text) -> np.ndarray:
        return self.their_ids_[sentences.tokens]

    def log_probs(self, sentences: Text) -> np.ndarray:
        """The file's `<unk>` is shared equally among the candidates that it lacks and our `<unk>`, which
        also collects all of the file's words that are outside our vocabulary."""
        ids, unk = self.table_ids(sentences), sentences.vocabulary.unk
        result = np.empty((len(ids), len(sentences.vocabulary)), np.float32)
        step, reach = max(16, _SCORES_AT_ONCE // len(self.words_)), self.table.trie.order
        for start in range(0, len(ids), step):  # the file's vocabulary may dwarf ours
            low, high = max(0, start - reach), min(len(ids), start + step + reach)
            offsets = np.unique(np.clip(sentences.offsets, low, high)) - low
            theirs = self.scorer.log_probs(ids[low:high], offsets)[start - low :][:step]
            ours = result[start : start + step]
            ours[:] = theirs[:, self.their_ids_]
            ours[:, self.lacking_] -= np.log(len(self.lacking_))
            if len(self.extra_):
                ours[:, unk] = np.logaddexp(ours[:, unk], logsumexp(theirs[:, self.extra_], axis=1))
        return result

    def cost(self, train: Text, test: Text) -> Cost:
        entries = len(self.table.log_prob) * (self.table.trie.order if self.two_sided else 1)
        return Cost(1 + 1e-8 * len(test.tokens) * len(self.words_), 100 * entries + 24 * _SCORES_AT_ONCE)

    def notes(self) -> list[str]:
        notes = ["Warning: this file was trained elsewhere, perhaps on the test text, and ignores the training size."]
        if len(self.lacking_) > 1 or len(self.extra_):
            notes.append(
                f"Warning: the vocabularies differ. The file lacks {len(self.lacking_) - 1:,} of our words "
                f"({self.lacking_share_:.1%} of training tokens), which share its <unk> probability equally with "
                f"our <unk>. Its {len(self.extra_):,} other words count towards our <unk>. Its chain perplexity "
                "gives each word that it lacks the whole <unk> probability, and compares with no other model's."
            )
        if not self.had_unk_:
            notes.append("Warning: the file has no <unk>, so one was added with its rarest word's probability.")
        return notes
