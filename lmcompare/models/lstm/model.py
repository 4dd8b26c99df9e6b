"""`lstm` and `lstm-both`, with their hyperparameters for each size of text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np

from lmcompare.models.neural.base import LeftToRight, NeuralModel, by_size
from lmcompare.models.neural.plan import Plan
from lmcompare.text.encoded import Text

if TYPE_CHECKING:
    from lmcompare.models.neural.network import Network

# The keys are training tokens. The first row keeps toy texts quick, and the last keeps very large
# ones affordable. Settings are interpolated by their logarithms, so 0.001 stands for no dropout.
_ONE_SIDED = {
    1_500: Plan(32, 32, 4, 500, 0.3, 0.25, 5),
    3_000: Plan(32, 32, 24, 500, 0.4, 0.25, 24),
    15_000: Plan(64, 64, 20, 500, 0.4, 0.25, 20),
    200_000: Plan(128, 128, 12, 2000, 0.3, 0.25, 4),
    900_000: Plan(256, 160, 11, 3000, 0.17, 0.1, 1.2),
    2_000_000: Plan(256, 160, 5, 3000, 0.05, 0.05, 0.35),
    # This row only sets the trend of tied networks above 2M tokens. It was not tuned.
    8_000_000: Plan(327, 179, 1.9, 3567, 0.019, 0.029, 0.165),
    10_000_000: Plan(304, 160, 1, 4000, 0.001, 0.03, 0.02, tied=False),
}
_TWO_SIDED = {
    1_500: Plan(32, 32, 4, 500, 0.3, 0.25, 5),
    3_000: Plan(32, 32, 24, 500, 0.4, 0.25, 24),
    15_000: Plan(64, 64, 20, 500, 0.4, 0.25, 20),
    200_000: Plan(128, 128, 12, 2000, 0.22, 0.25, 3),
    2_000_000: Plan(192, 128, 6.5, 3000, 0.05, 0.05, 0.33),
    20_000_000: Plan(384, 256, 1, 4000, 0.01, 0.02, 0.1),
}
_PAIR_ROWS = 262_139  # a prime; saved models depend on it


class _Recurrent(NeuralModel):
    title = "an LSTM"

    def network(self, words: int, plan: Plan) -> "Network":
        from lmcompare.models.lstm.network import LstmNetwork

        return LstmNetwork(words, plan, self.two_sided)

    def layer_weights(self, plan: Plan) -> int:
        directions = 2 if self.two_sided else 1
        inputs = plan.units + plan.embedding
        return directions * inputs * (4 * plan.units + plan.embedding) + 6 * plan.embedding**2

    def floats_a_token(self, plan: Plan) -> int:
        directions = 2 if self.two_sided else 1
        return directions * 30 * (plan.units + plan.embedding)


@dataclass
class Lstm(_Recurrent, LeftToRight):
    """An LSTM reads each sentence from the left. It needs the `neural` extra.

    It starts afresh at every sentence. A gated layer joins its state to the last word's vector.
    Training uses the optimisers Muon and AdamW, and a softmax over a sample of the words. Scoring
    uses the whole vocabulary.

    On fewer than 10M tokens or pieces, the network is tied: it reads and predicts a word with the
    same vector. On more, a word has separate vectors for reading, for predicting and for the gated
    layer. Each input then also includes a vector for the last two words together, which helps most
    with words that are cut into pieces. For a plainer LSTM at any size, give `tied=true`. The
    untied network needs sparse gradients, which older releases of PyTorch lack on `device=mps`.

    The settings that you do not give follow the size of the text, and the report lists them. They
    were chosen on development text, with at most a few million training tokens. Larger sizes are
    extrapolated, so as to suit a laptop.
    """

    tied: Annotated[bool | None, by_size("whether a word has one vector for all its uses")] = None

    plans = _ONE_SIDED
    description = "The LSTM{s} {names} (Hochreiter and Schmidhuber 1997) read from left to right."

    def network(self, words: int, plan: Plan) -> "Network":
        from lmcompare.models.lstm.network import UntiedLstmNetwork

        if plan.tied:
            return super().network(words, plan)
        return UntiedLstmNetwork(words, plan, _PAIR_ROWS)

    def table_weights(self, words: int, plan: Plan) -> int:
        if plan.tied:
            return super().table_weights(words, plan)
        return (5 * words + _PAIR_ROWS) * plan.embedding


@dataclass
class LstmBoth(_Recurrent):
    """An LSTM from each end of the sentence reads up to the slot. It needs the `neural` extra.

    It is trained as `lstm` is.
    """

    plans = _TWO_SIDED
    two_sided = True
    description = (
        "In {names}, an LSTM (Hochreiter and Schmidhuber 1997) read up to the word from each end "
        "of the sentence."
    )

    def log_probs(self, sentences: Text) -> np.ndarray:
        return self._predictor.distributions(sentences)
