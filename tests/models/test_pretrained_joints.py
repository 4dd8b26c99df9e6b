"""Words that follow each other with no space. In these items, `+` stands for a joint."""

import numpy as np
import pytest

from lmcompare.errors import InputError
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.models.pretrained.masked import MaskedLM
from tests.models.literal_lms import TOLERANCE, LiteralCausal, LiteralMasked
from tests.tiny_models import as_items, downloaded, sentencepiece, tiny_model

PIECES = ["▁", "▁a", "▁b", "a", "b", "我", "有", "书", "。", "ー", "大", "大学", "大学生", "大人"]


def scores(model, item):
    return model.word_scores(as_items([item.replace("+", "\x1f")]))[0].log_probs


def assert_close(ours, expected):
    np.testing.assert_allclose(ours, expected, atol=TOLERANCE)


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    return str(tiny_model(tmp_path_factory.mktemp("causal"), sentencepiece(PIECES), "llama"))


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    return str(tiny_model(tmp_path_factory.mktemp("masked"), sentencepiece(PIECES), "xlm-roberta"))


def literal_steps(folder, names):
    """The log-probability of each named piece, and log B before each piece and after the last."""
    literal = LiteralCausal(folder)
    pieces = literal.tokenizer.convert_tokens_to_ids(names.split())
    rows = np.array([literal.next_piece(pieces, place) for place in range(len(pieces) + 1)])
    log_probs = np.log(rows[np.arange(len(pieces)), pieces])
    return log_probs, np.log(rows[:, literal.spaced | literal.is_end].sum(axis=1))


@pytest.mark.parametrize("boundary", [True, False])
def test_unspaced_words_are_the_sums_of_their_pieces(causal, boundary):
    model = CausalLM(causal, boundary=boundary)
    p, _ = literal_steps(causal, "▁ 我 有 书 ー 。")
    assert_close(scores(model, "我+有+书ー。"), [p[:2].sum(), p[2], p[3:].sum()])
    assert_close(scores(model, "我有书ー。"), [p.sum()])
    p, _ = literal_steps(causal, "▁a b a")
    assert_close(scores(model, "a+b+a"), p)


def test_the_correction_applies_only_at_spaces(causal):
    model = CausalLM(causal)
    p, b = literal_steps(causal, "▁a ▁b a ▁b")
    expected = [p[0] + b[1] - b[0], p[1] - b[1], p[2] + b[3], p[3] + b[4] - b[3]]
    assert_close(scores(model, "a b+a b"), expected)
    assert_close(scores(model, "+a +b++a+ b+"), expected)  # a space beside a joint wins


def test_a_shared_piece_is_divided_by_the_chain_rule(causal):
    literal = LiteralCausal(causal)
    vocab = literal.tokenizer.vocab
    row = literal.next_piece([vocab["▁"], vocab["我"]], 2)
    one = sum(row[vocab[name]] for name in ("大", "大学", "大学生", "大人"))
    two = row[vocab["大学"]] + row[vocab["大学生"]]
    three = row[vocab["大学生"]]
    p, _ = literal_steps(causal, "▁ 我 大学生 。")
    expected = [p[:2].sum() + np.log(one), np.log(two / one), np.log(three / two) + p[3]]
    assert_close(scores(CausalLM(causal), "我大+学+生。"), expected)


def test_a_word_that_owns_no_piece_pays_for_the_space_after_it(causal):
    _, b = literal_steps(causal, "▁ 大学 ▁a")
    corrected = scores(CausalLM(causal), "大+学 a")
    plain = scores(CausalLM(causal, boundary=False), "大+学 a")
    assert_close(corrected - plain, [0, b[2], b[3] - b[2]])


def test_a_masked_model_sees_past_a_joint_and_divides_a_shared_piece(masked):
    literal = LiteralMasked(masked)

    def log_total(left, names, right):
        row = literal.at_mask(literal.ids(left), literal.ids(right))
        return np.log(row[literal.ids(names)].sum())

    first = log_total("", "▁", "<mask> 大人 。") + log_total("▁", "我", "大人 。")
    beginning = log_total("▁ 我", "大 大学 大学生 大人", "。")
    rest = log_total("▁ 我", "大人", "。") - beginning
    expected = [first, beginning, rest + log_total("▁ 我 大人", "。", "")]
    assert_close(scores(MaskedLM(masked), "我+大+人。"), expected)


def test_a_shared_piece_that_cannot_be_divided_is_refused(tiny_bert):
    with pytest.raises(InputError, match=r"the word '😀'.*unknown.*make the two one word"):
        scores(MaskedLM(str(tiny_bert)), "the 😀+😀")


def test_an_unscored_first_piece_cannot_be_shared(causal, tiny_gpt2):
    # Here the first piece is a lone space, so the second can be divided.
    assert np.isnan(scores(CausalLM(causal, start=False), "大+学")).tolist() == [True, False]
    with pytest.raises(InputError, match=r"the word 'he'.*leave out start=false"):
        scores(CausalLM(str(tiny_gpt2), start=False), "T+he cat")


def test_distilgpt2_reads_chinese_and_japanese_words_as_unspaced_text(one_thread):
    name = downloaded("distilbert/distilgpt2")
    model = CausalLM(name)
    assert -scores(model, "我+有+一本+书。").sum() / np.log(2) == pytest.approx(57.19, abs=0.01)
    # One piece holds all of の and the first byte of 学.
    (total,) = LiteralCausal(name).words("私の学生", boundary=False)
    words = scores(model, "私+の+学生")
    assert words.max() < 0
    assert_close(words.sum(), total)
