"""What the two tasks on running text have in common: their items are the sentences of a test text."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lmcompare.evaluation.metrics import Layout
from lmcompare.tasks.contract import Items, Task
from lmcompare.text.dataset import Dataset, read_further_test
from lmcompare.text.encoded import Text
from lmcompare.text.splits import passage_offsets

_FEW_PASSAGES = 20
SUSPICIOUS_SHARE = 0.5


@dataclass(kw_only=True)
class TextTask(Task):
    #: A further test text, in place of the test split.
    text: Path | None = None

    file_settings = ("text",)

    @property
    def needs_test_split(self) -> bool:
        return self.text is None

    @property
    def sentences(self) -> Text:
        assert self.items.text is not None
        return self.items.text

    def load(self, dataset: Dataset) -> Items:
        if self.text is None:
            assert dataset.test is not None
            return text_items(dataset.test, dataset.facts["test_sentences_in_train"])
        text, notices = read_further_test(dataset, str(self.text))
        if dataset.dev and text.fingerprint == dataset.dev.fingerprint:
            notices += (f"{self.text} is the development text, on which some models choose their settings.",)
        in_training = int(np.isin(text.sentence_hashes(), dataset.train.sentence_hashes()).sum())
        return text_items(text, in_training, notices)


def text_items(text: Text, in_training: int = 0, notices: tuple[str, ...] = ()) -> Items:
    """`in_training` counts the sentences that also occur in the training text."""
    lengths = np.diff(passage_offsets(len(text)))
    layout = Layout(np.repeat(np.arange(len(lengths)), lengths), distinct=len(np.unique(text.sentence_hashes())))
    unknown = float((text.tokens == text.vocabulary.unk).mean())
    if 1 < layout.independent < _FEW_PASSAGES:
        notices += (f"The test text has too few different sentences ({layout.distinct}) for trustworthy intervals.",)
    if in_training > SUSPICIOUS_SHARE * len(text):
        notices += ("Most test sentences also occur in training, so the scores mostly measure memory.",)
    if unknown > SUSPICIOUS_SHARE:
        notices += ("Most test tokens are <unk>; a larger --vocab-size would make the scores mean more.",)
    summary = text_summary(len(text.tokens), unknown, len(text.vocabulary))
    return Items(layout, text.fingerprint, summary, len(text.tokens), text, notices)


def text_summary(tokens: int, unknown: float, candidates: int) -> str:
    return f"{tokens:,} test tokens ({unknown:.1%} <unk>), {candidates:,} candidates"


def by_sentence(text: Text, by_token: np.ndarray) -> np.ndarray:
    return np.add.reduceat(by_token.astype(float), text.offsets[:-1])


def chain_loss(text: Text, log_probs: np.ndarray) -> np.ndarray:
    """By sentence, from the scores of its tokens and its end."""
    return by_sentence(text, -log_probs[~text.is_end]) - log_probs[text.is_end]
