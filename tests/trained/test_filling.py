"""`fill` with our own models."""

import itertools

import numpy as np
import pytest

import lmcompare
from lmcompare.errors import InputError
from lmcompare.text.encoded import Text
from lmcompare.text.frame import Frame

LONG_WORD = "xylophonist"


def chance(model, before, word):
    return 2 ** -model.score(before + word).surprisal.iloc[-1]


@pytest.mark.parametrize("mark", ["", "."])
def test_a_model_on_words_offers_its_best_words_and_heeds_a_closing_mark(harbour, mark):
    model = harbour("kn3")
    words = [word for word in model.vocabulary.words if word.isalnum()]
    scored = model.score([f"The keeper climbs the {word}{mark}" for word in words])
    expected = dict(zip(words, 2 ** -scored.surprisal[scored.word_id == 5], strict=True))
    table = model.fill(f"The keeper climbs the ___{mark}", 15)
    best = sorted(expected.values(), reverse=True)[:15]
    np.testing.assert_allclose(table.probability, best, rtol=1e-4)
    np.testing.assert_allclose(table.probability, table.word.map(expected), rtol=1e-4)


@pytest.mark.parametrize("spec", ["kn3", "kn3-both"])
def test_no_marks_and_no_unk_are_offered(harbour, spec):
    model = harbour(spec)
    offered = model.fill("The ferry leaves ___", len(model.vocabulary)).word
    assert set(offered) == {word for word in model.vocabulary.words if word.isalnum()}


@pytest.mark.parametrize("mark", ["", "."])
def test_a_model_on_pieces_equals_brute_force(mark):
    random = np.random.default_rng(0)
    texts = [
        " ".join("".join(random.choice(list("ab"), random.integers(1, 6))) for _ in range(4)) + "."
        for _ in range(200)
    ]
    model = lmcompare.train("kn2", texts=texts, pieces=300)
    words = ["".join(word) for size in range(1, 9) for word in itertools.product("ab", repeat=size)]
    scored = model.score([f"ab {word}" for word in words])
    chances = 2 ** -scored.surprisal[scored.word_id == 2].to_numpy()
    if mark:
        cut = model.vocabulary.cutter.cut
        text = Text.from_words([cut("ab") + cut(word) for word in words], model.vocabulary)
        after_words = np.exp(model.model.next_log_probs(text)[text.is_end])
        chances *= after_words[:, model.vocabulary.encode([".", ".▁"])].sum(axis=1)
    expected = dict(zip(words, chances, strict=True))
    table = model.fill(f"ab ___{mark}", 50)
    assert max(len(model.vocabulary.cutter.cut(word)) for word in table.word) > 1
    offered = table[table.word.isin(words)]  # the others have letters that it never saw
    best = sorted(expected.values(), reverse=True)[: len(offered)]
    assert len(offered) > 25
    np.testing.assert_allclose(offered.probability, best, rtol=1e-4)
    np.testing.assert_allclose(offered.probability, offered.word.map(expected), rtol=1e-4)


def test_a_word_of_several_pieces_can_come_first():
    common = [f"{one}{two} " * 30 for one, two in itertools.product("bcdfghjk", "aeiou")]
    ending = [
        f"We met the {word} {number}." for number, word in enumerate([LONG_WORD] * 9 + ["ba"])
    ]
    model = lmcompare.train("kn5", texts=[*common, *ending], pieces=300)
    assert len(model.vocabulary.cutter.cut(LONG_WORD)) > 4
    best = model.fill("We met the ___", 1)
    assert best.word[0] == LONG_WORD
    assert best.probability[0] == pytest.approx(chance(model, "We met the ", LONG_WORD), rel=1e-4)


@pytest.mark.parametrize("spec", ["kn3", "kn3-both"])
def test_another_choice_changes_nothing_among_the_rest(harbour, spec):
    model, frame = harbour(spec), "The ___ leaves at noon."
    two = model.fill(frame, choices=["baker", "ferry"]).set_index("word")
    four = model.fill(frame, choices=["baker", "ferry", "old boat", "cockatoo"]).set_index("word")
    assert list(two) == ["probability", "rank", "surprisal"]
    np.testing.assert_allclose(four.surprisal[two.index], two.surprisal, rtol=1e-6)
    odds = [table.probability.ferry / table.probability.baker for table in (two, four)]
    assert odds[0] == pytest.approx(odds[1])
    assert four.probability.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("typed", "mark"),
    [("a ___.", "."), ('a ___?"', "?"), ("a ___ !", "!"), ("a ___", ""), ("a ___, b.", "")],
)
def test_a_mark_closes_a_frame_only_if_no_word_follows(typed, mark):
    assert Frame.of(typed).closing_mark == mark


@pytest.mark.parametrize("typed", ["no blank", "___ and ___", "caf___", "___é", "дом___"])
def test_a_frame_has_one_blank_that_is_a_whole_word(typed):
    with pytest.raises(InputError):
        Frame.of(typed)
