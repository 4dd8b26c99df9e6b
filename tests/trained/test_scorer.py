"""What a scorer says of a model, and the hashes by which tasks find that versions are the same."""

from collections import defaultdict

import numpy as np
import pytest

import lmcompare
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.text import word_scores
from lmcompare.text.items import NO_SPACE, Item
from tests import tiny_models
from tests.scorers import pretrained_scorer


def hashes(scorer, *items):
    items = [Item(item) if isinstance(item, str) else item for item in items]
    return [scores.tokens for scores in scorer.word_scores(items)]


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    """A tokeniser that has the piece `,\\n`, which runs on over the gap after a word."""
    pytest.importorskip("transformers")
    from tokenizers import AddedToken

    tokenizer = tiny_models.byte_level_bpe()
    tokenizer.add_tokens([AddedToken(",\n", normalized=False)])
    folder = tiny_models.tiny_model(tmp_path_factory.mktemp("causal"), tokenizer, "gpt2")
    return pretrained_scorer(CausalLM(str(folder)))


def test_words_hash_alike_just_where_their_tokens_are_the_same(harbour):
    blorp, blorps, boat, upper, comma = hashes(
        harbour("kn2").scorer(),
        "The blorp is old.",
        "The blorps is old.",
        "The boat is old.",
        "The BOAT is old.",
        "The boat, is old.",
    )
    assert blorp.dtype == np.uint64
    assert list(blorp == blorps) == list(boat == upper) == [True] * 4
    assert list(blorp == boat) == list(boat == comma) == [True, False, True, True]


def test_the_order_of_tokens_and_a_sentences_start_are_in_the_hash(harbour):
    scorer = harbour("kn2").scorer()
    before, after = hashes(scorer, "The ,boat", "The boat,")
    assert before[1] != after[1]
    text = "The boat is old. The ferry is old."
    two, one = hashes(scorer, text, Item(text, one_sentence=True))
    assert list(np.flatnonzero(two != one)) == [4]


def test_a_pretrained_models_words_hash_with_their_gaps_and_ends(causal):
    spaced, longer, broken, joined, open_ended = hashes(
        causal,
        "we row home",
        "we row home now",
        "we row\nhome",
        f"we row{NO_SPACE}home",
        Item("we row home", open_ended=True),
    )
    assert list(spaced) == list(longer[:3])
    assert list(spaced == broken) == list(spaced == open_ended) == [True, True, False]
    assert list(spaced == joined) == [True, False, False]


@pytest.mark.parametrize("plain", [False, True])
def test_equal_hashes_up_to_a_word_mean_equal_scores(causal, plain):
    random = np.random.RandomState(0)
    items = []
    for _ in range(300):
        words = random.choice(["the", "th", "e", "cat,", "猫"], random.randint(1, 4))
        gaps = random.choice([" ", "\n", NO_SPACE], len(words))
        text = "".join(gap + word for gap, word in zip(gaps, words, strict=True))[1:]
        items.append(Item(text, open_ended=bool(random.randint(2))))
    by_hashes = defaultdict(list)
    for scores in causal.word_scores(list(dict.fromkeys(items)), plain):
        for word, log_prob in enumerate(scores.log_probs):
            by_hashes[tuple(scores.tokens[: word + 1])].append(log_prob)
    assert sum(len(alike) > 1 for alike in by_hashes.values()) > 20
    assert max(np.ptp(alike) for alike in by_hashes.values()) < 1e-4


def test_hashes_are_stored_and_older_scores_have_none(harbour):
    scored = harbour("kn2").scorer().word_scores([Item("The boat is old."), Item("We row.")])
    arrays = word_scores.as_arrays(scored)
    again = word_scores.from_arrays(arrays)
    assert list(again[1].tokens) == list(scored[1].tokens)
    del arrays["tokens"]
    assert word_scores.from_arrays(arrays)[1].tokens is None


def test_a_line_break_is_a_space_to_our_models(harbour):
    scorer = harbour("kn3").scorer()
    broken, spaced = Item("The boat\nis old\nThe ferry"), Item("The boat is old The ferry")
    np.testing.assert_equal(*scorer.word_scores([broken, spaced]))
    assert scorer.as_seen(broken) == scorer.as_seen(spaced)


def test_repeated_items_get_their_scores_in_order(harbour):
    scorer = harbour("kn2").scorer()
    items = [Item("The boat"), Item("We row home"), Item("The boat")]
    assert [len(scores.log_probs) for scores in scorer.word_scores(items)] == [2, 3, 2]
    assert [len(rows) for rows in scorer.token_rows(items)] == [2, 3, 2]


@pytest.mark.parametrize(
    ("spec", "pieces", "scores_words"),
    [("kn2-both", 300, False), ("kn2-both", None, True), ("kn2", 300, True)],
)
def test_a_two_sided_model_on_pieces_scores_no_words(spec, pieces, scores_words):
    text = "The ferry leaves the harbour at noon. Farmers need water for barley. " * 3
    model = lmcompare.train(spec, texts=[text], **({"pieces": pieces} if pieces else {}))
    assert model.scorer().scores_words is scores_words
