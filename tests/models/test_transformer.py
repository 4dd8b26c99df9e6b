"""The Transformer against its equations, and the two libraries for products against each other."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from lmcompare.errors import InputError
from tests.support import markov_texts, text_of, trained
from tests.tiny_models import as_items

torch = pytest.importorskip("torch")


def normalised(vector):
    return (vector - vector.mean(-1, keepdims=True)) / np.sqrt(vector.var(-1, keepdims=True) + 1e-5)


def turned(vector, step):
    result = vector.copy()
    for first in range(0, len(vector), 2):
        angle = step * 1000 ** (-first / len(vector))
        rotation = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        result[first : first + 2] = rotation @ vector[first : first + 2]
    return result


def attended(queries, keys, contents, step, heads):
    """What one step takes from itself and those before it, one head at a time."""
    parts = []
    for head in np.split(np.arange(queries.shape[1]), heads):
        query = turned(queries[step, head], step)
        scores = [query @ turned(keys[seen, head], seen) for seen in range(step + 1)]
        parts.append(softmax(np.array(scores) / np.sqrt(len(head))) @ contents[: step + 1, head])
    return np.concatenate(parts)


def by_the_equations(model, words, heads):
    weights = {name: array.astype(float) for name, array in model.weights_.items()}
    vectors = normalised(weights["embeddings"])
    states = vectors[[-1, *words]]

    def layer(name, values):
        return values @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    for number in range(model.plan_.layers):
        own = f"layers.{number}."
        parts = [layer(own + name, normalised(states)) for name in ("query", "key", "content")]
        mixed = np.array([attended(*parts, step, heads) for step in range(len(states))])
        states = states + layer(own + "merge", mixed)
        gate = layer(own + "gate", normalised(states))
        value = layer(own + "value", normalised(states))
        states = states + layer(own + "back", gate * expit(gate) * value)
    projected = layer("project", normalised(states))
    contexts = normalised(projected) * weights["norm.weight"] + weights["norm.bias"]
    logits = contexts @ vectors.T / np.sqrt(states.shape[1]) + weights["biases"]
    return log_softmax(logits, axis=1)


@pytest.mark.parametrize(("width", "heads"), [(64, 2), (48, 3)])
def test_it_follows_its_equations(width, heads):
    train, test = markov_texts(test=8)
    model = trained(f"transformer:layers=2,embedding={width}", train)
    expected = np.vstack([by_the_equations(model, words, heads) for words in test])
    np.testing.assert_allclose(model.next_log_probs(test), expected, atol=3e-5)


def test_it_learns_a_dependency_beyond_the_nearest_words():
    train = text_of(["cat x x x purrs", "dog x x x barks"] * 10)
    model = trained("transformer:passes=100,dropout=0,embedding_decay=0", train)
    probabilities = np.exp(model.chain_log_probs(train[:2])).reshape(2, 6)
    assert probabilities[:, 4].min() > 0.8


def test_a_width_that_heads_cannot_share_is_refused():
    with pytest.raises(InputError, match="multiple of 16"):
        trained("transformer:embedding=40", markov_texts()[0])


@pytest.mark.parametrize("has_bias", [False, True])
def test_onednn_gives_the_products_and_gradients_of_pytorch(monkeypatch, has_bias):
    from lmcompare.models.torch_products import linear

    monkeypatch.setenv("LMCOMPARE_PRODUCTS", "onednn")
    generator = torch.Generator().manual_seed(0)
    shapes = [(3, 5, 7), (11, 7), (11,)][: 2 + has_bias]
    arguments = [torch.randn(shape, generator=generator, requires_grad=True) for shape in shapes]
    ours = linear(*arguments)
    theirs = torch.nn.functional.linear(*arguments)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(output.sin().sum(), arguments) for output in (ours, theirs)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", ["lstm", "transformer"])
def test_training_gives_nearly_the_same_model_with_either_library(monkeypatch, name):
    train, test = markov_texts()
    scores = []
    for library in ("torch", "onednn"):
        monkeypatch.setenv("LMCOMPARE_PRODUCTS", library)
        scores.append(trained(f"{name}:passes=2,sampled_words=10", train).chain_log_probs(test))
    np.testing.assert_allclose(*scores, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "fixture"), [("causal-lm", "tiny_gpt2"), ("masked-lm", "tiny_bert")]
)
def test_a_pretrained_model_scores_alike_with_either_library(monkeypatch, request, kind, fixture):
    from lmcompare.models.pretrained.loading import cached_checkpoint

    train, _ = markov_texts()
    scores = []
    for library in ("onednn", "torch"):
        monkeypatch.setenv("LMCOMPARE_PRODUCTS", library)
        cached_checkpoint.cache_clear()
        model = trained(f"{kind}:name={request.getfixturevalue(fixture)}", train)
        scores.append(model.word_scores(as_items(["The cat sat on the mat."]))[0].log_probs)
    cached_checkpoint.cache_clear()
    np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize(
    ("processor", "vectors", "library"),
    [("znver5", "AVX512", "onednn"), ("znver3", "AVX2", "torch"), ("icelake", "AVX512", "torch")],
)
def test_the_processor_chooses_the_library(monkeypatch, processor, vectors, library):
    from lmcompare.models import torch_products

    monkeypatch.setattr(torch_products, "get_host_cpu_name", lambda: processor)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    assert torch_products._suited_library.__wrapped__() == library
