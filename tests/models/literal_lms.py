"""Pretrained models scored the slow and literal way, and the checks that their tests share."""

import itertools
from functools import cache

import numpy as np
import pytest

from lmcompare.errors import InputError
from lmcompare.models.pretrained.causal import CausalLM
from tests.support import text_of
from tests.tiny_models import POSITIONS, as_items, pieces_by_word

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TOLERANCE = 1e-3 * np.log(2)


class LiteralMasked:
    """One plain forward pass for each mask."""

    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.network = transformers.AutoModelForMaskedLM.from_pretrained(name)

    def at_mask(self, left, right):
        opening, closing = self.tokenizer("").input_ids
        with torch.no_grad():
            logits = self.network(
                torch.tensor([[opening, *left, self.tokenizer.mask_token_id, *right, closing]])
            ).logits
        return logits[0, 1 + len(left)].double().softmax(0).numpy()

    def words(self, item, window):
        words = pieces_by_word(self.tokenizer, item)
        pieces = list(itertools.chain(*words))
        owners = [number for number, word in enumerate(words) for _ in word]
        units = self.tokenizer(item, add_special_tokens=False, split_special_tokens=True).word_ids()
        result = np.zeros(len(words))
        for place, piece in enumerate(pieces):
            right = []
            for later in range(place + 1, len(pieces)):
                is_hidden = units[later] == units[place] and owners[later] == owners[place]
                right.append(self.tokenizer.mask_token_id if is_hidden else pieces[later])
            row = self.at_mask(pieces[:place][-window:], right[:window])
            result[owners[place]] += np.log(row[piece])
        return result

    def ids(self, names):
        return [self.tokenizer.vocab[name] for name in names.split()]


class LiteralCausal:
    """This follows the papers' equations, with one plain forward pass for each window.

    It knows spaces by their markers.
    """

    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        load = transformers.AutoModelForCausalLM.from_pretrained
        self.network = load(name, attn_implementation="eager")
        names = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        self.is_sentencepiece = "▁" in names
        # Byte-level BPE writes space, tab, line feed and the other blank bytes as these.
        blanks = ("▁",) if self.is_sentencepiece else (*"ĠĉĊċČčĜĝĞğ", "Âł")
        self.spaced = np.array([name.startswith(blanks) for name in names])
        self.is_end = np.arange(len(names)) == self.tokenizer.eos_token_id

    @cache  # noqa: B019
    def after_each(self, pieces):
        with torch.no_grad():
            return self.network(torch.tensor([pieces])).logits[0].double().softmax(1).numpy()

    def next_piece(self, pieces, place, start=True, window=POSITIONS):
        opening, first = [self.tokenizer.bos_token_id] if start else [], 0
        while len(opening) + place - first > window:
            first += window // 2
        assert first == 0 or place - first >= window // 2
        return self.after_each(tuple(opening + pieces[first:])[:window])[
            len(opening) + place - first - 1
        ]

    def words(self, item, start=True, boundary=True, window=POSITIONS):
        words = pieces_by_word(self.tokenizer, item)
        pieces, place, result = list(itertools.chain(*words)), 0, []
        for word in words:
            if place == 0 and not start:
                result.append(np.nan)
            else:
                rows = [
                    self.next_piece(pieces, place + step, start, window)
                    for step in range(len(word) + 1)
                ]
                log_prob = sum(np.log(row[piece]) for row, piece in zip(rows, word, strict=False))
                may_start = self.spaced if place or self.is_sentencepiece else ~self.spaced
                correction = (
                    rows[-1][self.spaced | self.is_end].sum()
                    / rows[0][may_start | self.is_end].sum()
                )
                result.append(log_prob + np.log(correction) if boundary else log_prob)
            place += len(word)
        return result


def assert_literal(name, items, expected_window=POSITIONS, **settings):
    literal = LiteralCausal(name)
    for item, scores in zip(
        items, CausalLM(str(name), **settings).word_scores(as_items(items)), strict=True
    ):
        assert scores.log_probs.dtype == np.float64
        expected = literal.words(item, **{"window": expected_window} | settings)
        np.testing.assert_allclose(scores.log_probs, expected, atol=TOLERANCE, err_msg=item)


def assert_refused(model, message):
    for use in (lambda: model.prepare(text_of("a")), lambda: model.word_scores(as_items(["a"]))):
        with pytest.raises(InputError, match=message) as refusal:
            use()
        assert "\n" not in str(refusal.value)
