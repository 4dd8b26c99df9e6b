"""A Hugging Face model that the user holds is scored as it is, and comes back unchanged."""

import gc
import random

import numpy as np
import pandas as pd
import pytest

import lmcompare
from lmcompare import score_store
from lmcompare.errors import InputError
from tests.models.literal_lms import LiteralCausal, LiteralMasked, torch, transformers
from tests.support import CORPORA

pytestmark = pytest.mark.usefixtures("one_thread")

TEXT = "The cat sat on the mat, and the dog didn't."
TASK = {"name": "perplexity", "path": pd.DataFrame({"text": [TEXT * 4]})}


def loaded(folder, auto_class="AutoModelForCausalLM"):
    network = getattr(transformers, auto_class).from_pretrained(folder)
    return network, transformers.AutoTokenizer.from_pretrained(folder)


def bits_per_byte(model, **settings):
    table = lmcompare.evaluate([model], tasks=[TASK], quiet=True, **settings)
    return table.set_index("metric").value["bits_per_byte"]


def learned(folder, between_steps):
    """Train with dropout, a frozen layer, and gradients that build up over two steps."""
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    network, tokenizer = loaded(folder)
    network.train()
    network.transformer.h[0].mlp.eval().requires_grad_(False)
    optimiser = torch.optim.AdamW(network.parameters(), lr=0.01)
    for step in range(4):
        batch = tokenizer(
            TEXT[random.randrange(9) : np.random.randint(30, 40)], return_tensors="pt"
        )
        network(**batch, labels=batch.input_ids).loss.backward()
        between_steps(step, network, tokenizer)
        if step % 2:
            optimiser.step()
            optimiser.zero_grad()
    return network, tokenizer


def test_a_model_scored_while_it_trains_learns_exactly_the_same(tiny_gpt2):
    scores = []

    def score(step, network, tokenizer):
        model = lmcompare.load((network, tokenizer))
        model.score(TEXT, quiet=True)
        model.fill("The ___", top=1)
        if step % 2:
            scores.append(bits_per_byte(model))

    threads = torch.get_num_threads()
    undisturbed, tokenizer = learned(tiny_gpt2, lambda *_: None)
    scored, used_tokenizer = learned(tiny_gpt2, score)
    assert scores[1] < scores[0]
    for ours, theirs in zip(scored.parameters(), undisturbed.parameters(), strict=True):
        assert torch.equal(ours, theirs) and ours.requires_grad == theirs.requires_grad
    for ours, theirs in zip(scored.modules(), undisturbed.modules(), strict=True):
        assert (type(ours), ours.training) == (type(theirs), theirs.training)
        assert not (ours._forward_hooks or ours._forward_pre_hooks or "forward" in vars(ours))
    assert scored.config.to_dict() == undisturbed.config.to_dict()
    assert used_tokenizer("<|endoftext|>").input_ids == tokenizer("<|endoftext|>").input_ids
    assert torch.get_num_threads() == threads


def test_it_is_scored_as_its_folder_is_and_nothing_is_stored(tiny_gpt2, tmp_path):
    network, tokenizer = loaded(tiny_gpt2)
    model = lmcompare.load((network.train(), tokenizer), stride=40)
    before = bits_per_byte(model, out=tmp_path / "r")
    words = model.score(TEXT, quiet=True).surprisal
    assert not score_store.folder().exists()
    assert before == pytest.approx(bits_per_byte(f"{tiny_gpt2}:stride=40"), rel=1e-5)
    literal = LiteralCausal(tiny_gpt2).words(TEXT)
    np.testing.assert_allclose(words, -np.array(literal) / np.log(2), atol=1e-3)

    network.transformer.ln_f.weight.data.zero_()  # The bias is 0 too, so each piece is as likely.
    pieces = len(tokenizer(TEXT * 4).input_ids)
    uniform = pieces * np.log2(len(tokenizer)) / len(TEXT * 4)
    assert bits_per_byte(model, out=tmp_path / "r") == pytest.approx(uniform, rel=1e-5)


def test_two_models_in_memory_take_part_beside_ours(tiny_gpt2, tiny_bert):
    pairs = loaded(tiny_gpt2), loaded(tiny_gpt2), loaded(tiny_bert, "AutoModelForMaskedLM")
    pairs[1][0].transformer.ln_f.weight.data *= 2
    models = [lmcompare.load(pair) for pair in pairs]
    gc.collect()
    table = lmcompare.evaluate(
        [*models, "kn2"], corpus=CORPORA / "harbour.txt", sizes="all", tasks="slots", quiet=True
    )
    perplexities = table[table.metric == "perplexity"]
    assert perplexities.model.nunique() == perplexities.value.nunique() == 4


def test_what_is_no_language_model_gets_one_line(tiny_gpt2, tmp_path):
    network, tokenizer = loaded(tiny_gpt2)
    for source, message in [
        ((torch.nn.Linear(2, 2), tokenizer), "a Linear is no causal or masked language model"),
        ((network.transformer, tokenizer), "a GPT2Model is no causal"),
        ((tokenizer, network), "is no causal"),
        ((network, "gpt2"), "a str is no Hugging Face tokeniser"),
        (network, r"give \(model, tokenizer\)"),
        (7, "is no causal"),
    ]:
        with pytest.raises(InputError, match=message) as refusal:
            lmcompare.load(source)
        assert "\n" not in str(refusal.value)
    with pytest.raises(InputError, match="save_pretrained"):
        lmcompare.load((network, tokenizer)).save(tmp_path / "saved")


def test_by_token_gives_a_causal_models_own_pieces(tiny_gpt2):
    literal = LiteralCausal(tiny_gpt2)
    pieces = literal.tokenizer("The zebu sat.").input_ids
    rows = np.array([literal.next_piece(pieces, place) for place in range(len(pieces))])
    chosen = rows[np.arange(len(pieces)), pieces]
    table = lmcompare.load(str(tiny_gpt2)).score("The zebu sat.", "token", quiet=True)
    assert table.token.tolist() == literal.tokenizer.convert_ids_to_tokens(pieces)
    assert table.groupby("word_id").token.sum().tolist() == ["The", "Ġzebu", "Ġsat."]
    assert table.word.unique().tolist() == ["The", "zebu", "sat."]
    np.testing.assert_allclose(table.surprisal, -np.log2(chosen), atol=1e-3)
    assert table["rank"].tolist() == (1 + (rows > chosen[:, None]).sum(axis=1)).tolist()
    unopened = lmcompare.load(f"{tiny_gpt2}:start=false").score("The cat", "token", quiet=True)
    assert unopened.surprisal.isna().tolist() == unopened["rank"].isna().tolist() == [True, False]


def test_by_token_gives_a_masked_models_own_pieces(tiny_bert):
    table = lmcompare.load(str(tiny_bert)).score("the w12 sat", "token", quiet=True)
    assert table.token.tolist() == ["the", "w1", "##2", "sat"]
    expected = -LiteralMasked(tiny_bert).words("the w12 sat", 18) / np.log(2)
    np.testing.assert_allclose(table.groupby("word_id").slot_surprisal.sum(), expected, atol=1e-3)
