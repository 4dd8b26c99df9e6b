import re

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import lmcompare
from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import ModelError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.abilities import predicts_next
from lmcompare.models.specs import ModelSpec
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.training.recipe import Recipe
from lmcompare.training.trainer import Trainer
from tests.support import markov_lines, markov_texts, text_of, trained, trained_model, write

SPEC = "mixture:members=kn2-both+kn3+kn1"


def test_weights_maximise_the_development_likelihood():
    train, dev = markov_texts(test=80)
    model = trained(SPEC, train, dev)
    members = np.array([member.log_probs(dev) for member in model.trained_members], float)

    def mixed(weights):
        return log_softmax(np.tensordot(weights, members, 1), axis=1)

    def loss(weights):
        return (
            -mixed(weights)[np.arange(len(dev.tokens)), dev.tokens].sum()
            + 0.5 * ((weights - 1 / 3) ** 2).sum()
        )

    np.testing.assert_allclose(
        model.weights_, minimize(loss, np.zeros(3), method="Powell").x, atol=5e-3
    )
    np.testing.assert_allclose(model.log_probs(dev), mixed(model.weights_), atol=1e-4)


def test_with_no_development_text_it_tunes_on_the_tail_and_refits_on_all():
    train, test = markov_texts()
    model = trained(SPEC, train)
    np.testing.assert_array_equal(model.weights_, trained(SPEC, *hold_out_tail(train)).weights_)
    np.testing.assert_array_equal(
        model.trained_members[1].log_probs(test), trained("kn3", train).log_probs(test)
    )


def test_members_already_trained_are_reused():
    train, dev = markov_texts()
    trainer = Trainer(train, dev, Tokenizer())
    sp, mixture = (
        trainer.trained(Recipe(ModelSpec.of(spec), train, 0))
        for spec in ("sp:rate=1", "mixture:members=sp")
    )
    assert mixture.model.trained_members[0] is sp.model


def test_the_cache_alone_finds_bursts():
    def bursts(seed):
        return [
            f"w{word} w{word}"
            for word in np.random.RandomState(seed).randint(40, size=30).repeat(20)
        ]

    train = text_of(bursts(0) + bursts(1))
    dev, test = (text_of(bursts(seed), train.vocabulary) for seed in (2, 3))
    model = trained("mixture:members=uniform,cache_half_life=10", train, dev)
    assert np.exp(-score_slots(model, test).log_prob.mean()) == pytest.approx(
        len(train.vocabulary), rel=1e-4
    )
    assert np.exp(-score_slots(model, test, "online").log_prob.mean()) < 5


def test_its_context_is_its_widest_members():
    contexts = [
        ModelSpec.of(f"mixture:members={m}").build().context
        for m in ("kn1+uniform", "kn1+kn3", "kn3+sp")
    ]
    assert contexts == ["none", "left", "both"]


def test_left_to_right_members_give_a_log_linear_next_word():
    train, dev = markov_texts(test=80)
    model = trained("mixture:members=kn3+tests.plugins:Bigram", train, dev)
    members = np.array([member.next_log_probs(dev) for member in model.trained_members], float)

    def mixed(weights):
        return log_softmax(np.tensordot(weights, members, 1), axis=1)

    def loss(weights):
        return (
            -mixed(weights)[np.arange(members.shape[1]), dev.with_ends()].sum()
            + 0.5 * ((weights - 0.5) ** 2).sum()
        )

    np.testing.assert_allclose(
        model.next_weights_, minimize(loss, np.zeros(2), method="Nelder-Mead").x, atol=5e-3
    )
    np.testing.assert_allclose(model.next_log_probs(dev), mixed(model.next_weights_), atol=1e-4)
    assert (predicts_next(model), predicts_next(trained(SPEC, train, dev))) == (True, False)


def test_a_member_of_two_nested_mixtures_learns_each_sentence_once(tmp_path):
    train, test = markov_texts()
    spec = {"name": "mixture", "settings": {"members": ["mixture:members=sp+kn2-both", "sp"]}}
    original = trained_model(spec, train)
    original.save(tmp_path / "model")  # which gives each use of `sp` an object of its own
    loaded = lmcompare.load(tmp_path / "model")
    scores = [score_slots(each.model, test, "online").log_prob for each in (original, loaded)]
    np.testing.assert_array_equal(*scores)


def test_it_repeats_its_members_warnings(tmp_path):
    arpa = write(tmp_path / "text.txt", markov_lines(200, 5)).with_suffix(".arpa")
    lmcompare.train("kn2", train=tmp_path / "text.txt", tokenized=True).save_arpa(arpa)
    arpa.write_text(arpa.read_text(encoding="utf-8").replace("<unk>", "rare"), encoding="utf-8")
    model = trained(
        {"name": "mixture", "settings": {"members": [f"arpa:path={arpa}", "kn2"]}}, *markov_texts()
    )
    assert model.warnings()[0].startswith(f"Its member arpa:path={arpa}: The file has no <unk>")


def test_a_pretrained_member_is_weighed_on_the_held_out_tail_as_typed(tiny_gpt2, tmp_path):
    lines = [line.title() for line in markov_lines(60, 1, longest=8)]
    spec = {"name": "mixture", "settings": {"members": [f"causal-lm:name={tiny_gpt2}", "uniform"]}}
    # Both texts give the same five words, and with fewer the context hardly moves the weights.
    settings = {"train": write(tmp_path / "train.txt", lines), "tokenized": True, "vocab_size": 5}
    on_the_tail = lmcompare.train(spec, **settings).model
    head = {"train": write(tmp_path / "head.txt", lines[:57])}
    dev = write(tmp_path / "dev.txt", lines[57:])
    on_the_same_text = lmcompare.train(spec, **settings | head, dev=dev, keep_repeats=True).model
    np.testing.assert_allclose(on_the_tail.weights_, on_the_same_text.weights_, atol=1e-5)


def test_it_tells_members_of_one_family_apart():
    members = [{"name": "sp", "settings": {"rate": rate}} for rate in (0.5, 2)]
    model = trained({"name": "mixture", "settings": {"members": members}}, *markov_texts())
    assert re.match(r"Frozen weights: sp:rate=0.5 \S+, sp:rate=2 ", model.notes()[0])


def test_a_member_with_no_parameter_count_leaves_the_mixture_without_one():
    assert (
        trained("mixture:members=kn2+tests.plugins:Unigram", *markov_texts()).parameters() is None
    )


def test_it_names_the_member_that_failed():
    pytest.importorskip("torch")
    with pytest.raises(ModelError, match="its member lstm:rate=1e30 failed: its loss diverged"):
        trained("mixture:members=kn2+lstm:rate=1e30", *markov_texts())
