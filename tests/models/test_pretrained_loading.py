"""Folders whose scores would not be those of the model that the user means."""

import json
from unittest.mock import MagicMock

import numpy as np
import pytest

from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.models.pretrained.masked import MaskedLM
from tests.models.literal_lms import LiteralCausal, assert_literal, assert_refused, torch
from tests.tiny_models import (
    as_items,
    byte_level_bpe,
    downloaded,
    tiny_bert,
    tiny_gpt2,
    tiny_model,
    wrapped,
)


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


def test_a_weight_is_not_taken_for_an_adapter_by_its_name(tmp_path):
    add_weights(tiny_model(tmp_path, "bpe", "llama"), "vision_model.vision_adapter.mlp.fc1.weight")
    assert_literal(tmp_path, ["The cat"])


def test_an_old_mistral_tokeniser_is_mended(tmp_path):
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

    # transformers mends only those of over 100,000 pieces.
    names = [
        "<s>",
        *sorted(pre_tokenizers.ByteLevel.alphabet()),
        "'T",
        *map(str, range(10, 100_010)),
    ]
    backend = Tokenizer(models.BPE({name: n for n, name in enumerate(names)}, [("'", "T")]))
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(r"(?i:'t)|[^\r\n\p{L}\p{N}]?\p{L}+"), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    tiny_model(tmp_path, wrapped(backend, bos_token="<s>"), "mistral", num_key_value_heads=2)
    change_config(tmp_path, transformers_version="4.50.0")
    assert len(set(backend.encode("'The").word_ids)) == 2
    assert len(set(CausalLM(str(tmp_path))._pieces.encode("'The").word_ids)) == 1


def test_a_tokeniser_that_loses_spaces_is_refused(tmp_path):
    from tokenizers import pre_tokenizers

    tokenizer = byte_level_bpe()
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tiny_model(tmp_path, tokenizer, "llama")
    assert_refused(CausalLM(str(tmp_path)), "loses the spaces.*upgrade transformers")


@pytest.mark.parametrize(
    ("error_class", "message"),
    [("GatedRepoError", "is gated.*hf auth login"), ("RepositoryNotFoundError", "hf auth login")],
)
def test_a_gated_or_private_model_needs_a_token(monkeypatch, error_class, message):
    from huggingface_hub import errors

    def deny(*arguments, **options):
        raise getattr(errors, error_class)("401 Client Error", response=MagicMock())

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", deny)
    monkeypatch.setattr("transformers.utils.hub.hf_hub_download", deny)
    assert_refused(CausalLM(f"somebody/{error_class}"), message)


def test_a_quantised_folder_is_refused_as_such(tmp_path):
    change_config(
        tiny_gpt2(tmp_path / "a"), quantization_config={"quant_method": "gptq", "bits": 4}
    )
    assert_refused(CausalLM(str(tmp_path / "a")), "is quantised")
    (tmp_path / "model-q4.gguf").write_bytes(b"GGUF")
    assert_refused(CausalLM(str(tmp_path)), "is quantised")


def test_lack_of_memory_is_given_as_the_cause(tmp_path, monkeypatch):
    tiny_gpt2(tmp_path)
    monkeypatch.setattr(
        "transformers.AutoModelForCausalLM.from_pretrained", lambda *_, **__: torch.empty(2**60)
    )
    assert_refused(CausalLM(str(tmp_path)), "does not fit in memory.*dtype=bfloat16")


def test_pythia_gives_the_literal_scores(one_thread):
    name = downloaded("EleutherAI/pythia-70m")
    literal = LiteralCausal(name)
    literal.network.float()
    # Its network has more rows than its tokeniser has pieces.
    unused = literal.network.config.vocab_size - len(literal.spaced)
    literal.spaced = np.pad(literal.spaced, (0, unused))
    literal.is_end = np.pad(literal.is_end, (0, unused))
    texts = ["The keys to the cabinet were rusty.", "Cockatoos don't yawn"]
    for text, scores in zip(texts, CausalLM(name).word_scores(as_items(texts)), strict=True):
        np.testing.assert_allclose(scores.log_probs, literal.words(text), atol=0.01)
