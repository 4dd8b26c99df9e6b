"""Word scores of separate sentences, as the grammar tests need them."""

from collections.abc import Iterable

from lmcompare.evaluation.words import Words
from lmcompare.text.items import Item
from lmcompare.training.trained import TrainedModel


def score_sentences(trained: TrainedModel, sentences: Iterable[str], raw: bool | None) -> dict[str, Words]:
    """Each different sentence is scored once, and never split."""
    different = sorted(set(sentences))
    items = [Item(sentence, one_sentence=True) for sentence in different]
    return dict(zip(different, trained.reading(raw).word_scores(items, plain=True), strict=True))
