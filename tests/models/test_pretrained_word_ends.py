"""Line breaks between words, and the end of a word that may be followed by anything."""

import numpy as np
import pytest

from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.text.items import Item
from tests.models.literal_lms import TOLERANCE, LiteralCausal
from tests.tiny_models import downloaded, sentencepiece, tiny_model


def scores(model, text, **fields):
    return model.word_scores([Item(text, **fields)])[0].log_probs


def literal_rows(literal, text):
    """Return each piece's log-probability, and the distributions before and after each."""
    pieces = literal.tokenizer(text, add_special_tokens=False).input_ids
    rows = np.array([literal.next_piece(pieces, place) for place in range(len(pieces) + 1)])
    return np.log(rows[np.arange(len(pieces)), pieces]), rows


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_the_word_after_a_line_break_pays_for_it(tiny_gpt2, gap):
    literal = LiteralCausal(tiny_gpt2)
    first = literal_rows(literal, "The cat,")[0].sum()
    total = literal_rows(literal, f"The cat,{gap}sat")[0].sum()
    ours = scores(CausalLM(str(tiny_gpt2), boundary=False), f"The cat,{gap}sat")
    np.testing.assert_allclose([ours[:2].sum(), ours[2]], [first, total - first], atol=TOLERANCE)


def test_a_piece_that_holds_a_mark_and_a_line_break_is_divided(tmp_path):
    tokenizer = sentencepiece(["▁", "▁a", "b", ",", ",\n", "\n"])
    literal = LiteralCausal(tiny_model(tmp_path, tokenizer, "llama"))
    p, rows = literal_rows(literal, "a,\nb")
    b = np.log(
        rows[:, literal.spaced | literal.is_end].sum(axis=1) + rows[:, tokenizer.vocab["\n"]]
    )
    comma = np.log(rows[1, tokenizer.convert_tokens_to_ids([",", ",\n"])].sum())
    expected = [p[0] + comma - b[0], p[1] - comma + p[2] + b[3]]
    ours = scores(CausalLM(str(tmp_path)), "a,\nb")
    np.testing.assert_allclose(ours, expected, atol=TOLERANCE)


def test_anything_but_a_letter_or_digit_ends_an_open_ended_item(tmp_path):
    tokenizer = sentencepiece(["▁", "▁a", "▁b", "b", "7", ".", "'s"])
    literal = LiteralCausal(tiny_model(tmp_path, tokenizer, "llama"))
    p, rows = literal_rows(literal, "a b")
    ends = tokenizer.convert_tokens_to_ids(["▁", "▁a", "▁b", ".", "'s", "</s>"])
    expected = p[1] + np.log(rows[2, ends].sum() / rows[1, literal.spaced | literal.is_end].sum())
    opened, closed = CausalLM(str(tmp_path)).word_scores(
        [Item("a b", open_ended=True), Item("a b")]
    )
    np.testing.assert_allclose(closed.log_probs, literal.words("a b"), atol=TOLERANCE)
    np.testing.assert_allclose(opened.log_probs, [closed.log_probs[0], expected], atol=TOLERANCE)


def test_a_final_mark_never_makes_a_word_cheaper(one_thread):
    model = CausalLM(downloaded("distilbert/distilgpt2"))
    bare = "She knew that the sum was wrong"
    assert scores(model, bare)[-1] < scores(model, bare + ".")[-1]
    for mark in ".’,":
        with_mark = scores(model, bare + mark, open_ended=True)[-1]
        assert scores(model, bare, open_ended=True)[-1] > with_mark


def test_with_plain_scores_an_open_end_alone_is_paid_for(tmp_path):
    tokenizer = sentencepiece(["▁", "▁a", "▁b", "b", "."])
    p, rows = literal_rows(LiteralCausal(tiny_model(tmp_path, tokenizer, "llama")), "a b")
    end = np.log(rows[2, tokenizer.convert_tokens_to_ids(["▁", "▁a", "▁b", ".", "</s>"])].sum())
    items = [Item("a b", open_ended=True), Item("a b")]
    for boundary, paid in [(True, end), (False, 0)]:
        opened, closed = CausalLM(str(tmp_path), boundary=boundary).word_scores(
            items, uncorrected=True
        )
        np.testing.assert_allclose(opened.log_probs, [p[0], p[1] + paid], atol=TOLERANCE)
        np.testing.assert_allclose(closed.log_probs, p, atol=TOLERANCE)
