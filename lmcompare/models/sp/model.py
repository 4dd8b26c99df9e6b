"""The SP model as the paper gives it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from lmcompare.models.abilities import OnePass
from lmcompare.models.contract import Context, Model
from lmcompare.models.progress import with_progress
from lmcompare.models.sp.base import (
    CHUNK_SENTENCES,
    Architecture,
    Bound,
    Decay,
    Passes,
    TwoLayerModel,
    Units,
    chunks,
)
from lmcompare.models.sp.blocks import DeltaRule
from lmcompare.models.sp.inputs import Bank
from lmcompare.text.encoded import Text


@dataclass
class SP(TwoLayerModel, OnePass):
    """The connectionist syntagmatic-paradigmatic model (Dennis, Mehay and Yekollu, 2009).

    A word that is d places from the slot has the activation `decay * exp(-decay * d)`.

    - Two *syntagmatic banks* hold the activations of the words before the slot and after it.
    - The *paradigmatic layer* is a softmax over the most frequent words, fed by those banks.
    - The *associative bank* is the sum of the two banks, so it has lost the order of the words.
    - The *output* is a softmax over the vocabulary, fed by the paradigmatic layer and the
      associative bank.

    Each layer starts from zero weights, and learns by the delta rule after every word. We depart
    from the paper's equations in two small ways, for speed. The output's weights are bounded after
    every 48 slots, and words more than 16 / `decay` places away are ignored.
    """

    decay: Annotated[
        tuple[Decay, ...],
        Field(
            min_length=1,
            description="a rate for each syntagmatic bank; the associative bank has the first",
        ),
    ] = (1.0,)
    rate: Annotated[float, Field(gt=0, description="learning rate of both layers")] = 1.0
    paradigmatic: Units = 200
    paradigmatic_unk: Annotated[
        bool, Field(description="whether <unk> may be one of those words")
    ] = True
    bound: Bound = 10.0
    passes: Passes = 1
    associative_gain: Annotated[
        float, Field(gt=0, description="multiplies the associative activations")
    ] = 1.0
    lesion: Annotated[
        Literal["none", "direct", "associative", "right"],
        Field(
            description="`direct` joins the syntagmatic banks straight to the output; "
            "`associative` and `right` remove those banks"
        ),
    ] = "none"

    curve_equals_fits = True
    description = (
        "The syntagmatic-paradigmatic network{s} {names} (Dennis et al. 2009) learned by the delta "
        "rule to predict each word from the rest of its sentence."
    )

    def __post_init__(self) -> None:
        self._trace: list[np.ndarray] = []  # not saved

    @property
    def context(self) -> Context:
        return "left" if self.lesion == "right" else "both"

    @property
    def in_one_pass(self) -> bool:
        return self.passes == 1

    def architecture(self) -> Architecture:
        sides = (-1,) if self.lesion == "right" else (-1, 1)
        syntagmatic = []
        for decay in self.decay:
            for side in sides:
                syntagmatic.append(Bank(decay, 1.0, (side,)))
        if self.lesion == "direct":
            return Architecture(syntagmatic=[], direct=syntagmatic, paradigmatic=0)
        associative = []
        if self.lesion != "associative":
            associative.append(Bank(self.decay[0], self.associative_gain, sides))
        return Architecture(syntagmatic, associative, self.paradigmatic, self.paradigmatic_unk)

    def _pass(self, text: Text) -> list[np.ndarray]:
        """Learn a text once, and return each chunk's trace of log-probabilities."""
        rate = float(self.rate)
        rule = DeltaRule(first_rate=rate, rate=rate, adaptation=0.0, bound=float(self.bound))
        traces = []
        parts = list(chunks(text))
        for chunk in with_progress(parts, len(parts), f"training SP on {len(text):,} sentences"):
            traces.append(self.learn(chunk, rule))
        return traces

    def fit(self, train: Text, dev: Text | None) -> None:
        self.start(train)
        self._trace = self._pass(train)
        for _ in range(1, self.passes):
            self._pass(train)

    def partial_fit(self, sentences: Text) -> None:
        self._pass(sentences)

    def fit_curve(self, train: Text, sizes: Sequence[int]) -> Iterator[Model]:
        if not train.vocabulary.counts:  # each size then counts its own paradigmatic words
            for size in sizes:
                self.fit(train[:size], None)
                yield self
            return
        self.start(train)
        self._trace = []
        learned = 0
        for size in sizes:
            whole_chunks = size - size % CHUNK_SENTENCES
            self._trace += self._pass(train[learned:whole_chunks])
            learned = whole_chunks
            remainder = train[learned:size]
            # A larger size must learn the remainder again, as the start of a whole chunk.
            undoing = self._on_trial(remainder) if size < sizes[-1] else nullcontext()
            with undoing:
                self._trace += self._pass(remainder)
                yield self

    @contextmanager
    def _on_trial(self, text: Text) -> Iterator[None]:
        """Undo the learning of `text` afterwards.

        Keeping only the rows that the text reaches saves a copy of the model.
        """
        _, inputs = self._layouts()
        rows = inputs.rows_reached(text.tokens)
        first_weights = self.first_weights_.copy()
        weights = self.weights_[rows]
        trace = list(self._trace)
        yield
        self.first_weights_[:] = first_weights
        self.weights_[rows] = weights
        self._trace = trace

    def training_trace(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.float32), *self._trace])
