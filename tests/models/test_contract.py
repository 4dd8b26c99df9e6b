"""What holds for every registered model."""

from copy import deepcopy
from importlib.util import find_spec

import numpy as np
import pytest

import lmcompare
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models import registry
from lmcompare.models.abilities import Composite, OnePass, learns_online
from lmcompare.models.ngram.arpa_writer import write_arpa
from lmcompare.models.specs import ModelSpec
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import TrainedModel
from tests.support import (
    CORPORA,
    markov_lines,
    markov_texts,
    text_of,
    trained,
    trained_model,
    with_token,
)

# The n-grams' names are two classes. These have each class's lowest and highest order,
# and both kinds of context.
NGRAMS = ["kn1", "kn3", "kn6-both", "gt1", "gt6", "gt2-both"]
ALL_NGRAMS = [name for name in registry.BUILT_IN if name.startswith(("kn", "gt"))]
NAMES = [name for name in registry.BUILT_IN if name in NGRAMS or name not in ALL_NGRAMS]
VARIANTS = [
    "sp:lesion=direct",
    "sp:lesion=associative",
    "sp:lesion=right",
    "lstm:tied=false",
    "baselines.neighbours:Neighbours",
]
FAMILIES = ["kn3", "gt3-both", "logreg", "logreg-classes", "logreg-sgd", "sp", "sp-plus", "mixture"]
NETWORKS = ["lstm", "lstm:tied=false", "lstm-both", "transformer"]
ON_PIECES = [f"{name} on pieces" for name in [*FAMILIES, *NETWORKS]]
NEEDS_OUTSIDE_HELP = {"arpa", "causal-lm", "masked-lm", "clauses", "clauses-floor"}
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="the neural extra is not installed")


def with_skips(names):
    neural = ("lstm", "transformer")
    return [
        pytest.param(name, marks=needs_torch) if name.startswith(neural) else name for name in names
    ]


@pytest.fixture(scope="module", params=with_skips([*NAMES, *VARIANTS, *ON_PIECES]))
def case(request, tmp_path_factory):
    spec, (train, test) = request.param, markov_texts()
    if spec in ON_PIECES:
        spec = spec.split()[0]
        dataset = load_dataset(DataSettings(corpus=CORPORA / "harbour.txt", pieces=320))
        train, test = dataset.train[:20], dataset.test[:2]
    elif spec.startswith("clauses"):
        dataset = load_dataset(DataSettings(corpus="clauses"))
        train, test = dataset.train[:40], dataset.test[:4]
        spec += ":epochs=20,rates=0.1" * (spec == "clauses")
    elif spec == "causal-lm":
        spec += f":name={request.getfixturevalue('tiny_gpt2')}"
    elif spec == "masked-lm":
        spec += f":name={request.getfixturevalue('tiny_bert')}"
    elif spec == "arpa":
        other = trained("kn3", text_of(markov_lines(99, 7), size=25))
        with (path := tmp_path_factory.mktemp("arpa") / "other.arpa").open("wb") as stream:
            write_arpa(other.table, other.words_, stream)
        spec += f":path={path},two_sided=true"
    return spec, trained(spec, train), train, test


def test_distributions_sum_to_one_and_pass_the_audit(case):
    _, model, _, test = case
    np.testing.assert_allclose(np.exp(model.log_probs(test)).sum(axis=1), 1, atol=1e-5)
    assert np.isfinite(score_slots(model, test).log_prob).all()


def test_no_slot_sees_its_own_word(case):
    _, model, _, test = case
    text = test[:3]
    before = model.log_probs(text).copy()
    for slot, word in enumerate(text.tokens):
        swapped = with_token(text, slot, (word + 5) % len(text.vocabulary))
        np.testing.assert_allclose(model.log_probs(swapped)[slot], before[slot], atol=1e-4)


def test_batching_changes_nothing(case):
    _, model, _, test = case
    alone = np.vstack([model.log_probs(sentence).copy() for sentence in test.batches(1)])
    np.testing.assert_allclose(model.log_probs(test), alone, atol=1e-4)


def test_training_again_gives_the_same_model(case):
    spec, model, train, test = case
    np.testing.assert_array_equal(
        trained(spec, deepcopy(train)).log_probs(test), model.log_probs(test)
    )


def test_a_saved_model_scores_the_same_in_every_mode(case, tmp_path):
    spec, model, train, test = case
    whole = TrainedModel(ModelSpec.of(spec), model, train.vocabulary, Tokenizer(keep_case=True))
    whole.members = trained_model(spec, train).members if isinstance(model, Composite) else []
    whole.save(tmp_path / "m")
    saved = lmcompare.load(tmp_path / "m")
    assert (saved.vocabulary, saved.tokenizer) == (train.vocabulary, Tokenizer(keep_case=True))
    for mode in ["frozen", "online"][: 1 + learns_online(type(model))]:
        np.testing.assert_array_equal(
            score_slots(saved.model, test, mode).log_prob, score_slots(model, test, mode).log_prob
        )


def test_every_ngram_name_gives_a_sound_model_of_its_order():
    train, test = markov_texts()
    for name in ALL_NGRAMS:
        model = trained(name, train)
        assert type(model) is registry.find(f"{name[:2]}1")[0]
        assert (model.order, model.two_sided) == (int(name[2]), name.endswith("-both"))
        assert np.isfinite(score_slots(model, test).log_prob).all()  # which sums and audits


def online_models():
    return [name for name in registry.BUILT_IN if learns_online(registry.find(name)[0])]


@pytest.mark.parametrize("name", online_models())
def test_online_scores_before_it_learns_and_leaves_the_model_alone(name):
    train, test = markov_texts()
    model = trained(name, train)
    frozen, online = score_slots(model, test).log_prob, score_slots(model, test, "online").log_prob
    first = test.offsets[1]
    np.testing.assert_allclose(online[:first], frozen[:first], atol=1e-5)
    assert np.abs(online - frozen).max() > 0.01
    np.testing.assert_array_equal(score_slots(model, test).log_prob, frozen)


@pytest.mark.parametrize("name", ["sp", "logreg-sgd:rate=1,min_count=1"])
def test_a_curve_from_one_pass_equals_separate_fits(name):
    train, test = markov_texts(train=1100)
    model, sizes = ModelSpec.of(name).build(), [30, 500, 777, 1100]
    assert isinstance(model, OnePass) and model.in_one_pass
    for size, point in zip(sizes, model.fit_curve(train, sizes), strict=True):
        np.testing.assert_array_equal(
            point.log_probs(test), trained(name, train[:size]).log_probs(test)
        )
        assert len(point.training_trace()) == train.offsets[size]


@pytest.mark.parametrize(
    "name", with_skips(name for name in NAMES if name not in NEEDS_OUTSIDE_HELP)
)
@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("a x / b x / c x / a y / b y / c y / a z / b z", "c z / x"),
        ("a b c / c a / a b c / c a", "b a c"),
        ("ant bee / cow doe", "doe ant bee"),
        ("owl naps / owl naps / owl naps", "naps owl / lark"),
        ("owl / owl", "owl owl lark"),
    ],
)
def test_awkward_text_gives_every_candidate_some_probability(name, train, test):
    train = text_of(train)
    log_probs = trained(name, train).log_probs(text_of(test, train.vocabulary))
    np.testing.assert_allclose(np.exp(log_probs).sum(axis=1), 1, atol=1e-5)
    assert log_probs.min() > -60
