"""Training the network, and filling slots with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from lmcompare.corpus import clause_language
from lmcompare.corpus.clause_language import Sentence
from lmcompare.errors import InputError
from lmcompare.models.bases import Explained
from lmcompare.models.clauses import fgrep
from lmcompare.models.clauses.encoding import (
    ACTS,
    BLANK,
    MODULES,
    ROLES,
    SYMBOLS,
    fragments_of,
    lessons_for,
    symbols_of,
)
from lmcompare.models.clauses.network import Network
from lmcompare.models.clauses.paraphrasing import Paraphrase
from lmcompare.models.contract import Cost
from lmcompare.text.encoded import Text

FLOOR = 1e-6  # for <unk>, and for the mark that a slot's position rules out
_SENTENCES_FOR_SHARPNESS = 100


def sentences_in(text: Text, model: str) -> list[Sentence]:
    """The text's sentences with their case roles. Text from outside the language is refused."""
    language = {sentence.words: sentence for sentence in clause_language.sentences()}
    found = []
    for index in range(len(text)):
        words = tuple(text[index : index + 1].words())
        if words not in language:
            raise InputError(
                f"{model} works only on its own language (--corpus clauses, with all 11 words in the vocabulary), "
                f"whose case roles are known; this sentence is not in it: {' '.join(words)[:60]!r}"
            )
        found.append(language[words])
    return found


@dataclass
class Clauses(Explained):
    """Miikkulainen's (1990) relative-clause network. It fills a slot by how well each candidate is paraphrased."""

    word_units: Annotated[int, Field(ge=1, description="units in a word's vector")] = 12
    act_hidden: Annotated[
        int, Field(ge=1, description="hidden units of the act parser and generator")
    ] = 25
    sentence_hidden: Annotated[
        int, Field(ge=1, description="hidden units of the sentence modules")
    ] = 75
    epochs: Annotated[
        tuple[PositiveInt, ...], Field(min_length=1, description="for each stage of training")
    ] = (
        100,
        25,
        25,
    )
    rates: Annotated[
        tuple[PositiveFloat, ...], Field(description="learning rate at each stage")
    ] = (0.1, 0.05, 0.025)
    lexicon_rate: Annotated[
        float, Field(ge=0, description="the lexicon's rate, as a share of the weights'")
    ] = 1.0
    end_input: Annotated[
        bool, Field(description="tell the sentence parser when the sentence has ended")
    ] = False
    clean_up: Annotated[
        bool, Field(description="snap the sentence modules' outputs to words in paraphrases")
    ] = False
    spread: Annotated[
        float, Field(gt=0, description="weights start within plus and minus this")
    ] = 0.3
    seed: Annotated[
        int,
        Field(ge=0, lt=2**32, description="of the initial weights and order; by default the run's"),
    ] = 0

    def __post_init__(self) -> None:
        if len(self.epochs) != len(self.rates):
            raise ValueError(
                f"{len(self.epochs)} stages of epochs need as many rates, not {len(self.rates)}"
            )

    def prepare(self, train: Text) -> str:
        sentences_in(train, "clauses")
        return ""

    def train_network(self, sentences: Sequence[Sentence]) -> Network:
        random = np.random.RandomState(self.seed)
        lexicon = random.uniform(0, 1, (len(SYMBOLS), self.word_units)).astype(np.float32)
        lexicon[BLANK] = 0
        word, triple, internal = (self.word_units * words for words in (1, ROLES, ACTS * ROLES))
        generator = internal, self.sentence_hidden, triple
        shapes = (
            (word, self.act_hidden, triple),
            generator[::-1],
            generator,
            generator,
            (triple, self.act_hidden, word),
        )
        modules = tuple(fgrep.Module.random(*shape, self.spread, random) for shape in shapes)
        lessons = lessons_for(sentences, self.end_input)
        for rate in np.repeat(self.rates, self.epochs).tolist():
            fgrep.epoch(
                modules,
                lessons,
                random.permutation(len(sentences)),
                lexicon,
                rate,
                rate * self.lexicon_rate,
            )
        return Network(lexicon, modules, self.end_input, self.clean_up)

    def fit(self, train: Text, dev: Text | None) -> None:
        network = self.train_network(sentences_in(train, "clauses"))
        self.lexicon_ = network.lexicon
        for index, module in enumerate(network.modules):
            vars(self).update({f"hidden{index}_": module.hidden, f"output{index}_": module.output})
        sample = train[:_SENTENCES_FOR_SHARPNESS]
        log_errors, true = self._log_errors(sample), symbols_of(sample.words())

        def loss(sharpness: float) -> float:
            return -log_softmax(-sharpness * log_errors, axis=1)[np.arange(len(true)), true].mean()

        self.sharpness_ = float(minimize_scalar(loss, bounds=(0, 20), method="bounded").x)

    @property
    def network(self) -> Network:
        state = vars(self)
        modules = tuple(
            fgrep.Module(state[f"hidden{i}_"], state[f"output{i}_"]) for i in range(len(MODULES))
        )
        return Network(self.lexicon_, modules, self.end_input, self.clean_up)

    def _log_errors(self, sentences: Text) -> np.ndarray:
        """(slots, symbols but the blank): the log of the paraphrase's error with that symbol in the slot."""
        network, symbol_of = self.network, np.array(symbols_of(sentences.vocabulary.words))
        error = cache(lambda symbols: network.reconstruction_error(fragments_of(list(symbols))))
        return np.log(
            [
                [
                    error((*symbols[:slot], candidate, *symbols[slot + 1 :]))
                    for candidate in range(BLANK)
                ]
                for symbols in (symbol_of[sentence].tolist() for sentence in sentences)
                for slot in range(len(symbols))
            ]
        )

    def log_probs(self, sentences: Text) -> np.ndarray:
        """P(w) is proportional to E(w)^-sharpness: Gaussian noise whose unknown variance is integrated out."""
        vocabulary = sentences.vocabulary
        by_symbol = np.exp(log_softmax(-self.sharpness_ * self._log_errors(sentences), axis=1))
        probabilities = np.pad(by_symbol, ((0, 0), (0, 1)), constant_values=FLOOR)[
            :, symbols_of(vocabulary.words)
        ]
        is_last = np.isin(np.arange(len(sentences.tokens)), sentences.offsets - 1)
        for mark, ruled_out in ((",", is_last), (".", ~is_last)):
            if mark in vocabulary.ids:
                probabilities[ruled_out, vocabulary.ids[mark]] = FLOOR
        return np.log(probabilities / probabilities.sum(axis=1, keepdims=True))

    def paraphrase(self, sentence: str) -> Paraphrase:
        return Paraphrase(self.network, sentence)

    def cost(self, train: Text, test: Text) -> Cost:
        return Cost(2 + 2e-4 * len(train) * sum(self.epochs) + 1e-3 * len(test.tokens), 0)

    def parameters(self) -> int:
        return (
            sum(value.size for value in self.state().values() if isinstance(value, np.ndarray))
            - self.word_units
            + 1
        )

    def notes(self) -> list[str]:
        return [
            "It is trained with each sentence's case roles, which the other models never see. "
            f"Its sharpness, fitted on training slots, is {self.sharpness_:.2f}."
        ]
