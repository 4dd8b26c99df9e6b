"""The base of `slots` and `left-to-right`, whose items are the sentences of a test text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import counted
from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.slot_metrics import by_sentence, text_layout
from lmcompare.tasks.contract import EvaluationSet, Task
from lmcompare.tasks.methods import repeats_left_out
from lmcompare.text.encoded import Text
from lmcompare.text.items import items_of
from lmcompare.trained.model import TrainedModel

_MOSTLY = 0.5


@dataclass(kw_only=True)
class TextTask(Task):
    text: Annotated[
        Path | None, Field(description="A further test text, in place of the test split.")
    ] = None

    @property
    def needs_test_split(self) -> bool:
        return self.text is None

    @property
    def sentences(self) -> Text:
        assert self.items.text is not None
        return self.items.text

    @property
    def test_files(self) -> list[str]:
        return [str(self.text)] if self.text else []

    def named_for_pieces(self, metrics: Sequence[Metric]) -> Sequence[Metric]:
        """Where the text is in pieces, have the titles of these perplexities say so."""
        if not self.sentences.vocabulary.cutter:
            return metrics
        named = []
        for metric in metrics:
            title = metric.title.replace("perplexity", "perplexity per piece")
            # With no <unk>, this would only repeat the perplexity.
            in_table = metric.in_table and metric.name != "perplexity_no_oov"
            named.append(replace(metric, title=title, in_table=in_table))
        return named

    def _described_text(self) -> Iterator[str]:
        text = self.sentences
        size = f"{counted(len(text), 'test sentence')} ({counted(text.token_count, 'token')})"
        yield f"We scored {size}{f' of {self.text.name}' if self.text else ''}."
        yield from repeats_left_out(self.items.repeats, "sentence", " of ten or more tokens")

    def question(self) -> Any:
        return type(self).__name__, self.items.fingerprint, self.sentences.file_tokens()

    def load(self, dataset: Dataset) -> EvaluationSet:
        if self.text is None:
            assert dataset.test is not None
            return replace(text_items(dataset.test), repeats=dataset.test_repeats)
        text, repeats, notices = dataset.further_test(str(self.text))
        if dataset.dev and text.fingerprint == dataset.dev.fingerprint:
            notices += (
                f"{self.text} is the development text, on which some models choose their settings.",
            )
        return replace(text_items(text, notices), repeats=repeats)


def text_items(text: Text, notices: tuple[str, ...] = ()) -> EvaluationSet:
    """Return a text's sentences as items, with notices of what weakens its scores."""
    layout = text_layout(text)
    unknown = float((text.tokens == text.vocabulary.unk).mean())
    if unknown > _MOSTLY:
        notices += (
            "Most test tokens are <unk>; a larger --vocab-size would make the scores mean more.",
        )
    return EvaluationSet(
        layout,
        text.fingerprint,
        first=items_of(text[:1], own_tokens=False),
        summary=_summary(text, unknown),
        tokens=len(text.tokens),
        text=text,
        notices=notices,
    )


def _summary(text: Text, unknown: float) -> str:
    tokens = f"{text.token_count:,} test tokens"
    candidates = f"{len(text.vocabulary):,} candidates"
    if text.vocabulary.cutter:
        return f"{tokens} in {len(text.tokens):,} pieces, {candidates}"
    return f"{tokens} ({unknown:.1%} <unk>), {candidates}"


def knows_our_words(trained: TrainedModel, text: Text) -> bool:
    """Tell whether a model has just the tokens of the text's vocabulary.

    Perplexities over tokens compare only where the models choose among the same candidates.
    """
    own = trained.scorer().own_vocabulary
    return own is not None and set(own.words) == set(text.vocabulary.words)


def chain_loss(text: Text, log_probs: np.ndarray) -> np.ndarray:
    """Return each sentence's loss in nats, from the log-probabilities of its tokens and its end."""
    is_end = text.is_end
    token_loss = by_sentence(text, -log_probs[~is_end])
    return token_loss - log_probs[is_end]
