import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcompare.errors import InputError, ModelError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.pretrained import loading
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.models.pretrained.prefix_tree import lay_out
from lmcompare.text.items import Item
from tests import tiny_models
from tests.models.literal_lms import TOLERANCE, LiteralCausal, assert_literal, assert_refused
from tests.scorers import pretrained_scorer
from tests.support import text_of, trained
from tests.tiny_models import AWKWARD_ITEMS, POSITIONS, as_items, downloaded, tiny_model, typed_text

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")


@pytest.fixture(autouse=True)
def trees_for_few_pieces(monkeypatch):
    monkeypatch.setattr("lmcompare.models.pretrained.causal._PIECES_WORTH_TREES", 0)


@pytest.fixture(scope="module")
def tiny_llama(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("llama"), "sentencepiece", "llama")


# Transformers itself takes these for special pieces in a unigram model, so the literal version
# cannot read them.
ORDINARY_ITEMS = [item for item in AWKWARD_ITEMS if "<mask>" not in item]


@pytest.mark.parametrize("start", [True, False])
@pytest.mark.parametrize("boundary", [True, False])
@pytest.mark.parametrize("window", [2, 7, POSITIONS])
def test_words_match_the_literal_version(tiny_gpt2, tiny_llama, start, boundary, window):
    assert_literal(tiny_gpt2, AWKWARD_ITEMS, start=start, boundary=boundary, window=window)
    assert_literal(tiny_llama, ORDINARY_ITEMS, start=start, boundary=boundary, window=window)


@pytest.mark.parametrize(
    ("architecture", "settings", "supports_trees"),
    [
        ("gpt2", {}, True),
        ("gpt_neox", {}, True),
        ("opt", {"ffn_dim": 16, "word_embed_proj_dim": 8, "init_std": 0.4}, True),
        ("granite", {"logits_scaling": 3.0}, True),  # its output layer cannot be run alone
        ("bloom", {}, False),  # ALiBi
        ("mistral", {"sliding_window": 9, "num_key_value_heads": 2}, False),
        (
            "gpt_neo",
            {"attention_types": [[["global", "local"], 1]], "num_layers": 2, "window_size": 30},
            False,
        ),
    ],
)
def test_prefixes_are_shared_only_where_the_architecture_allows(
    tmp_path, architecture, settings, supports_trees
):
    tiny_model(tmp_path, "bpe", architecture, **settings)
    assert CausalLM(str(tmp_path))._network.supports_trees == supports_trees
    assert_literal(tmp_path, AWKWARD_ITEMS)


@given(
    st.lists(
        st.lists(st.sampled_from(["The", "cat", "cats", "é,", "😀"]), max_size=25).map(" ".join),
        max_size=6,
    )
)
def test_an_item_scores_the_same_in_any_batch(tiny_gpt2, items):
    model = CausalLM(str(tiny_gpt2))
    for item, scores in zip(items, model.word_scores(as_items(items)), strict=True):
        assert len(scores.log_probs) == len(scores.unknown) == len(item.split())
        np.testing.assert_allclose(
            scores.log_probs, model.word_scores(as_items([item]))[0].log_probs, atol=TOLERANCE
        )


@given(
    st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=8).map(tuple)),
    st.integers(1, 30),
    st.booleans(),
)
def test_a_layout_shows_each_piece_its_own_past_alone(sequences, nodes, as_trees):
    found = []
    for layout in lay_out(sequences, nodes, as_trees):
        assert layout.pieces.size <= nodes or (len(layout.pieces) == 1 and layout.visible is None)
        width = layout.pieces.shape[1]
        for index, path in layout.paths.items():
            found.append(index)
            assert len(path) == len(sequences[index])
            for depth, node in enumerate(path):
                in_view = (
                    slice(node % width + 1) if layout.visible is None else layout.visible[node]
                )
                assert tuple(layout.pieces[node // width, in_view]) == sequences[index][: depth + 1]
    assert sorted(found) == list(range(len(sequences)))


def test_a_shared_beginning_is_computed_once():
    (tree,) = lay_out([(1, 2, 3), (1, 5), (1, 2, 4), (1, 2), (1, 5)], 10, as_trees=True)
    assert tree.pieces.tolist() == [[1, 2, 3, 4, 5]]


def test_uncorrected_leaves_the_correction_out(tiny_gpt2):
    (plain,) = CausalLM(str(tiny_gpt2)).word_scores(as_items(["The cat didn't."]), uncorrected=True)
    np.testing.assert_allclose(
        plain.log_probs,
        LiteralCausal(tiny_gpt2).words("The cat didn't.", boundary=False),
        atol=1e-4,
    )


def test_only_corrected_probabilities_of_the_next_word_sum_to_at_most_one(tmp_path):
    """By brute force over every word of up to seven letters, after each of six contexts."""
    tiny_model(tmp_path, tiny_models.sentencepiece(["▁a", "▁b", "a", "b"]), "phi")
    network = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    network.lm_head.bias.data[
        :5
    ] = -30  # with no special pieces, these words hold most of the probability
    network.save_pretrained(tmp_path)
    words = [
        "".join(letters)
        for length in range(1, 8)
        for letters in itertools.product("ab", repeat=length)
    ]

    def totals(boundary):
        model = CausalLM(str(tmp_path), boundary=boundary)
        batches = [
            model.word_scores(as_items([f"{context} {word}" for word in words]))
            for context in words[:6]
        ]
        return [sum(np.exp(item.log_probs[1]) for item in batch) for batch in batches]

    corrected = totals(boundary=True)
    assert min(corrected) > 0.5 and max(corrected) <= 1
    assert max(totals(boundary=False)) > 1.1


def test_a_word_with_an_unknown_piece_is_marked(tiny_gpt2, tiny_llama):
    item = "the 😀 cat x😀 <unk> <|endoftext|>"
    assert CausalLM(str(tiny_llama)).word_scores(as_items([item]))[0].unknown.tolist() == [
        0,
        1,
        0,
        1,
        0,
        0,
    ]
    assert not CausalLM(str(tiny_gpt2)).word_scores(as_items([item]))[0].unknown.any()


def test_a_piece_that_spans_two_words_is_an_error_that_names_the_word(tmp_path):
    tiny_model(tmp_path, tiny_models.sentencepiece(["▁a", "▁of▁the"]), "gpt2")
    with pytest.raises(InputError, match="cannot score the word 'of' in 'a of the a'"):
        CausalLM(str(tmp_path)).word_scores(as_items(["a a", "a of the a"]))


def test_a_slot_sums_a_candidates_spellings_given_the_text_as_typed(tiny_gpt2):
    train, literal = text_of("the cat . zebra zebra quagga"), LiteralCausal(tiny_gpt2)
    ours = np.exp(
        trained(f"causal-lm:name={tiny_gpt2}", train).log_probs(
            typed_text(["The Dog didn't."], train.vocabulary)
        )
    )
    for slot, before in enumerate(["", "The", "The Dog", "The Dog did", "The Dog didn't"]):
        pieces = literal.tokenizer(before).input_ids
        row, expected = literal.next_piece(pieces, len(pieces)), {}
        for word in ("the", "cat", "."):
            names = [
                name for name in literal.tokenizer.vocab if name.removeprefix("Ġ").lower() == word
            ]
            expected[word] = row[literal.tokenizer.convert_tokens_to_ids(names)].sum()
        assert {"The", "Ġthe"} <= set(literal.tokenizer.vocab)
        rest = 1 - sum(expected.values())
        expected |= {"zebra": rest * 3 / 6, "quagga": rest * 2 / 6, "<unk>": rest / 6}
        np.testing.assert_allclose(
            ours[slot], [expected[word] for word in train.vocabulary.words], rtol=1e-3
        )


@pytest.mark.parametrize(("start", "window"), [(True, POSITIONS), (False, POSITIONS), (True, 5)])
def test_slots_slide_the_window_and_pass_the_audit(tiny_gpt2, start, window):
    text, literal = text_of(["w1 cat w23 , dog " * 12]), LiteralCausal(tiny_gpt2)
    model = trained(f"causal-lm:name={tiny_gpt2},start={start},window={window}", text)
    assert model.context == "left"
    ours = score_slots(model, text).log_prob
    for slot in range(1, 60, 5):
        pieces = literal.tokenizer(" ".join(text.words()[:slot])).input_ids
        expected = literal.next_piece(pieces, len(pieces), start, window)[
            literal.tokenizer.vocab["Ġcat"]
        ]
        assert ours[slot] == pytest.approx(np.log(expected), abs=TOLERANCE)


def test_a_blank_offers_whole_words(tiny_gpt2):
    model, literal = CausalLM(str(tiny_gpt2)), LiteralCausal(tiny_gpt2)
    pieces, vocab = literal.tokenizer("The").input_ids, literal.tokenizer.vocab
    inside, row = model.blank_log_probs("The ", " sat."), literal.next_piece(pieces, len(pieces))
    assert inside["cat"] == pytest.approx(np.log(row[vocab["Ġcat"]]), abs=1e-4)
    assert inside["."] == pytest.approx(np.log(row[vocab["."]]), abs=1e-4)
    assert "at" in vocab and not {"at", "Ġcat", "", "<|endoftext|>", "\ufffd"} & set(inside)
    first = literal.next_piece([], 0)[
        [vocab[name] for name in ("The", "ĠThe") if name in vocab]
    ].sum()
    assert model.blank_log_probs("", " cat")["The"] == pytest.approx(np.log(first), abs=1e-4)


def test_copies_share_the_network_and_do_not_carry_it(tiny_gpt2):
    model = trained(f"causal-lm:name={tiny_gpt2}", text_of("a b"))
    model.word_scores(as_items(["a b"]))
    assert len(pickle.dumps(model)) < 1000
    assert pickle.loads(pickle.dumps(model))._network is model._network


def test_a_folder_that_is_saved_again_is_loaded_again(tmp_path):
    model, train = CausalLM(str(tiny_model(tmp_path, "bpe", "gpt2"))), text_of("a")
    fingerprint, _ = model.prepare(train), model.word_scores(as_items(["The cat"]))
    tiny_model(tmp_path, "bpe", "gpt2", initializer_range=0.2)
    assert model.prepare(train) != fingerprint
    assert_literal(tmp_path, ["The cat"])


def test_the_wrong_kind_of_model_is_refused(tiny_bert, tmp_path):
    assert_refused(CausalLM(str(tiny_bert)), "is a masked language model; use masked-lm:name=")
    transformers.T5Config().save_pretrained(tmp_path)
    assert_refused(CausalLM(str(tmp_path)), "neither causal nor masked")


def test_a_network_that_looks_ahead_is_refused(tmp_path):
    assert_refused(
        CausalLM(str(tiny_model(tmp_path, "bpe", "bert-generation"))), "sees the words after"
    )


def test_a_folder_with_no_tokeniser_is_refused(tmp_path):
    for file in tiny_model(tmp_path, "bpe", "gpt2").glob("tokenizer*"):
        file.unlink()
    assert_refused(CausalLM(str(tmp_path)), "has no tokeniser")


def test_a_model_with_no_start_token_needs_start_false(tmp_path):
    tokenizer = tiny_models.letters([])
    model = CausalLM(str(tiny_model(tmp_path, tokenizer, "gpt2")))
    assert_refused(model, "start=false")
    assert np.isnan(
        replace(model, start=False).word_scores(as_items(["The cat"]))[0].log_probs
    ).tolist() == [
        True,
        False,
    ]


def test_offline_with_no_cached_model_says_what_to_do(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert_refused(
        CausalLM("nobody/nothing"), "cannot load nobody/nothing: check the name.*go online once"
    )


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    assert_refused(CausalLM("nobody/nothing"), "`hf` extra")


def test_a_missing_device_fails_the_model_only_at_use(tiny_gpt2):
    model = CausalLM(str(tiny_gpt2), device="cuda:99")
    assert model.prepare(text_of("a"))
    with pytest.raises(ModelError, match="cannot use the device 'cuda:99'"):
        model.word_scores(as_items(["a"]))


def test_half_precision_is_used_only_if_asked_and_is_warned_of(tiny_gpt2):
    full, half = CausalLM(str(tiny_gpt2)), CausalLM(str(tiny_gpt2), dtype="bfloat16")
    error = np.abs(
        half.word_scores(as_items(["The cat sat"]))[0].log_probs
        - full.word_scores(as_items(["The cat sat"]))[0].log_probs
    )
    assert 1e-4 < error.max() < 1
    (warning,) = half.warnings()
    assert "dtype=bfloat16" in warning and "whole bits" in warning
    assert "dtype=bfloat16" in half.rounding().hint
    assert not full.warnings() and not full.rounding().hint


def test_a_failed_check_names_the_low_precision(tiny_gpt2, monkeypatch):
    text = text_of("the cat")
    model = trained(f"causal-lm:name={tiny_gpt2},dtype=bfloat16", text)
    # Whether real rounding fails a check depends on the machine.
    for module in ("evaluation.audit", "trained.pretrained_scorer"):
        monkeypatch.setattr(f"lmcompare.{module}.agree", lambda *_: False)
    with pytest.raises(ModelError, match=r"peeks.*dtype=bfloat16"):
        score_slots(model, text)
    with pytest.raises(ModelError, match=r"other items.*dtype=bfloat16"):
        pretrained_scorer(model).word_scores([Item("the cat"), Item("a cat")])


def test_an_overflow_in_half_precision_names_the_dtype(tmp_path):
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_model(tmp_path, "bpe", "gpt2"))
    network.transformer.wpe.weight.data[:, 0] = 1e5  # more than float16 can hold
    network.save_pretrained(tmp_path)
    assert np.isfinite(CausalLM(str(tmp_path)).word_scores(as_items(["cat"]))[0].log_probs).all()
    with pytest.raises(ModelError, match="NaN under dtype=float16; use dtype=float32"):
        CausalLM(str(tmp_path), dtype="float16").word_scores(as_items(["cat"]))


def test_each_clitic_owns_its_piece(tmp_path):
    clitics = ["'s", "'re", "'ve", "'m", "'ll", "'d"]
    tokenizer = tiny_models.byte_level_bpe(text=[f"w1{clitic}" for clitic in clitics])
    tiny_model(tmp_path, tokenizer, "gpt2")
    train = text_of([" ".join(["w", *clitics])])
    model = trained(f"causal-lm:name={tmp_path}", train)
    ours = model.log_probs(typed_text(["w's"], train.vocabulary))[1]
    literal = LiteralCausal(tmp_path)
    row = literal.next_piece(literal.tokenizer("w").input_ids, 1)
    for clitic in clitics:
        expected = np.log(row[literal.tokenizer.vocab[clitic]])
        assert ours[train.vocabulary.ids[clitic]] == pytest.approx(expected, abs=TOLERANCE)


def test_distilgpt2_matches_the_literal_version(one_thread):
    assert_literal(downloaded("distilbert/distilgpt2"), AWKWARD_ITEMS, window=POSITIONS)
    assert CausalLM("distilbert/distilgpt2")._network.supports_trees
