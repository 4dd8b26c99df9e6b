"""Scorers for the tests' stand-ins for pretrained models."""

from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.pretrained_scorer import PretrainedScorer


class StandIn(Pretrained):
    """A subclass defines only `word_scores`."""

    context = "left"

    def __new__(cls):
        cls.__abstractmethods__ = frozenset()
        return super().__new__(cls)


def pretrained_scorer(model):
    return PretrainedScorer(name="it", model=model, vocabulary=None, training_tokenizer=Tokenizer())
