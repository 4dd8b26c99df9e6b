"""A Recurrent FGREP module is an Elman network that also learns the word vectors that it reads.

Training is chaotic: a difference in the last digit grows into another network. So all sums here
have a fixed order.
"""

from typing import NamedTuple

import numpy as np

from lmcompare.numerics.jit import exact_kernel


class Module(NamedTuple):
    """The hidden and output units are logistic. The last column of each matrix is the bias."""

    hidden: np.ndarray  # (hidden units, inputs + the previous hidden layer + 1)
    output: np.ndarray  # (outputs, hidden units + 1)

    @classmethod
    def random(
        cls, inputs: int, hidden: int, outputs: int, spread: float, random: np.random.RandomState
    ) -> "Module":
        hidden_weights = random.uniform(-spread, spread, (hidden, inputs + hidden + 1))
        output_weights = random.uniform(-spread, spread, (outputs, hidden + 1))
        return cls(hidden_weights.astype(np.float32), output_weights.astype(np.float32))


class TrainingSteps(NamedTuple):
    """A module's training steps, as lexicon entries.

    Sentence i has the steps from offsets[i] up to offsets[i + 1].
    """

    inputs: np.ndarray  # (steps, input assemblies)
    targets: np.ndarray  # (steps, output assemblies)
    clears: np.ndarray  # whether the context is cleared before the step
    offsets: np.ndarray


@exact_kernel
def _layer(weights: np.ndarray, below: np.ndarray, above: np.ndarray) -> None:
    """Set each unit above to the logistic of its weighted sum of the units below."""
    last = len(weights) - 1
    zero = weights.dtype.type(0)
    # Four units at a time, since each addition to one sum must wait for the one before.
    for a in range(0, len(weights), 4):
        b = min(a + 1, last)
        c = min(a + 2, last)
        d = min(a + 3, last)
        net_a = zero
        net_b = zero
        net_c = zero
        net_d = zero
        for i in range(weights.shape[1]):
            net_a += weights[a, i] * below[i]
            net_b += weights[b, i] * below[i]
            net_c += weights[c, i] * below[i]
            net_d += weights[d, i] * below[i]
        above[a] = net_a
        above[b] = net_b
        above[c] = net_c
        above[d] = net_d
    for unit in range(len(weights)):
        # In double precision, so that libraries' differences in exp are rounded away.
        above[unit] = 1 / (1 + np.exp(-np.float64(above[unit])))


@exact_kernel
def run(module: Module, inputs: np.ndarray) -> np.ndarray:
    """Return the output after each of a sequence of input patterns, from a cleared context."""
    width = inputs.shape[1]
    units = len(module.hidden)
    below = np.ones(module.hidden.shape[1], inputs.dtype)
    hidden = np.zeros(units + 1, inputs.dtype)
    hidden[units] = 1  # for the bias
    outputs = np.empty((len(inputs), len(module.output)), inputs.dtype)
    for step in range(len(inputs)):
        for i in range(width):
            below[i] = inputs[step, i]
        for i in range(units):
            below[width + i] = hidden[i]
        _layer(module.hidden, below, hidden)
        _layer(module.output, hidden, outputs[step])
    return outputs


@exact_kernel
def _back(
    weights: np.ndarray, below: np.ndarray, deltas: np.ndarray, rate: float, signals: np.ndarray
) -> None:
    """Pass the deltas down through the old weights, and update those."""
    signals[:] = 0
    for unit in range(len(weights)):
        delta = deltas[unit]
        step = weights.dtype.type(rate) * delta
        for i in range(weights.shape[1]):
            signals[i] += delta * weights[unit, i]
            weights[unit, i] += step * below[i]


@exact_kernel
def learn(
    module: Module,
    training: TrainingSteps,
    sentence: int,
    lexicon: np.ndarray,
    rate: float,
    lexicon_rate: float,
) -> None:
    """Descend half the squared error after every step of a sentence, with no unfolding in time.

    Input words move by their error signal and stay within [0, 1]. Targets get no error: pulled
    towards the outputs, all words would merge. The last entry is the blank, which is fixed.
    """
    size = lexicon.shape[1]
    blank = len(lexicon) - 1
    units = len(module.hidden)
    width = size * training.inputs.shape[1]
    below = np.ones(width + units + 1, lexicon.dtype)
    signals = np.empty(width + units + 1, lexicon.dtype)
    hidden = np.ones(units + 1, lexicon.dtype)
    hidden_deltas = np.empty(units + 1, lexicon.dtype)
    output = np.empty(len(module.output), lexicon.dtype)
    for step in range(training.offsets[sentence], training.offsets[sentence + 1]):
        # Go forward from the input words and the previous hidden layer.
        for assembly, word in enumerate(training.inputs[step]):
            for i in range(size):
                below[assembly * size + i] = lexicon[word, i]
        for i in range(units):
            below[width + i] = 0 if training.clears[step] else hidden[i]
        _layer(module.hidden, below, hidden)
        _layer(module.output, hidden, output)

        # Replace each output by its delta, and go back.
        for assembly, word in enumerate(training.targets[step]):
            for i in range(size):
                value = output[assembly * size + i]
                output[assembly * size + i] = (lexicon[word, i] - value) * value * (1 - value)
        _back(module.output, hidden, output, rate, hidden_deltas)
        for i in range(units):
            hidden_deltas[i] *= hidden[i] * (1 - hidden[i])
        _back(module.hidden, below, hidden_deltas, rate, signals)

        # Move the input words.
        for assembly, word in enumerate(training.inputs[step]):
            if word == blank:
                continue
            for i in range(size):
                moved = lexicon[word, i] + lexicon_rate * signals[assembly * size + i]
                lexicon[word, i] = min(max(moved, 0), 1)


@exact_kernel
def epoch(
    modules: tuple[Module, ...],
    training: tuple[TrainingSteps, ...],
    order: np.ndarray,
    lexicon: np.ndarray,
    rate: float,
    lexicon_rate: float,
) -> None:
    """Teach each sentence to all modules in turn, so that they shape one lexicon together."""
    for sentence in order:
        for index in range(len(modules)):
            learn(modules[index], training[index], sentence, lexicon, rate, lexicon_rate)
