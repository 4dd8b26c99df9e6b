import sys
from itertools import product

import numpy as np
import pytest

from lmcompare.errors import ModelError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.evaluation.spelling import Speller
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.word_scores import WordScores
from tests.plugins import Unigram
from tests.scorers import StandIn, pretrained_scorer
from tests.support import text_of, trained


def test_spellings_have_a_proper_distribution():
    """Over a and b, and one stand-in for all of the characters that the vocabulary lacks."""
    speller, others = Speller(["a", "b", "ab", "aab"]), sys.maxunicode + 1 - 3
    spellings = [
        "".join(letters) for length in range(9) for letters in product("ab?", repeat=length)
    ]
    total = sum(np.exp(speller.log_prob(word)) * others ** word.count("?") for word in spellings)
    assert 0.98 < total <= 1


def test_nonsense_does_not_beat_a_real_sentence(harbour):
    table = harbour("kn3", vocab_size=50).score(
        ["Blorp snizzle wug.", "Farmers need water.", "<unk> <unk> <unk>."], "item"
    )
    nonsense, real, free = table.surprisal
    assert nonsense > real > free


def test_a_word_is_the_sum_of_its_tokens_and_an_item_adds_its_ends(harbour):
    model, item = harbour("kn3"), 'The ferry is "old". The keeper comes, at noon.'
    tokens, by_word, whole = (model.score(item, by) for by in ("token", "word", "item"))
    for column in ("surprisal", "slot_surprisal"):
        known = by_word.unknown == 0
        np.testing.assert_allclose(
            by_word[column][known],
            tokens.groupby("word_id")[column].sum()[known.to_numpy()],
            atol=1e-5,
        )
    text = encoded(sentences_of(Item(item), model.tokenizer), model.vocabulary)
    ends = -model.model.chain_log_probs(text)[text.is_end].sum() / np.log(2)
    assert whole.surprisal[0] == pytest.approx(by_word.surprisal.sum() + ends, abs=1e-4)
    assert whole.slot_surprisal[0] == pytest.approx(by_word.slot_surprisal.sum(), abs=1e-4)
    assert list(by_word.sentence_in_item) == [1] * 4 + [2] * 5
    assert set(model.score(item, "word", one_sentence=True).sentence_in_item) == {1}


def test_chunks_change_nothing(harbour, monkeypatch):
    items = [f"The boat {'is ' * number}old." for number in range(9)]
    together = harbour("sp").score(items, "word")
    monkeypatch.setattr("lmcompare.trained.scorer.CHARACTERS_AT_ONCE", 30)
    np.testing.assert_allclose(
        harbour("sp").score(items, "word").slot_surprisal, together.slot_surprisal, atol=1e-4
    )


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (lambda count, items: np.zeros(count + 1) - 1, "gave 3 scores for the 2 words"),
        (lambda count, items: np.ones(count), "not all log-probabilities"),
        (lambda count, items: np.full(count, np.nan), "not all log-probabilities"),
        (lambda count, items: np.full(count, -float(len(items))), "depend on the other items"),
    ],
)
def test_a_pretrained_models_scores_are_checked(scores, message):
    class Reader(StandIn):
        def word_scores(self, items, uncorrected):
            return [
                WordScores(scores(len(item.text.split()), items), np.zeros(len(item.text.split())))
                for item in items
            ]

    with pytest.raises(ModelError, match=message):
        pretrained_scorer(Reader()).word_scores([Item("a b"), Item("c d e")], uncorrected=False)


@pytest.mark.parametrize(
    "leak",
    [lambda typed, start, stop: stop - start, lambda typed, start, _: typed[start - 1] == " "],
)
def test_the_audit_swaps_the_word_and_its_spacing_in_what_was_typed(leak):
    class ReadsTyped(Unigram):
        def scores(self, sentences):
            typed = sentences.as_typed()
            strings = np.repeat(typed.sentences, sentences.lengths)
            leaked = [
                start and leak(string, start, stop)
                for string, (start, stop) in zip(strings, typed.spans, strict=True)
            ]
            return super().scores(sentences) * (1 + np.array(leaked))[:, None]

    train = text_of("we do n't go / we do go")
    with pytest.raises(ModelError, match="peeks"):
        score_slots(
            trained(ReadsTyped, train),
            encoded(sentences_of(Item("We don't"), Tokenizer()), train.vocabulary),
        )
