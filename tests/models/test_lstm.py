"""The LSTMs against their equations, and the example of a user's own PyTorch model."""

import pickle
import sys
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax
from scipy.stats import gmean

import lmcompare
from lmcompare import Model
from lmcompare.errors import InputError, ModelError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.lstm.model import Lstm, LstmBoth
from lmcompare.models.neural.batches import like_lengths
from lmcompare.models.neural.plan import Plan, plan_for
from lmcompare.models.progress import showing_progress
from lmcompare.models.transformer.model import Transformer
from tests.support import markov_lines, markov_texts, text_of, trained, write

torch = pytest.importorskip("torch")

EVERY_NETWORK = pytest.mark.parametrize("name", ["lstm", "lstm-both", "transformer"])


def normalised(vector):
    return (vector - vector.mean(-1, keepdims=True)) / np.sqrt(vector.var(-1, keepdims=True) + 1e-5)


def by_the_equations(model, *sides):
    """Make one prediction, word by word in float64. Each side lists its words in reading order."""
    weights = {name: array.astype(float) for name, array in model.weights_.items()}
    vectors, features = normalised(weights["embeddings"]), []
    for side, words in enumerate(sides):
        own = {name.removeprefix(f"lstms.{side}."): array for name, array in weights.items()}
        state = cell = np.zeros(model.plan_.units)
        boundary = len(vectors) - 1
        for before, word in pairwise([boundary, boundary, *map(int, words)]):
            vector = vectors[word]
            if not model.plan_.tied:
                vector = vector + weights["pairs"][(before * 162_011 + word) % 262_139]
            gates = own["weight_ih_l0"] @ vector + own["weight_hh_l0"] @ state
            admit, keep, new, show = np.split(gates + own["bias_ih_l0"] + own["bias_hh_l0"], 4)
            cell = expit(keep) * cell + expit(admit) * np.tanh(new)
            state = expit(show) * np.tanh(cell)
        features += [state, vector]

    def layer(name, vector):
        return weights[f"{name}.weight"] @ vector + weights.get(f"{name}.bias", 0)

    def of_last_word(table):
        return 0 if model.plan_.tied else weights[table][word]

    joined = layer("join", np.concatenate(features)) + of_last_word("join_biases")
    gate = layer("gate", normalised(joined))
    value = layer("value", normalised(joined)) + of_last_word("value_biases")
    joined = joined + layer("back", gate * expit(gate) * value)
    context = (normalised(joined) * weights["norm.weight"] + weights["norm.bias"]) / np.sqrt(
        len(joined)
    )
    outputs = vectors if model.plan_.tied else weights["outputs"]
    logits = outputs @ context + weights["biases"]
    return log_softmax(logits if len(sides) == 1 else logits[:-1])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("lmcompare.models.neural.scoring._CELLS_AT_ONCE", 30)
    monkeypatch.setattr("lmcompare.models.neural.scoring._LOGITS_AT_ONCE", 200)


@pytest.mark.parametrize("spec", ["lstm", "lstm:tied=false"])
def test_lstm_follows_its_equations(small_blocks, spec):
    train, test = markov_texts(test=12)
    model = trained(spec, train)
    expected = np.array(
        [by_the_equations(model, words[:i]) for words in test for i in range(len(words) + 1)]
    )
    np.testing.assert_allclose(model.next_log_probs(test), expected, atol=2e-5)
    targets = [word for words in test for word in [*words, -1]]
    np.testing.assert_allclose(
        model.chain_log_probs(test), expected[np.arange(len(targets)), targets], atol=2e-5
    )
    assert model.context == "left"


def test_lstm_both_follows_its_equations(small_blocks):
    train, test = markov_texts(test=12)
    model = trained("lstm-both", train)
    expected = [
        by_the_equations(model, words[:i], words[:i:-1])
        for words in test
        for i in range(len(words))
    ]
    np.testing.assert_allclose(model.log_probs(test), expected, atol=2e-5)
    assert model.context == "both"


def test_they_learn_a_dependency_beyond_the_nearest_words():
    train = text_of(["cat x x x purrs", "dog x x x barks"] * 10)
    test = train[:2]
    models = [
        trained(f"{name}:passes=100,dropout=0,embedding_decay=0", train)
        for name in ("lstm", "lstm-both")
    ]
    left, both = (np.exp(score_slots(model, test).log_prob).reshape(2, 5) for model in models)
    np.testing.assert_allclose(left[:, 0], 0.5, atol=0.1)
    assert left[:, 4].min() > 0.8
    assert both[:, [0, 4]].min() > 0.8


def test_the_sampled_loss_is_exact_for_a_full_sample_and_unbiased_at_the_truth():
    from lmcompare.models.lstm.network import LstmNetwork
    from lmcompare.models.neural.sampled_softmax import chances_of_drawing, sampled_loss

    counts, random = np.array([40.0, 20, 10, 5, 2, 1, 1, 1]), np.random.RandomState(0)
    network = LstmNetwork(7, Plan(4, 4, 1, 1, 0, 0, 0), two_sided=False)
    network.load(network.first_weights(counts, random), torch.device("cpu"), torch.float32)
    targets = np.repeat(np.arange(8), counts.astype(int))
    contexts = torch.zeros(len(targets), 4)  # so the network is the true unigram

    exact = sampled_loss(network, contexts, targets, chances_of_drawing(counts, 8), random)
    assert exact.item() == pytest.approx(-counts @ np.log(counts / counts.sum()))

    chances = chances_of_drawing(counts, 4)
    assert chances.sum() == pytest.approx(4)
    for _ in range(1000):
        (sampled_loss(network, contexts, targets, chances, random) / 1000).backward()
    # Without the correction, the commonest word's gradient is about 5.
    assert network.biases.grad.abs().max() < 0.3


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_keeps_singular_vectors_and_evens_out_singular_values(shape):
    from lmcompare.models.neural.optimiser import orthogonalised

    left, _, right = np.linalg.svd(np.random.RandomState(0).randn(*shape), full_matrices=False)
    matrix = left * np.geomspace(1000, 50, 8) @ right
    values = left.T @ orthogonalised(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-9)
    np.testing.assert_allclose(np.diag(values), 1, atol=0.35)
    assert not orthogonalised(torch.zeros(shape)).any()


@given(st.lists(st.integers(1, 40), max_size=60), st.integers(1, 100))
def test_a_pass_has_each_sentence_once_in_batches_of_bounded_size(lengths, cells):
    lengths = np.array(lengths, int)
    groups = like_lengths(lengths, cells, np.random.RandomState(0))
    assert sorted(number for group in groups for number in group) == list(range(len(lengths)))
    assert all(
        len(group) == 1 or len(group) * (lengths[group].max() + 1) <= cells for group in groups
    )
    assert len(groups) == len(like_lengths(lengths, cells))


@pytest.mark.parametrize("model_class", [Lstm, LstmBoth, Transformer])
def test_small_texts_get_more_passes_and_more_dropout(model_class):
    small, large, huge = (
        plan_for(tokens, model_class.plans) for tokens in (100_000, 3_000_000, 10**9)
    )
    assert small.passes > large.passes > huge.passes >= 1
    assert small.dropout > large.dropout


def test_only_a_large_text_unties_the_lstm():
    assert plan_for(9_999_999, Lstm.plans).tied
    assert not plan_for(10_000_000, Lstm.plans).tied
    assert not plan_for(10**9, Lstm.plans).tied


@pytest.mark.parametrize("tied", ["true", "false"])
def test_the_estimate_of_memory_and_the_report_follow_the_tying(tied):
    train, _ = markov_texts()
    model = trained(f"lstm:tied={tied}", train)
    words = len(train.vocabulary) + 1
    rows = (words, 262_139)
    tables = [array for array in model.weights_.values() if array.ndim == 2 and len(array) in rows]
    assert sum(table.size for table in tables) == model.table_weights(words, model.plan_)
    assert all(table.any() for table in tables)
    assert model.details(train)["tied"] == tied


@pytest.mark.parametrize("model_class", [Lstm, LstmBoth, Transformer])
def test_the_seed_alone_decides_and_torch_is_left_as_it_was(model_class):
    train, test = markov_texts()
    model, scores = model_class(sampled_words=10), []
    for global_seed, model.seed in enumerate([0, 1, 0]):
        torch.manual_seed(global_seed)
        generator, threads = torch.get_rng_state(), torch.get_num_threads()
        model.fit(train[:60], None)
        scores.append(model.log_probs(test))
        assert torch.equal(torch.get_rng_state(), generator)
        assert torch.get_num_threads() == threads
    np.testing.assert_array_equal(scores[0], scores[2])
    assert np.abs(scores[0] - scores[1]).max() > 0.1


@EVERY_NETWORK
def test_a_model_from_a_device_that_is_missing_here_scores_on_the_processor(name):
    train, test = markov_texts()
    model = trained(name, train)
    expected = model.log_probs(test)
    moved = replace(model, device="cuda:99")
    moved.restore(model.state())
    np.testing.assert_array_equal(moved.log_probs(test), expected)
    assert b"torch" not in pickle.dumps(moved)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@EVERY_NETWORK
def test_cuda_repeats_itself_and_scores_as_the_processor_does(name):
    train, test = markov_texts()
    model, again = (
        trained(f"{name}:device=cuda,units=256,embedding=128,sampled_words=10", train)
        for _ in range(2)
    )
    np.testing.assert_array_equal(model.log_probs(test), again.log_probs(test))
    moved = replace(model, device="cpu")
    moved.restore(model.state())
    np.testing.assert_allclose(
        score_slots(moved, test).log_prob, score_slots(model, test).log_prob, atol=2e-5
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("device=cuda:99", "cannot use the device 'cuda:99'"),
        ("device=abacus", "cannot use the device 'abacus'"),
        ("rate=1e30", "its loss diverged at step"),
        ("rate=30,weight_decay=0,embedding_decay=0", "worse than guessing"),
    ],
)
def test_a_missing_device_or_a_diverging_loss_is_one_line(setting, message):
    with pytest.raises(ModelError, match=message) as failure:
        trained(f"lstm:{setting}", markov_texts()[0])
    assert "\n" not in str(failure.value)


def test_a_text_too_short_to_learn_from_has_not_diverged():
    model = lmcompare.train("lstm-both", texts=["Hello."], quiet=True)
    assert np.isfinite(model.score(["Hello."], by="word").slot_surprisal).all()


def test_a_peaked_distribution_over_a_huge_vocabulary_sums_to_one():
    words = 500_000
    text = text_of("a b / b a")
    model = trained("lstm-both:units=2,embedding=2,passes=1", text)
    biases = -np.log(np.arange(1, words + 2, dtype=np.float32))
    biases[0] = 8
    model.restore(
        model.state() | {"biases": biases, "embeddings": np.zeros((words + 1, 2), np.float32)}
    )
    np.testing.assert_allclose(np.exp(model.log_probs(text), dtype=float).sum(axis=1), 1, atol=1e-5)


def test_without_torch_they_are_listed_and_give_an_install_hint(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    packages = tuple(f"lmcompare.models.{name}" for name in ("lstm", "neural", "transformer"))
    for module in [name for name in sys.modules if name.startswith(packages)]:
        monkeypatch.delitem(sys.modules, module)
    listing = cli("models").out
    assert "An LSTM from each end" in listing
    with pytest.raises(InputError, match="`neural` extra"):
        trained("lstm", markov_texts()[0])


@pytest.mark.parametrize("wanted", [False, True])
def test_a_terminal_gets_a_bar_if_one_is_wanted(wanted, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with showing_progress(wanted):
        Lstm().fit(text_of("a b / b a"), None)
    assert ("training an LSTM" in capsys.readouterr().err) == wanted


@dataclass
class Bidirectional(Model):
    """Predicts from the forward state before the slot and the backward state after it."""

    layers: int = 1

    def fit(self, train, dev):
        torch.manual_seed(0)
        self.embed = torch.nn.Embedding(len(train.vocabulary) + 1, 16)
        self.lstm = torch.nn.LSTM(16, 16, self.layers, bidirectional=True)
        self.output = torch.nn.Linear(32, len(train.vocabulary))

    def log_probs(self, sentences):
        boundary, rows = len(sentences.vocabulary), []
        for words in sentences:
            states, _ = self.lstm(self.embed(torch.tensor([boundary, *words, boundary])))
            rows.append(torch.cat([states[:-2, :16], states[2:, 16:]], dim=1))
        return self.output(torch.cat(rows)).log_softmax(dim=1).detach().numpy()


def test_the_audit_catches_a_bidirectional_lstm_of_two_layers_but_not_of_one():
    train, test = markov_texts()
    assert np.isfinite(score_slots(trained(Bidirectional(layers=1), train), test).log_prob).all()
    with pytest.raises(ModelError, match="it peeks: swapping the hidden word"):
        score_slots(trained(Bidirectional(layers=2), train), test)


@pytest.mark.parametrize("spec", ["lstm", "lstm:tied=false", "baselines.own_torch:Gru"])
def test_a_left_to_right_network_gets_both_perplexities_and_survives_saving(spec, tmp_path):
    train, test = (
        write(tmp_path / "train.txt", markov_lines(300, 1)),
        write(tmp_path / "test.txt", markov_lines(40, 2)),
    )
    data = {"train": train, "tokenized": True, "vocab_size": 22, "quiet": True, "jobs": 1}
    original = lmcompare.train(spec, out=tmp_path / "model", **data)
    loaded = lmcompare.load(tmp_path / "model")
    assert str(loaded.spec) == str(original.spec)
    assert loaded.score(test, by="word").equals(original.score(test, by="word"))

    row = lmcompare.compare([loaded], test=test, **data).iloc[0]
    text = text_of(markov_lines(40, 2), loaded.vocabulary)
    following = np.exp(loaded.model.next_log_probs(text))
    true = following[np.arange(len(following)), text.with_ends()]
    given_no_end = (true / (1 - following[:, -1]))[~text.is_end]
    assert row.chain_perplexity == pytest.approx(1 / gmean(true), rel=1e-4)
    assert row.perplexity == pytest.approx(1 / gmean(given_no_end), rel=1e-4)
    assert row.perplexity < 0.7 * len(loaded.vocabulary)


def test_a_device_without_sparse_gradients_is_explained(monkeypatch):
    def missing(*_):
        raise NotImplementedError("Could not run this with arguments from the 'SparseMPS' backend")

    monkeypatch.setattr("torch.optim.SparseAdam.step", missing)
    text = text_of(["the cat sat", "a cat ran home"])
    with pytest.raises(ModelError, match=r"sparse gradients.*upgrade PyTorch, or give tied=true"):
        trained("lstm:tied=false", text)
    assert trained("lstm:tied=true", text).parameters()
