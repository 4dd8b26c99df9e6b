"""The scorer of a model that reads items in the tokens of one of our vocabularies."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from lmcompare.corpus.documents import paragraphs
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.distributions import entropies
from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.evaluation.spelling import Speller
from lmcompare.files.characters import clean
from lmcompare.models.abilities import is_trained_elsewhere, on_own_vocabulary, predicts_next
from lmcompare.models.contract import Model
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text, offsets_of
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item, Sentence, Token, as_seen, encoded, sentences_of
from lmcompare.text.markers import UNK
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.text.word_scores import DocumentScores, WordScores, in_bits
from lmcompare.text.word_search import BestWords
from lmcompare.trained.scorer import WORDS_SHOWN, NextWordDistribution, Scorer, TokenRow
from lmcompare.trained.token_completion import TokenCompleter, sentence_of_blank

_CLOSING_MARKS = tuple(".,;:?!")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Tokenized:
    """Some items as one text, with their words numbered straight through."""

    text: Text
    tokens: list[Token]
    word_of_token: np.ndarray
    #: Item i has the words from `offsets[i]` up to `offsets[i + 1]`.
    offsets: np.ndarray

    def sum_by_word(self, by_token: np.ndarray) -> np.ndarray:
        return np.bincount(self.word_of_token, by_token, self.offsets[-1])

    def item_slices(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.offsets.tolist())]


@dataclass(frozen=True, eq=False, kw_only=True)
class TokenScorer(Scorer):
    """A word's score is the sum of its tokens' scores.

    A token outside the vocabulary has the probability p(<unk>) times p(its spelling).
    """

    #: The ids of the tokens that training never saw.
    unseen: np.ndarray
    _already_warned: set[str] = field(default_factory=set, init=False)

    @cached_property
    def _on_own_vocabulary(self) -> tuple[Model, Vocabulary]:
        """The model over its own vocabulary, which for an ARPA file is not that of our text."""
        # Only an ARPA file, which brings its own, can come with no vocabulary.
        return on_own_vocabulary(self.model, self.vocabulary or Vocabulary((UNK,)))

    @property
    def own_vocabulary(self) -> Vocabulary:
        return self._on_own_vocabulary[1]

    @cached_property
    def _unknown_ids(self) -> np.ndarray:
        # What our training text lacked says nothing of a model that was trained elsewhere.
        if is_trained_elsewhere(type(self.model)):
            return np.array([self.own_vocabulary.unk])
        return np.append(self.unseen, self.own_vocabulary.unk)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        vocabulary = self.own_vocabulary
        unseen = {vocabulary.words[token] for token in self._unknown_ids[:-1]}
        seen = set(vocabulary.whole_tokens) - unseen
        return self.training_tokenizer.for_model(seen, self.raw, vocabulary.cutter)

    @property
    def kinds(self) -> tuple[str, ...]:
        # The declared context decides, so `kn5-both` gives no surprisal, though it could.
        if self.context != "both" and predicts_next(self.model):
            return ("surprisal", "slot_surprisal")
        return ("slot_surprisal",)

    @property
    def folds_case(self) -> bool:
        return not self.training_tokenizer.keep_case

    @property
    def scores_words(self) -> bool:
        # Each piece would be predicted from the other pieces of its own word.
        return not (self.context == "both" and self.own_vocabulary.cutter)

    def as_seen(self, item: Item) -> str:
        return as_seen(_on_one_line(item), self.tokenizer, self.own_vocabulary)

    def notices(self, items: Sequence[Item]) -> list[str]:
        notices = super().notices(items)
        long_items = [item for item in items if len(item.text) > MAX_SENTENCE_TOKENS]
        lengths = [len(one.tokens) for item in long_items for one in self._sentences(item)]
        if max(lengths, default=0) > MAX_SENTENCE_TOKENS:
            notices.append(
                "a sentence was too long, "
                f"so its context restarts every {MAX_SENTENCE_TOKENS:,} tokens"
            )
        return notices

    def advice_on_unknown(self, words: Iterable[str]) -> list[str]:
        if not self.tokenizer.tokenized or self.raw is not None:
            return []
        for typed in filter(_ends_in_a_mark, words):
            return [
                f"{typed!r} was scored as one unknown token, since this model of --tokenized text "
                "lacks its parts too; --raw cuts it all the same"
            ]
        return []

    def frame_as_read(self, frame: Frame) -> Frame:
        return sentence_of_blank(frame, self.tokenizer)

    def unknown_in(self, frame: Frame) -> list[str]:
        return self._completer.unknown_tokens(frame)

    def best_words(self, frame: Frame, top: int) -> BestWords:
        return self._completer.best_words(frame, top)

    @cached_property
    def _completer(self) -> TokenCompleter:
        return TokenCompleter(*self._on_own_vocabulary, self.tokenizer)

    def _sentences(self, item: Item) -> list[Sentence]:
        return sentences_of(_on_one_line(item), self.tokenizer)

    def _tokenized(self, items: Sequence[Item]) -> _Tokenized:
        offsets = offsets_of([len(item.text.split()) for item in items])
        sentences = []
        tokens = []
        word_of_token = []
        for item, first_word in zip(items, offsets[:-1].tolist(), strict=True):
            for sentence in self._sentences(item):
                sentences.append(sentence)
                tokens += sentence.tokens
                word_of_token += [first_word + token.word for token in sentence.tokens]
        text = encoded(sentences, self.own_vocabulary)
        return _Tokenized(text, tokens, np.array(word_of_token, np.int64), offsets)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(word for word in self.own_vocabulary.words if word != UNK)

    def word_scores(
        self, items: Sequence[Item], uncorrected: bool = False, kind: str | None = None
    ) -> list[WordScores]:
        return self._for_each(items, partial(self._score, kind=kind or self.kinds[0]))

    def document_scores(self, texts: Sequence[str]) -> list[DocumentScores]:
        """A word pays for any sentence end after it, and nothing pays for white space."""
        items = []
        starts: list[list[int]] = [[] for _ in texts]
        for text, own_starts in zip(texts, starts, strict=True):
            for paragraph in paragraphs(text, self.training_tokenizer.tokenized):
                words = []
                for typed in re.finditer(r"\S+", paragraph[0]):
                    for word in clean(typed[0]).split():
                        words.append(word)
                        own_starts.append(paragraph.start() + typed.start())
                items += [Item(" ".join(words))] if words else []
        by_word = [words.log_probs + words.ends for words in self.word_scores(items)]
        log_probs = np.concatenate([np.zeros(0), *by_word])
        by_text = np.split(log_probs, np.cumsum(list(map(len, starts)))[:-1])
        return list(map(DocumentScores, map(np.array, starts), by_text))

    def _score(self, items: Sequence[Item], kind: str) -> list[WordScores]:
        tokenized = self._tokenized(items)
        text = tokenized.text
        log_probs, ends = self._token_scores(text, kind)
        for slot in np.flatnonzero(text.tokens == text.vocabulary.unk):
            spelling = tokenized.tokens[slot].spelling
            if spelling != UNK:
                log_probs[slot] += self._speller.log_prob(spelling)

        is_unknown = np.isin(text.tokens, self._unknown_ids)
        by_word = tokenized.sum_by_word(log_probs)
        has_unknown = tokenized.sum_by_word(is_unknown) > 0
        ends_by_word = tokenized.sum_by_word(ends)
        hashes = _word_hashes(tokenized, is_unknown)
        return [
            WordScores(by_word[own], has_unknown[own], ends_by_word[own], hashes[own])
            for own in tokenized.item_slices()
        ]

    def _token_scores(self, text: Text, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's log-probability, and that of the sentence's end after it, or 0."""
        model, _ = self._on_own_vocabulary
        ends = np.zeros(len(text.tokens))
        if kind == "slot_surprisal":
            by_batch = [batch.ranked.log_prob for batch in checked_batches(model, text)]
            return np.concatenate(by_batch), ends
        chain = chain_scores(model, text)
        if chain.warnings and not self._already_warned:
            _log.warning(" ".join(chain.warnings))
            self._already_warned.update(chain.warnings)
        last_tokens = text.offsets[1:] - 1
        ends[last_tokens] = chain.log_probs[text.is_end]
        return chain.log_probs[~text.is_end], ends

    def _distributions(self, items: Sequence[Item]) -> list[list[NextWordDistribution | None]]:
        """Take each word's distribution from the slot of its first token."""
        model, vocabulary = self._on_own_vocabulary
        tokenized = self._tokenized(items)
        words = [word for word in vocabulary.whole_tokens if word != UNK]
        word_ids = np.array([vocabulary.whole_tokens[word] for word in words], np.int64)
        by_word: list[NextWordDistribution | None] = [None] * tokenized.offsets[-1]
        for start, log_probs, _ in checked_batches(model, tokenized.text):
            for slot, row in enumerate(log_probs, start):
                word = tokenized.word_of_token[slot]
                if by_word[word] is None:
                    likeliest = _likeliest(words, row[word_ids])
                    by_word[word] = NextWordDistribution(float(entropies(row)), likeliest)
        return [by_word[own] for own in tokenized.item_slices()]

    def _token_rows(self, items: Sequence[Item]) -> list[list[TokenRow]]:
        assert self.vocabulary is not None
        by_item = [self._sentences(item) for item in items]
        sentences = [sentence for own in by_item for sentence in own]
        tokens = [token for sentence in sentences for token in sentence.tokens]
        text = encoded(sentences, self.vocabulary)

        shown = [token.typed or token.spelling for token in tokens]
        columns: dict[str, list] = {
            "token": text.words() if self.vocabulary.cutter else shown,
            "word_id": [token.word + 1 for token in tokens],
            "slot_surprisal": [],
            "entropy": [],
            "rank": [],
        }
        for _, log_probs, ranked in checked_batches(self.model, text):
            columns["slot_surprisal"] += map(in_bits, ranked.log_prob)
            columns["entropy"] += map(in_bits, -entropies(log_probs))
            columns["rank"] += (ranked.above + 1).tolist()
        is_unknown = np.isin(text.recoded(self.own_vocabulary).tokens, self._unknown_ids)
        columns["unknown"] = is_unknown.astype(int).tolist()
        if "surprisal" in self.kinds:
            chain = chain_scores(self.model, text).log_probs[~text.is_end]
            columns["surprisal"] = list(map(in_bits, chain))

        rows = iter(pd.DataFrame(columns).to_dict("records"))
        lengths = [sum(len(sentence.tokens) for sentence in own) for own in by_item]
        return [list(islice(rows, length)) for length in lengths]


def _on_one_line(item: Item) -> Item:
    return item._replace(text=item.text.replace("\n", " "))


def _ends_in_a_mark(word: str) -> bool:
    tokens = Tokenizer().split(word)
    return len(tokens) > 1 and tokens[-1] in _CLOSING_MARKS


def _word_hashes(tokenized: _Tokenized, is_unknown: np.ndarray) -> np.ndarray:
    """Hash each word's tokens, with their order and whether each starts a sentence."""
    text = tokenized.text
    word_of_token = tokenized.word_of_token
    ids = np.where(is_unknown, text.vocabulary.unk, text.tokens).astype(np.int64)
    place_in_word = np.arange(len(ids)) - np.searchsorted(word_of_token, word_of_token)
    starts_sentence = np.zeros(len(ids), np.int64)
    starts_sentence[text.offsets[:-1]] = 1
    codes = ((place_in_word + 1) << 33) | (starts_sentence << 32) | ids
    hashes = np.zeros(tokenized.offsets[-1], np.uint64)
    np.add.at(hashes, word_of_token, pd.util.hash_array(codes))
    return hashes


def _likeliest(words: list[str], log_probs: np.ndarray) -> dict[str, float]:
    if not words:
        return {}
    wanted = min(WORDS_SHOWN, len(words))
    # `argpartition` would break ties differently on each kind of processor.
    least = np.partition(log_probs, -wanted)[-wanted]
    leaders = np.flatnonzero(log_probs >= least)
    order = np.argsort(-log_probs[leaders], kind="stable")
    best = leaders[order[:wanted]].tolist()
    return {words[word]: float(np.exp(log_probs[word])) for word in best}
