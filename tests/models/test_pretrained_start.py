"""Which token a causal model reads first."""

import numpy as np
import pytest

from lmcompare.models.pretrained.causal import CausalLM
from tests.models.literal_lms import TOLERANCE, LiteralCausal, assert_refused
from tests.tiny_models import as_items, downloaded, letters, tiny_model, wordpiece

TURNS = "{% for message in messages %}<turn>{{ message.content }}{{ eos_token }}{% endfor %}"
CHAT = {"bos_token": "<turn>", "eos_token": "<done>", "chat_template": TURNS}
BOTH = {"bos_token": "<s>", "eos_token": "</s>"}


def assert_starts_with(model, names):
    literal = LiteralCausal(model.name)
    start = literal.tokenizer.convert_tokens_to_ids(names)
    expected = np.log(literal.after_each(tuple(start))[-1, literal.tokenizer.vocab["a"]])
    (scores,) = model.word_scores(as_items(["a"]), uncorrected=True)
    np.testing.assert_allclose(scores.log_probs, [expected], atol=TOLERANCE)
    assert f"start token {''.join(names)}." in model.notes()[-1]


@pytest.mark.parametrize(
    ("special", "roles", "config", "expected"),
    [
        ("<s> </s>", BOTH | {"first": ["</s>"]}, {}, "</s>"),  # as XGLM
        ("<s> <g> <sop>", {"bos_token": "<s>", "first": ["<g>", "<sop>"]}, {}, "<g> <sop>"),
        ("<s> </s> <x>", BOTH, {"bos_token_id": 2}, "<s>"),
        ("<x> </s>", {"eos_token": "</s>"}, {"bos_token_id": 0}, "<x>"),
        ("<x> <y>", {"eos_token": "<y>"}, {}, "<y>"),
        ("<x> <y>", {"eos_token": "<y>"}, {"bos_token_id": 7}, "<y>"),  # 7 is only a letter
        ("<x> [CLS]", {"cls_token": "[CLS]"}, {}, "[CLS]"),
        ("<turn> <done> <|endoftext|>", CHAT, {}, "<|endoftext|>"),
        ("<turn> <done> <|endoftext|>", CHAT | {"first": ["<turn>"]}, {}, "<|endoftext|>"),
        ("<|im_start|> <|endoftext|>", {"bos_token": "<|im_start|>"}, {}, "<|endoftext|>"),
        # The first has its start token once in a chat, and the second, like Llama 2, in each round.
        ("<turn> <x>", {"bos_token": "<x>", "chat_template": "<x>" + TURNS}, {}, "<x>"),
        ("<s> </s>", BOTH | {"chat_template": TURNS.replace("<turn>", "<s>")}, {}, "<s>"),
    ],
)
def test_the_start_token_is_chosen_in_order(tmp_path, special, roles, config, expected):
    tiny_model(tmp_path, letters(special.split(), **roles), "gpt2", **config)
    assert_starts_with(CausalLM(str(tmp_path)), expected.split())


def test_berts_tokeniser_starts_from_cls_and_ends_with_sep(tmp_path):
    model = CausalLM(str(tiny_model(tmp_path, wordpiece(), "gpt2")))
    assert_starts_with(model, ["[CLS]"])
    assert np.flatnonzero(model._pieces.is_end).tolist() == [wordpiece().sep_token_id]


@pytest.mark.parametrize("template", [TURNS, "{{ raise_exception('<turn> <done>') }}"])
def test_turn_markers_alone_are_refused_unless_one_is_named(tmp_path, template):
    tokenizer = letters(["<turn>", "<done>"], **CHAT | {"chat_template": template})
    tiny_model(tmp_path, tokenizer, "gpt2")
    assert_refused(CausalLM(str(tmp_path)), "has no start token.*start=TOKEN")
    assert_starts_with(CausalLM(str(tmp_path), start="<done>"), ["<done>"])


@pytest.mark.parametrize("start", ["flase", ""])
def test_a_start_that_is_no_token_is_refused(tiny_gpt2, start):
    assert_refused(CausalLM(str(tiny_gpt2), start=start), f"has no token '{start}'")


def test_a_window_must_have_room_for_the_start_tokens(tmp_path):
    tiny_model(tmp_path, letters(["<g>", "<sop>"], first=["<g>", "<sop>"]), "gpt2")
    assert_refused(CausalLM(str(tmp_path), window=3), "window=4 or more")


def test_a_real_chat_model_starts_from_the_end_of_a_text(one_thread):
    model = CausalLM(downloaded("HuggingFaceTB/SmolLM2-135M-Instruct"))
    (scores,) = model.word_scores(as_items(["The"]))
    assert -scores.log_probs[0] / np.log(2) == pytest.approx(5.9, abs=0.05)
