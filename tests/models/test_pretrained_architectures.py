"""Tiny random networks of many families, each against a literal calculation."""

import pytest

from lmcompare.errors import ModelError
from lmcompare.models.pretrained import architectures
from lmcompare.models.pretrained.causal import CausalLM
from tests.models.literal_lms import assert_literal, transformers
from tests.tiny_models import POSITIONS, as_items, tiny_model

ITEMS = ["The cat sat", "The cat didn't.", " ".join(["The cat didn't know the dog, w12 w3."] * 6)]
HEADS = {"num_key_value_heads": 2, "head_dim": 8}
CAPS = HEADS | {
    "attn_logit_softcapping": 0.5,
    "final_logit_softcapping": 2.0,
    "query_pre_attn_scalar": 1,
}


@pytest.fixture(autouse=True)
def trees_for_few_pieces(monkeypatch):
    monkeypatch.setattr("lmcompare.models.pretrained.causal._PIECES_WORTH_TREES", 0)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [("qwen2", HEADS), ("gemma", HEADS), ("mamba", {"state_size": 4})],
)
def test_a_family_matches_the_literal_version(tmp_path, architecture, settings):
    assert_literal(tiny_model(tmp_path, "bpe", architecture, **settings), ITEMS)


def test_gemma_2_keeps_its_cap_on_attention(tmp_path, monkeypatch):
    # Transformers 5.0 offers the fused attention for it, which has no cap.
    monkeypatch.setattr(transformers.Gemma2PreTrainedModel, "_supports_sdpa", True)
    assert_literal(tiny_model(tmp_path, "bpe", "gemma2", **CAPS), ITEMS)


def test_longrope_is_kept_within_its_first_length(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [8.0] * 4}
    tiny_model(tmp_path, "bpe", "phi3", original_max_position_embeddings=16, rope_parameters=rope)
    assert_literal(tmp_path, ITEMS, expected_window=16)
    assert "Past 16 word pieces" in CausalLM(str(tmp_path), window=30).notes()[1]


def test_mpt_reads_a_long_item_through_windows(tmp_path):
    tiny_model(tmp_path, "bpe", "mpt", max_seq_len=16)
    assert_literal(tmp_path, ITEMS, expected_window=16)


def test_a_roberta_decoder_keeps_two_positions_back(tmp_path):
    tiny_model(tmp_path, "bpe-masked", "roberta", is_decoder=True)
    assert_literal(tmp_path, ITEMS, expected_window=POSITIONS - 2)


def test_a_limit_that_is_not_known_fails_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(architectures, "_LENGTH_SETTINGS", ())
    model = CausalLM(str(tiny_model(tmp_path, "bpe", "mpt", max_seq_len=16)))
    with pytest.raises(ModelError, match=r"failed on \d+ word pieces at once.*smaller window="):
        model.word_scores(as_items(ITEMS[-1:]))


def test_capped_logits_are_made_a_few_rows_at_a_time(tmp_path, monkeypatch):
    model = CausalLM(str(tiny_model(tmp_path, "bpe", "gemma2", **CAPS)))
    five_rows = 5 * model._pieces.size
    monkeypatch.setattr("lmcompare.models.pretrained.network._SCORES_AT_ONCE", five_rows)
    sizes = []
    layer = model._network._module.get_output_embeddings()
    layer.register_forward_hook(lambda _, __, logits: sizes.append(logits.numel()))
    assert_literal(tmp_path, ITEMS)
    assert max(sizes) == five_rows
