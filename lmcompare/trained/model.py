"""A trained model: the one object that runs, the command line and Python all use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lmcompare.errors import InputError
from lmcompare.files.opening import user_path
from lmcompare.models.abilities import Ngram
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.progress import showing_progress
from lmcompare.storage import atomic_file
from lmcompare.trained import model_file
from lmcompare.trained.pretrained_scorer import PretrainedScorer
from lmcompare.trained.scorer import Scorer
from lmcompare.trained.token_scorer import TokenScorer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class TrainedModel(model_file.SavedModel):
    """A fitted model with its vocabulary and tokeniser, as `train` and `load` give it."""

    fit_seconds: float = 0.0
    #: The mean log-probability in each window of training. It is empty for most models.
    trace: np.ndarray = field(default_factory=lambda: np.zeros(0))
    #: What the user should know about its text and its fit.
    notes: list[str] = field(default_factory=list)
    #: For a model in the user's memory, what keeps its name valid.
    held: Any = field(default=None, init=False)
    _scorers: dict[tuple[bool | None, str | None], Scorer] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        candidates = f", {len(self.vocabulary):,} candidates" if self.vocabulary else ""
        return f"<trained {self.spec.name}{candidates}>"

    def fill(
        self,
        sentence: "str | Iterable[str] | Path | pd.DataFrame",
        top: int = 10,
        choices: Sequence[str] = (),
        raw: bool | None = None,
        *,
        quiet: bool = False,
        **flags: Any,
    ) -> "pd.DataFrame":
        """Return the likeliest words for the ___ in a sentence, or the `choices` in their ranks.

        For a list, a DataFrame or the Path of a file, each frame's columns stand before its words.
        `flags` are the other flags of the `fill` command, such as `text_field`.
        """
        from lmcompare.trained.filling import fill_in_python

        with showing_progress(not quiet):
            return fill_in_python(self.scorer(raw), sentence, top, choices, flags)

    def score(
        self,
        items: "str | Iterable[str] | Path | pd.DataFrame",
        by: str | None = None,
        *,
        raw: bool | None = None,
        quiet: bool = False,
        **flags: Any,
    ) -> "pd.DataFrame":
        """Return surprisal in bits, by "word", "token" or "item".

        A string is an item, and a Path is a file of them. `flags` are the other flags of the
        `score` command, such as `word_field` and `columns`. Where each row of a DataFrame gives one
        row, its index is kept.
        """
        from lmcompare.trained.scoring import score_in_python

        settings = {"by": by, "raw": raw, **flags}
        with showing_progress(not quiet):
            return score_in_python(self.scorer(raw, "the model"), items, settings)

    def save(self, path: str | Path) -> None:
        """Write the model with its vocabulary and tokeniser, for `load` to open."""
        if self.held:
            raise InputError("a model in memory is not saved here; use its own save_pretrained")
        model_file.write_model(user_path(path), self)

    def save_arpa(self, path: str | Path) -> None:
        """Write an n-gram model as the plain text that KenLM and SRILM read."""
        has_pieces = bool(self.vocabulary and self.vocabulary.cutter)
        model_file.require_arpa_possible(user_path(path), self.spec, has_pieces)
        assert isinstance(self.model, Ngram)
        with atomic_file(user_path(path)) as stream:
            self.model.write_arpa(stream)

    def scorer(self, raw: bool | None = None, name: str | None = None) -> Scorer:
        """Return the model as it reads items: as prose if `raw`, and split at spaces if not.

        `name` is what its messages call it.
        """
        if (raw, name) not in self._scorers:
            self._scorers[raw, name] = self._new_scorer(raw, name or self.spec.name)
        return self._scorers[raw, name]

    def _new_scorer(self, raw: bool | None, name: str) -> Scorer:
        facts: dict[str, Any] = {
            "name": name,
            "vocabulary": self.vocabulary,
            "training_tokenizer": self.tokenizer,
            "raw": raw,
            "training_sentences": self.origin.sentences if self.origin else None,
        }
        if isinstance(self.model, Pretrained):
            return PretrainedScorer(model=self.model, **facts)
        return TokenScorer(model=self.model, unseen=self.unseen, **facts)
