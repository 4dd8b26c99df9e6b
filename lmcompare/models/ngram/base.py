"""Scoring, checking and saving, for estimated and imported n-gram models alike."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import IO, Any

import numpy as np

from lmcompare.models.abilities import Ngram, Usage
from lmcompare.models.contract import Context
from lmcompare.models.ngram import arpa_writer, kenlm_check, left_to_right, scoring
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.text.encoded import Text, offsets_of

_TWO_SIDED_CHECKS = 6
_LONGEST_CHECKED_SENTENCE = 50
_NGRAMS_LOADED_WHOLE = 500_000
_TOKENS_AT_ONCE = 100_000
_NOT_CHECKED = (
    "Not cross-checked: KenLM is not installed. `python launch.py setup` builds it, "
    "except on Windows."
)


class BackoffModel(Ngram):
    """A model that scores from `table`, whose words are spelt as in `words_`."""

    two_sided: bool
    table: BackoffTable
    words_: list[str]

    @classmethod
    def methods(cls, usage: Usage) -> Iterator[str]:
        yield cls.description
        if usage.settings["two_sided"]:
            yield (
                "The two-sided n-gram model{s} {names} gave each candidate the probability of the "
                "whole sentence with that candidate in place, normalised over the candidates."
            )

    @property
    def context(self) -> Context:
        return "both" if self.two_sided else "left"

    def table_ids(self, sentences: Text) -> np.ndarray:
        return sentences.tokens

    @cached_property
    def scorer(self) -> scoring.SlotScorer:
        return scoring.SlotScorer(self.table, self.two_sided)

    def log_probs(self, sentences: Text) -> np.ndarray:
        return self.scorer.log_probs(self.table_ids(sentences), sentences.offsets)

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        ids = self.table_ids(sentences)
        return left_to_right.next_log_probs(self.table, ids, sentences.offsets)

    def chain_log_probs(self, sentences: Text) -> np.ndarray:
        ids = self.table_ids(sentences)
        return left_to_right.chain_log_probs(self.table, ids, sentences.offsets)

    def checked_chain_log_probs(self, sentences: Text) -> tuple[np.ndarray, str]:
        batches = sentences.batches(_TOKENS_AT_ONCE)
        ours = np.concatenate([self.chain_log_probs(batch) for batch in batches])
        if not kenlm_check.kenlm_is_installed():
            return ours, _NOT_CHECKED
        encoded = replace(sentences, tokens=self.table_ids(sentences))
        slots = _slots_to_check(encoded) if self.two_sided else []
        is_large = len(self.table.log_prob) > _NGRAMS_LOADED_WHOLE
        loaded = _touched_part(self.table, encoded, slots) if is_large else self.table
        oracle = kenlm_check.KenLM(loaded, self.words_)
        theirs = oracle.chain_log_probs(encoded.tokens, encoded.offsets)
        kenlm_check.require_agreement(ours, theirs, "word probabilities")
        for sentence, slot in slots:
            self._check_two_sided(oracle, sentence, slot)
        note = "KenLM agreed on every test word"
        note += ", and on every candidate of a few two-sided slots." if slots else "."
        if is_large:
            note += " Of this large table it loaded only the n-grams that those touch."
        return theirs, note

    def _check_two_sided(self, oracle: kenlm_check.KenLM, sentence: np.ndarray, slot: int) -> None:
        offsets = np.array([0, len(sentence)])
        ours = self.scorer.log_probs(sentence, offsets)[slot]
        possible = ours > -100  # KenLM's float32 sums lose the tolerance beside a log of -99
        theirs = oracle.two_sided(sentence, slot)
        kenlm_check.require_agreement(ours[possible], theirs[possible], "two-sided probabilities")

    def write_arpa(self, stream: IO[bytes]) -> None:
        arpa_writer.write_arpa(self.table, self.words_, stream)

    def parameters(self) -> int:
        return self.table.parameters()

    def state(self) -> dict[str, Any]:
        weights = {"log_prob": self.table.log_prob, "backoff": self.table.backoff}
        return super().state() | self.table.trie._asdict() | weights

    def restore(self, state: dict[str, Any]) -> None:
        learned = {name: value for name, value in state.items() if name.endswith("_")}
        super().restore(learned)
        trie = Trie(*[state[name] for name in Trie._fields])
        self.table = BackoffTable(trie, state["log_prob"], state["backoff"])


def _slots_to_check(sentences: Text) -> list[tuple[np.ndarray, int]]:
    """Choose a few sentences and a slot in each, with a first and a last, where markers count."""
    slots = []
    for share in np.linspace(0, 1, _TWO_SIDED_CHECKS):
        number = round(share * (len(sentences) - 1))
        sentence = sentences[number][:_LONGEST_CHECKED_SENTENCE]
        slot = round(share * (len(sentence) - 1))
        slots.append((sentence, slot))
    return slots


def _touched_part(
    table: BackoffTable, sentences: Text, slots: list[tuple[np.ndarray, int]]
) -> BackoffTable:
    """Return the part of a table that the sentences touch, and every candidate for the slots."""
    asked = list(sentences)
    for sentence, slot in slots:
        is_slot = np.arange(len(sentence)) == slot
        asked.append(np.where(is_slot, kenlm_check.ANY_WORD, sentence))
    offsets = offsets_of([len(sentence) for sentence in asked])
    return kenlm_check.excerpt(table, np.concatenate(asked), offsets)
