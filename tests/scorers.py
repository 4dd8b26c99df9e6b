"""Scorers for the tests' stand-ins for pretrained models."""

from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.pretrained_scorer import PretrainedScorer


def pretrained_scorer(model):
    return PretrainedScorer(name="it", model=model, vocabulary=None, training_tokenizer=Tokenizer())
