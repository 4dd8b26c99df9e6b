"""The checks allow for a deep network's rounding, and for nothing more."""

import numpy as np
import pytest

import lmcompare
from lmcompare.errors import ModelError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.pretrained.causal import CausalLM
from tests.support import CORPORA, text_of
from tests.tiny_models import downloaded

PYTHIA = "EleutherAI/pythia-70m"


def harbour_sentences(count):
    text = " ".join((CORPORA / "harbour.txt").read_text(encoding="utf-8").split())
    return [f"{sentence}." for sentence in text.split(". ")[:count]]


def test_pythia_scores_items_of_mixed_lengths(one_thread):
    model = lmcompare.load(downloaded(PYTHIA))
    sentences = harbour_sentences(30)
    for start in range(0, 30, 10):
        assert np.isfinite(model.score(sentences[start : start + 10], "item").surprisal).all()


def test_pythia_passes_the_audit_of_the_slots(one_thread):
    text = text_of([sentence.lower() for sentence in harbour_sentences(12)])
    model = CausalLM(downloaded(PYTHIA))
    model.fit(text, None)
    assert np.isfinite(score_slots(model, text).log_prob).all()


@pytest.mark.parametrize(("nats", "peeks"), [(0.004, False), (0.03, True)])
def test_a_pretrained_model_may_move_by_rounding_alone(tiny_gpt2, nats, peeks):
    class Leaky(CausalLM):
        def log_probs(self, sentences):
            scores = super().log_probs(sentences).astype(float)
            scores[np.arange(len(scores)), sentences.tokens] += nats
            return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    text = text_of(["the cat sat", "a cat ran home"])
    model = Leaky(str(tiny_gpt2))
    model.fit(text, None)
    if peeks:
        with pytest.raises(ModelError, match="it peeks"):
            score_slots(model, text)
    else:
        assert np.isfinite(score_slots(model, text).log_prob).all()
