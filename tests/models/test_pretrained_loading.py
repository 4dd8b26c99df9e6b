"""Folders whose scores would not be those of the model that the user means."""

import json

import numpy as np
import pytest

from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.models.pretrained.masked import MaskedLM
from tests.models.literal_lms import assert_literal, assert_refused, torch
from tests.tiny_models import as_items, tiny_bert, tiny_gpt2, tiny_model


def add_weights(folder, *names):
    from safetensors.torch import load_file, save_file

    path = folder / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(path).items()}
    save_file(weights | {name: torch.ones(2) for name in names}, path, {"format": "pt"})


def change_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(
        json.dumps(json.loads(path.read_text(encoding="utf-8")) | settings), encoding="utf-8"
    )


@pytest.mark.parametrize("file", ["adapter_config.json", "adapter_model.safetensors"])
@pytest.mark.parametrize("has_base", [True, False])
def test_an_adapter_is_refused_with_or_without_its_base(tmp_path, file, has_base):
    if has_base:
        tiny_gpt2(tmp_path)
    (tmp_path / file).write_text("{}", encoding="utf-8")
    assert_refused(CausalLM(str(tmp_path)), "holds an adapter.*merge_and_unload")


@pytest.mark.parametrize(
    "name",
    [
        "model.layers.0.self_attn.q_proj.lora_A.weight",
        "base_model.model.lm_head.lora_A.weight",
        "model.layers.0.self_attn.q_proj.bias",
        "model.layers.2.mlp.up_proj.weight",
        "layers.0.gate",
        "lm_head.bias",
    ],
)
def test_weights_that_would_be_left_out_are_refused(tmp_path, name):
    add_weights(tiny_model(tmp_path, "bpe", "llama"), name)
    assert_refused(CausalLM(str(tmp_path)), f"would leave out \\({name}, of 1 in all")


def test_old_buffers_and_other_heads_are_harmless(tmp_path):
    buffers = ["transformer.h.0.attn.masked_bias", "transformer.h.0.attn.bias"]
    add_weights(tiny_gpt2(tmp_path), *buffers, "v_head.summary.weight")
    assert_literal(tmp_path, ["The cat"])


def test_a_pooler_and_a_next_sentence_head_are_harmless(tmp_path):
    model = MaskedLM(str(tiny_bert(tmp_path)))
    (before,) = model.word_scores(as_items(["the cat"]))
    add_weights(tmp_path, "bert.pooler.dense.weight", "cls.seq_relationship.weight")
    np.testing.assert_allclose(
        model.word_scores(as_items(["the cat"]))[0].log_probs, before.log_probs
    )


def test_a_folder_has_no_revisions(tmp_path):
    model = CausalLM(str(tiny_gpt2(tmp_path)), revision="step1000")
    assert_refused(model, "leave out revision=step1000")


@pytest.mark.parametrize("model_type", ["novel", "gpt2"])
def test_a_model_with_code_of_its_own_is_refused(tmp_path, model_type):
    classes = {"AutoConfig": "novel.NovelConfig", "AutoModelForCausalLM": "novel.NovelModel"}
    change_config(tiny_gpt2(tmp_path), model_type=model_type, auto_map=classes)
    assert_refused(CausalLM(str(tmp_path)), "needs code of its own")


def test_code_that_transformers_has_taken_in_is_not_needed(tmp_path):
    change_config(tiny_gpt2(tmp_path), auto_map={"AutoModelForCausalLM": "old.Gpt2LMHeadModel"})
    assert_literal(tmp_path, ["The cat"])
