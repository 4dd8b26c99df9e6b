"""A trained model: the one object that runs, the command line and Python all use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lmcompare.errors import InputError, flags_as_settings
from lmcompare.evaluation.chain import Chain, chain_scores, has_chain
from lmcompare.evaluation.evaluator import Mode, SlotScores, score_slots
from lmcompare.evaluation.words import PretrainedScorer, Scorer, TokenScorer, Words, chunks
from lmcompare.files.opening import user_path
from lmcompare.models.abilities import OwnVocabulary, Pretrained
from lmcompare.models.contract import Model
from lmcompare.models.settings import settings_schema
from lmcompare.models.specs import ModelSpec
from lmcompare.stimuli.shapes import Shape
from lmcompare.storage import atomic_file
from lmcompare.text.encoded import Text
from lmcompare.text.items import Item
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained import filling, frames, model_file
from lmcompare.trained.origin import Origin

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class TrainedModel:
    """A fitted model with its vocabulary and tokeniser. `lmcompare.train` and `lmcompare.load` make one."""

    spec: ModelSpec
    model: Model
    vocabulary: Vocabulary | None  # None for a pretrained model that is used as it came
    tokenizer: Tokenizer
    members: list["TrainedModel"] = field(default_factory=list)
    #: Words of the vocabulary that training never saw.
    unseen: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    train_sentences: int = 0
    train_tokens: int = 0
    origin: Origin | None = None
    fit_seconds: float = 0.0
    #: Mean log-probability in training, by window, counted back from the end; empty for most models.
    trace: np.ndarray = field(default_factory=lambda: np.zeros(0))
    #: What the user should know about its text and its fit.
    notes: list[str] = field(default_factory=list)
    #: Whether items are tokenised as prose, or split at spaces alone. None is as in training.
    raw: bool | None = None

    def __repr__(self) -> str:
        candidates = f", {len(self.vocabulary):,} candidates" if self.vocabulary else ""
        return f"<trained {self.spec.name}{candidates}>"

    def fill(
        self, sentence: str, top: int = 10, choices: Sequence[str] = (), raw: bool | None = None
    ) -> "pd.DataFrame":
        """The likeliest words for the ___ in a sentence: `word`, `probability` and `rank`. Or the `choices`, ranked."""
        if not isinstance(sentence, str):
            raise InputError(f"fill takes one sentence, not a {type(sentence).__name__}")
        if top < 1:
            raise InputError("top must be at least 1")
        blank = filling.Blank(self.reading(raw), sentence)
        return blank.ranked([choices] if isinstance(choices, str) else choices) if len(choices) else blank.best(top)

    def score(
        self,
        items: "str | Iterable[str] | Path | pd.DataFrame",
        by: str | None = None,
        *,
        raw: bool | None = None,
        encoding: str = "utf-8",
        quiet: bool = False,
        **shape: Any,
    ) -> "pd.DataFrame":
        """Surprisal in bits, by "token", "word" or "item". A string is an item; a Path is a file of them.

        `shape` takes the other flags of the `score` command, such as `word_field` and `one_sentence`.
        """
        with flags_as_settings([*settings_schema(Shape).model_fields, "encoding", "by", "raw"]):
            return frames.as_frame(self.reading(raw), items, by, encoding, quiet, shape)

    def save(self, path: str | Path) -> None:
        model_file.write_model(user_path(path), self)

    def save_arpa(self, path: str | Path) -> None:
        """For an n-gram model: the plain text that KenLM and SRILM read."""
        model_file.require_arpa_possible(user_path(path), self.spec)
        with atomic_file(user_path(path)) as stream:
            self.model.write_arpa(stream)  # type: ignore[attr-defined]

    def reading(self, raw: bool | None) -> "TrainedModel":
        """The same model, tokenising prose if `raw`, or splitting at spaces alone if not. None changes nothing."""
        return self if raw is None else replace(self, raw=raw)

    @cached_property
    def reader(self) -> Tokenizer:
        """The tokeniser for this model's items."""
        _, vocabulary, unseen = self.on_own_vocabulary()
        if vocabulary is None:
            return self.tokenizer.for_model(None, self.raw)
        seen = set(vocabulary.words) - {vocabulary.words[word] for word in unseen}
        return self.tokenizer.for_model(seen, self.raw)

    def slot_scores(self, text: Text, mode: Mode = "frozen") -> SlotScores:
        return score_slots(self.model, self._accepted(text), mode)

    def chain_scores(self, text: Text, cross_check: bool = False) -> Chain:
        return chain_scores(self.model, self._accepted(text), cross_check)

    def word_scores(self, items: Sequence[Item], plain: bool = False) -> list[Words]:
        """By the context that the model declares."""
        scorer = next(iter(self.scorers.values()))
        return [words for chunk in chunks(items) for words in scorer(chunk, plain)]

    def _accepted(self, text: Text) -> Text:
        if text.vocabulary != self.vocabulary:
            raise InputError(f"{self.spec.name} was trained on another vocabulary than this text is in")
        return text

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """Under the names `surprisal` and `slot_surprisal`, whichever it can give, with its declared kind first."""
        left_to_right = goes_left_to_right(self.model)
        if isinstance(self.model, Pretrained):
            return {"surprisal" if left_to_right else "slot_surprisal": PretrainedScorer(self.model)}
        model, vocabulary, unseen = self.on_own_vocabulary()
        assert vocabulary is not None
        kinds = ("surprisal", "slot_surprisal") if left_to_right else ("slot_surprisal",)
        return {kind: TokenScorer(model, vocabulary, self.reader, unseen, kind == "surprisal") for kind in kinds}

    def on_own_vocabulary(self) -> tuple[Model, Vocabulary | None, np.ndarray]:
        """The model over the words that it really knows, and those of them that it never saw."""
        if isinstance(self.model, OwnVocabulary):
            return *self.model.on_own_vocabulary(), np.zeros(0, int)
        return self.model, self.vocabulary, self.unseen


def folds_case(model: Model, tokenizer: Tokenizer) -> bool:
    return model.folds_case if isinstance(model, Pretrained) else not tokenizer.keep_case


def goes_left_to_right(model: Model) -> bool:
    """A model is scored by the context that it declares, so `kn5-both` does not, though it could."""
    return model.context != "both" and (isinstance(model, Pretrained) or has_chain(model))
