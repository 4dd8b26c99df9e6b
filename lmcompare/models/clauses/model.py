"""Training the clause network, and filling slots with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from lmcompare.corpus import clause_language
from lmcompare.corpus.clause_language import ClauseSentence
from lmcompare.errors import InputError
from lmcompare.models.abilities import Explained
from lmcompare.models.clauses import fgrep
from lmcompare.models.clauses.encoding import (
    ACTS,
    BLANK,
    MODULES,
    ROLES,
    SYMBOLS,
    fragments_of,
    symbols_of,
    training_steps,
)
from lmcompare.models.clauses.network import Network
from lmcompare.models.clauses.paraphrasing import Paraphrase
from lmcompare.models.contract import Cost
from lmcompare.text.encoded import Text

FLOOR = 1e-6  # for <unk>, and for the mark that a slot's position rules out
_SENTENCES_FOR_SHARPNESS = 100


def sentences_in(text: Text, model: str) -> list[ClauseSentence]:
    """Return the text's sentences with their case roles, and refuse any outside the language."""
    language = {sentence.words: sentence for sentence in clause_language.sentences()}
    found = []
    for index in range(len(text)):
        words = tuple(text[index : index + 1].words())
        if words not in language:
            shown = " ".join(words)[:60]
            raise InputError(
                f"{model} works only on its own language "
                "(--corpus clauses, with all 11 words in the vocabulary), "
                f"whose case roles are known; this sentence is not in it: {shown!r}"
            )
        found.append(language[words])
    return found


@dataclass
class Clauses(Explained):
    """Miikkulainen's (1990) relative-clause network favours candidates that it paraphrases well.

    The paper has no slot probabilities, so we define some. Each candidate is put in the slot, and
    the sentence is paraphrased. The candidate's probability is proportional to its squared error,
    raised to a negative power that is fitted on training slots.

    The network has one symbol for both marks. It counts as a full stop in the last slot and as a
    comma elsewhere, and the other mark and `<unk>` get 1e-6. Training needs case roles, so any
    corpus but `clauses` is refused.
    """

    word_units: Annotated[int, Field(ge=1, description="units in a word's vector")] = 12
    act_hidden: Annotated[
        int, Field(ge=1, description="hidden units of the act parser and generator")
    ] = 25
    sentence_hidden: Annotated[
        int, Field(ge=1, description="hidden units of the sentence modules")
    ] = 75
    epochs: Annotated[
        tuple[PositiveInt, ...], Field(min_length=1, description="for each stage of training")
    ] = (100, 25, 25)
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

    description = (
        "The relative-clause network{s} {names} (Miikkulainen 1990) scored a candidate by the "
        "error in paraphrasing the sentence that held it."
    )

    def __post_init__(self) -> None:
        if len(self.epochs) != len(self.rates):
            raise ValueError(
                f"{len(self.epochs)} stages of epochs need as many rates, not {len(self.rates)}"
            )

    def prepare(self, train: Text) -> str:
        sentences_in(train, "clauses")
        return ""

    def train_network(self, sentences: Sequence[ClauseSentence]) -> Network:
        random = np.random.RandomState(self.seed)
        lexicon = random.uniform(0, 1, (len(SYMBOLS), self.word_units)).astype(np.float32)
        lexicon[BLANK] = 0
        modules = self._random_modules(random)
        training = training_steps(sentences, self.end_input)
        rate_by_epoch = np.repeat(self.rates, self.epochs).tolist()
        for rate in rate_by_epoch:
            order = random.permutation(len(sentences))
            fgrep.epoch(modules, training, order, lexicon, rate, rate * self.lexicon_rate)
        return Network(lexicon, modules, self.end_input, self.clean_up)

    def _random_modules(self, random: np.random.RandomState) -> tuple[fgrep.Module, ...]:
        word = self.word_units
        triple = ROLES * word
        internal = ACTS * triple
        layer_sizes = {
            "act parser": (word, self.act_hidden, triple),
            "sentence parser": (triple, self.sentence_hidden, internal),
            "complex generator": (internal, self.sentence_hidden, triple),
            "simple generator": (internal, self.sentence_hidden, triple),
            "act generator": (triple, self.act_hidden, word),
        }
        modules = []
        for name in MODULES:
            inputs, hidden, outputs = layer_sizes[name]
            modules.append(fgrep.Module.random(inputs, hidden, outputs, self.spread, random))
        return tuple(modules)

    def fit(self, train: Text, dev: Text | None) -> None:
        network = self.train_network(sentences_in(train, "clauses"))
        self.lexicon_ = network.lexicon
        for index, module in enumerate(network.modules):
            setattr(self, f"hidden{index}_", module.hidden)
            setattr(self, f"output{index}_", module.output)
        self.sharpness_ = self._best_sharpness(train[:_SENTENCES_FOR_SHARPNESS])

    def _best_sharpness(self, sample: Text) -> float:
        """Return the sharpness under which the sample's true words are most likely."""
        log_errors = self._log_errors(sample)
        true_symbols = symbols_of(sample.words())
        slots = np.arange(len(true_symbols))

        def loss(sharpness: float) -> float:
            log_probs = log_softmax(-sharpness * log_errors, axis=1)
            return -log_probs[slots, true_symbols].mean()

        best = minimize_scalar(loss, bounds=(0, 20), method="bounded")
        return float(best.x)

    @property
    def network(self) -> Network:
        state = vars(self)
        modules = []
        for index in range(len(MODULES)):
            modules.append(fgrep.Module(state[f"hidden{index}_"], state[f"output{index}_"]))
        return Network(self.lexicon_, tuple(modules), self.end_input, self.clean_up)

    def _log_errors(self, sentences: Text) -> np.ndarray:
        """Return the log of the paraphrase's error with each symbol in each slot.

        The shape is (slots, symbols but the blank).
        """
        network = self.network

        @cache
        def error_of(symbols: tuple[int, ...]) -> float:
            return network.reconstruction_error(fragments_of(list(symbols)))

        symbol_of = np.array(symbols_of(sentences.vocabulary.words))
        errors = []
        for sentence in sentences:
            symbols = symbol_of[sentence].tolist()
            for slot in range(len(symbols)):
                before = symbols[:slot]
                after = symbols[slot + 1 :]
                filled = [(*before, candidate, *after) for candidate in range(BLANK)]
                errors.append([error_of(variant) for variant in filled])
        return np.log(errors)

    def log_probs(self, sentences: Text) -> np.ndarray:
        """Make P(w) proportional to E(w)^-sharpness, where E is the paraphrase's error.

        That is Gaussian noise whose unknown variance is integrated out.
        """
        vocabulary = sentences.vocabulary
        scores = -self.sharpness_ * self._log_errors(sentences)
        by_symbol = np.exp(log_softmax(scores, axis=1))
        with_blank = np.pad(by_symbol, ((0, 0), (0, 1)), constant_values=FLOOR)
        probabilities = with_blank[:, symbols_of(vocabulary.words)]

        is_last = np.isin(np.arange(len(sentences.tokens)), sentences.offsets - 1)
        if "," in vocabulary.ids:
            probabilities[is_last, vocabulary.ids[","]] = FLOOR
        if "." in vocabulary.ids:
            probabilities[~is_last, vocabulary.ids["."]] = FLOOR
        return np.log(probabilities / probabilities.sum(axis=1, keepdims=True))

    def paraphrase(self, sentence: str) -> Paraphrase:
        return Paraphrase(self.network, sentence)

    def cost(self, train: Text, test: Text) -> Cost:
        training_seconds = 2e-4 * len(train) * sum(self.epochs)
        scoring_seconds = 1e-3 * len(test.tokens)
        return Cost(2 + training_seconds + scoring_seconds, 0)

    def parameters(self) -> int:
        arrays = [value for value in self.state().values() if isinstance(value, np.ndarray)]
        # The blank's vector is fixed, and the sharpness is one more number.
        return sum(array.size for array in arrays) - self.word_units + 1

    def notes(self) -> list[str]:
        return [
            "It is trained with each sentence's case roles, which the other models never see. "
            f"Its sharpness, fitted on training slots, is {self.sharpness_:.2f}."
        ]
