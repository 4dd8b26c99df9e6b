"""The two layers that the paper's model and `sp-plus` both run on the blocked kernel."""

from abc import abstractmethod
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property, partial
from math import ceil
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from lmcompare.models.abilities import Paradigmatic
from lmcompare.models.contract import Cost
from lmcompare.models.sp import blocks
from lmcompare.models.sp.inputs import Bank, InputLayout, input_layout
from lmcompare.models.sp.tiles import TILE
from lmcompare.numerics.strips import aligned, aligned_zeros, padded
from lmcompare.numerics.threads import run_together, thread_count
from lmcompare.storage import digest
from lmcompare.text.encoded import Text

Decay = Annotated[float, Field(gt=0, le=16)]
Units = Annotated[int, Field(ge=1, description="paradigmatic units: the most frequent words")]
Bound = Annotated[float, Field(gt=0, description="weights stay within plus and minus this")]
Passes = Annotated[int, Field(ge=1, description="passes over the training text")]

# Blocks restart every so many sentences, so a point on a curve equals a fit of that size alone.
CHUNK_SENTENCES = 500
_THREADS_FROM_OUTPUTS = 2_000_000  # slots x words; less work does not repay starting threads
_WORDS_A_THREAD = 512
_VIEWS = ("_network", "_space", "_net")  # cached, and tied to one model's weights


class Architecture(NamedTuple):
    syntagmatic: list[Bank]  # feed the paradigmatic layer
    direct: list[Bank]  # feed the output layer
    paradigmatic: int
    paradigmatic_unk: bool = True
    paradigmatic_gain: float = 1.0
    bias: float = 0.0


class TwoLayerModel(Paradigmatic):
    passes: int

    @abstractmethod
    def architecture(self) -> Architecture: ...

    def _paradigmatic_words(self, train: Text) -> np.ndarray:
        """Return the ids of the most frequent words, with ties in order of spelling.

        A run's vocabulary holds the counts of its whole text, so every size has the same units.
        """
        architecture = self.architecture()
        vocabulary = train.vocabulary
        counts = vocabulary.counts or train.counts().tolist()
        spellings = vocabulary.words
        ranked = sorted(range(len(counts)), key=lambda word: (-counts[word], spellings[word]))
        if not architecture.paradigmatic_unk:
            ranked.remove(vocabulary.unk)
        return np.array(ranked[: architecture.paradigmatic], np.int64)

    def prepare(self, train: Text) -> str:
        """Return a hash of the units' words, which can depend on text beyond a training size."""
        return digest(self._paradigmatic_words(train))

    def start(self, train: Text) -> None:
        """Choose the paradigmatic words, and set the weights to zero."""
        words = len(train.vocabulary)
        self.paradigmatic_words_ = self._paradigmatic_words(train)
        self.words_ = words
        first_inputs, inputs = self._layouts()
        units = len(self.paradigmatic_words_)
        self.first_weights_ = aligned_zeros(first_inputs.bias_row + 1, units)
        self.weights_ = aligned_zeros(inputs.bias_row + 1, words)
        self.usage_ = np.zeros(len(self.weights_))
        self._forget_views()

    def _layouts(self) -> tuple[InputLayout, InputLayout]:
        """Return the inputs of the first layer, and those of the output layer."""
        architecture = self.architecture()
        units = len(self.paradigmatic_words_)
        first_inputs = input_layout(architecture.syntagmatic, self.words_, 0, architecture.bias)
        inputs = input_layout(architecture.direct, self.words_, units, architecture.bias)
        return first_inputs, inputs

    @cached_property
    def _network(self) -> blocks.Network:
        self.first_weights_ = aligned(self.first_weights_)
        self.weights_ = aligned(self.weights_)
        unit_of_word = np.full(self.words_, -1)
        unit_of_word[self.paradigmatic_words_] = np.arange(len(self.paradigmatic_words_))
        first_inputs, inputs = self._layouts()
        return blocks.Network(
            first_inputs=first_inputs,
            first_weights=self.first_weights_,
            unit_of_word=unit_of_word,
            inputs=inputs,
            weights=self.weights_,
            usage=self.usage_,
            paradigmatic_gain=float(self.architecture().paradigmatic_gain),
        )

    @cached_property
    def _space(self) -> tuple[blocks.Block, blocks.Block, blocks.Scratch]:
        return blocks.workspace(self._network)

    @cached_property
    def _net(self) -> np.ndarray:
        return aligned_zeros(blocks.BLOCK, self.words_)

    def _forget_views(self) -> None:
        for name in _VIEWS:
            vars(self).pop(name, None)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copy = object.__new__(type(self))
        for name, value in vars(self).items():
            if name.endswith("weights_"):
                vars(copy)[name] = aligned_zeros(*value.shape)
                vars(copy)[name][:] = value
            elif name not in _VIEWS:
                vars(copy)[name] = deepcopy(value, memo)
        return copy

    def learn(self, text: Text, rule: blocks.DeltaRule) -> np.ndarray:
        """Make one pass, and return each token's log-probability just before it was learned."""
        trace = np.empty(len(text.tokens), np.float32)
        arrivals = np.zeros(1, np.int64)
        threads = self._threads_for(len(text.tokens))
        learn_share = partial(
            blocks.learn,
            self._network,
            rule,
            text.tokens,
            text.offsets,
            self._space,
            self._net,
            trace,
            arrivals,
            threads,
        )
        run_together(learn_share, threads)
        return trace

    def _threads_for(self, slots: int) -> int:
        if slots * self.words_ < _THREADS_FROM_OUTPUTS:
            return 1
        return min(thread_count(), ceil(self.words_ / _WORDS_A_THREAD))

    def log_probs(self, sentences: Text) -> np.ndarray:
        scores = np.empty((len(sentences.tokens) + TILE, padded(self.words_)), np.float32)
        blocks.predict(self._network, sentences.tokens, sentences.offsets, self._space, scores)
        return scores[:-TILE, : self.words_]

    def paradigmatic_patterns(self, sentences: Text) -> np.ndarray:
        _, _, scratch = self._space
        return blocks.paradigmatic_patterns(
            self._network, sentences.tokens, sentences.offsets, scratch
        )

    def _weight_count(self, words: int, units: int) -> int:
        architecture = self.architecture()
        bias_units = 1 if architecture.bias > 0 else 0
        first_inputs = len(architecture.syntagmatic) * words + bias_units
        inputs = units + len(architecture.direct) * words + bias_units
        return first_inputs * units + inputs * words

    def parameters(self) -> int:
        return self._weight_count(self.words_, len(self.paradigmatic_words_))

    def cost(self, train: Text, test: Text) -> Cost:
        architecture = self.architecture()
        words = len(train.vocabulary)
        units = min(architecture.paradigmatic, words)
        banks = architecture.direct
        active_by_bank = [min(16 / bank.decay, 12) * len(bank.sides) + 20 for bank in banks]
        active = units + sum(active_by_bank)
        seconds_a_slot = 4e-6 + 5e-11 * words * active
        slots = self.passes * len(train.tokens) + 2.5 * len(test.tokens)
        seconds = seconds_a_slot * slots
        memory = 4 * self._weight_count(padded(words), padded(units))
        return Cost(seconds, memory, "use another family of models", online_bytes=memory)


def chunks(text: Text) -> Iterator[Text]:
    for start in range(0, len(text), CHUNK_SENTENCES):
        yield text[start : start + CHUNK_SENTENCES]
