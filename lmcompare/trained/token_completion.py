"""The words that a model over one of our vocabularies would put in a blank."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np

from lmcompare.errors import InputError, ModelError, shortened
from lmcompare.evaluation.audit import audit
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.distributions import (
    SUM_TOLERANCE,
    ask,
    batch_slots,
    handed_over,
    masses_of,
)
from lmcompare.models.abilities import predicts_next
from lmcompare.models.contract import Model
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text, offsets_of
from lmcompare.text.frame import BLANK, WORD, Frame
from lmcompare.text.items import Item, Sentence, encoded, in_pieces, whole_token_sentences
from lmcompare.text.markers import UNK
from lmcompare.text.pieces import END_MARK, joined_pieces
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.text.word_search import (
    MOST_PIECES,
    BestWords,
    Ending,
    Prefix,
    WordSpace,
    best_among,
    search_words,
)

_STAND_IN = f"a{BLANK}"  # the splitter would take a bare blank for the start of a sentence
_LONGEST_FRAME = MAX_SENTENCE_TOKENS - 2 * MOST_PIECES


def sentence_of_blank(frame: Frame, tokenizer: Tokenizer) -> Frame:
    """Cut a frame down to the sentence that holds its blank."""
    sentences = tokenizer.sentences(frame.filled(f" {_STAND_IN} "))
    if len(sentences) <= 1:
        return frame
    with_blank = next(words for words in sentences if _STAND_IN in words)
    before, after = " ".join(with_blank).split(_STAND_IN)
    return Frame(
        before if frame.before[-1:].isspace() else before.rstrip(),
        after if frame.after[:1].isspace() else after.lstrip(),
    )


def blank_slot(frame: Frame, tokenizer: Tokenizer, vocabulary: Vocabulary) -> tuple[Text, int]:
    """Return the frame as one sentence with `<unk>` in its blank, and that token's place."""
    sentence, slot = _with_unknown_in_blank(frame, tokenizer)
    return encoded([sentence], vocabulary), slot


def _with_unknown_in_blank(frame: Frame, tokenizer: Tokenizer) -> tuple[Sentence, int]:
    item = Item(" ".join(frame.filled(f" {_STAND_IN} ").split()), one_sentence=True)
    (sentence,) = whole_token_sentences(item, tokenizer)
    for place, token in enumerate(sentence.tokens):
        if token.typed == _STAND_IN:
            sentence.tokens[place] = token._replace(spelling=UNK)  # which is never cut
    sentence = in_pieces(sentence, tokenizer.cutter)
    if len(sentence.tokens) > _LONGEST_FRAME:
        raise InputError(
            f"{shortened(item.text, 40)!r} has {len(sentence.tokens):,} tokens; "
            f"shorten it to {_LONGEST_FRAME:,}"
        )
    return sentence, [token.typed for token in sentence.tokens].index(_STAND_IN)


class TokenCompleter:
    """Finds the best words: by search if the model reads from the left, or else in one slot."""

    def __init__(self, model: Model, vocabulary: Vocabulary, tokenizer: Tokenizer) -> None:
        self._model = model
        self._vocabulary = vocabulary
        self._tokenizer = tokenizer

    def unknown_tokens(self, frame: Frame) -> list[str]:
        sentence, _ = _with_unknown_in_blank(frame, self._tokenizer)
        spellings = [token.spelling for token in sentence.tokens]
        return [spelling for spelling in spellings if spelling not in self._vocabulary.ids]

    def best_words(self, frame: Frame, top: int) -> BestWords:
        text, slot = blank_slot(frame, self._tokenizer, self._vocabulary)
        reads_from_left = self._model.context != "both" and predicts_next(self._model)
        if frame.is_unspaced or not reads_from_left:
            return self._in_one_slot(text, slot, top)
        chain_scores(self._model, text)  # which refuses a model that peeks
        space = WordSpace(
            partial(self._next_log_probs, text.tokens[:slot].tolist()),
            self._word_of,
            starts_word=self._within_word,
            continues_word=self._within_word,
            closes_word=self._vocabulary.ends_token,
            ending=self._ending(frame),
        )
        return search_words(space, top)

    def _in_one_slot(self, text: Text, slot: int, top: int) -> BestWords:
        log_probs = ask(self._model, text)[slot].astype(float)
        mass = float(masses_of(log_probs))
        if not abs(mass - 1) <= SUM_TOLERANCE:
            raise ModelError(f"its distribution for the blank sums to {mass:.6g}, not 1")
        audit(self._model, text, slot, log_probs)
        whole = self._vocabulary.whole_tokens
        return best_among({word: log_probs[token] for word, token in whole.items()}, top)

    def _next_log_probs(self, context: list[int], beginnings: Sequence[Prefix]) -> list[np.ndarray]:
        # A last token stands in for what is predicted, since a sentence may not be empty.
        sentences = [[*context, *beginning, self._vocabulary.unk] for beginning in beginnings]
        tokens = np.fromiter(chain.from_iterable(sentences), np.int32)
        offsets = offsets_of([len(sentence) for sentence in sentences])
        text = Text(tokens, offsets, offsets_of([len(sentences)]), self._vocabulary)
        rows: list[np.ndarray] = []
        for batch in text.batches(batch_slots(text)):
            predictions = np.asarray(self._model.next_log_probs(handed_over(batch)))
            before_stand_ins = np.flatnonzero(batch.is_end) - 1
            rows.extend(predictions[before_stand_ins, :-1].astype(float))
        return rows

    @cached_property
    def _within_word(self) -> np.ndarray:
        """Mask of the tokens that are words, or of the pieces that can be part of one."""
        if not self._vocabulary.cutter:
            return np.array([bool(WORD.fullmatch(token)) for token in self._vocabulary.words])
        # A byte that is only part of a character adds nothing here, and so is allowed.
        texts = [joined_pieces([piece], errors="ignore") for piece in self._vocabulary.words]
        return np.array([bool(WORD.fullmatch(f"a{text}")) for text in texts])

    def _word_of(self, beginning: Prefix) -> str | None:
        pieces = [self._vocabulary.words[piece] for piece in beginning]
        cutter = self._vocabulary.cutter
        if not cutter:
            return pieces[0]
        word = joined_pieces(pieces, errors="replace")
        is_its_own_cut = self._tokenizer.tokens(word) == [word] and cutter.cut(word) == pieces
        return word if is_its_own_cut and WORD.fullmatch(word) else None

    def _ending(self, frame: Frame) -> Ending | None:
        """Return the closing mark that must follow, if there is one and the model knows it."""
        if not frame.closing_mark:
            return None
        vocabulary = self._vocabulary
        mark = self._tokenizer.spelling(frame.closing_mark)
        starts_with_mark = np.array([token.startswith(mark) for token in vocabulary.words])
        if starts_with_mark.any():
            return Ending(starts_with_mark)
        if not vocabulary.cutter:
            return None
        in_bytes = [piece for piece in vocabulary.cutter.cut(mark) if piece != END_MARK]
        *lead, last = vocabulary.encode(in_bytes).tolist()
        return Ending(np.arange(len(vocabulary)) == last, tuple(lead))
