"""The Recurrent FGREP building block: an Elman network that also learns the word vectors that it reads.

Training is chaotic: a difference in the last digit grows into another network. So all sums here have a fixed order.
"""

from typing import NamedTuple

import numpy as np

from lmcompare.numerics.jit import exact_kernel


class Module(NamedTuple):
    """Logistic hidden and output units. The last column of each matrix is the bias."""

    hidden: np.ndarray  # (hidden units, inputs + the previous hidden layer + 1)
    output: np.ndarray  # (outputs, hidden units + 1)

    @classmethod
    def random(
        cls, inputs: int, hidden: int, outputs: int, spread: float, random: np.random.RandomState
    ) -> "Module":
        shapes = (hidden, inputs + hidden + 1), (outputs, hidden + 1)
        return cls(*(random.uniform(-spread, spread, shape).astype(np.float32) for shape in shapes))


class Lessons(NamedTuple):
    """A module's training steps, as lexicon entries. Sentence i has steps offsets[i] up to offsets[i + 1]."""

    inputs: np.ndarray  # (steps, input assemblies)
    targets: np.ndarray  # (steps, output assemblies)
    clears: np.ndarray  # whether the context is cleared before the step
    offsets: np.ndarray


@exact_kernel
def _layer(weights: np.ndarray, below: np.ndarray, above: np.ndarray) -> None:
    last, zero = len(weights) - 1, weights.dtype.type(0)
    # Four units at a time, since each addition to one sum must wait for the one before.
    for first in range(0, len(weights), 4):
        a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        net_a = net_b = net_c = net_d = zero
        for i in range(weights.shape[1]):
            net_a += weights[a, i] * below[i]
            net_b += weights[b, i] * below[i]
            net_c += weights[c, i] * below[i]
            net_d += weights[d, i] * below[i]
        above[a], above[b], above[c], above[d] = net_a, net_b, net_c, net_d
    for unit in range(len(weights)):
        # In double precision, so that libraries' differences in exp are rounded away.
        above[unit] = 1 / (1 + np.exp(-np.float64(above[unit])))


@exact_kernel
def run(module: Module, inputs: np.ndarray) -> np.ndarray:
    """The output after each of a sequence of input patterns, from a cleared context."""
    width, units = inputs.shape[1], len(module.hidden)
    below, hidden = np.ones(module.hidden.shape[1], inputs.dtype), np.zeros(units + 1, inputs.dtype)
    hidden[units] = 1
    outputs = np.empty((len(inputs), len(module.output)), inputs.dtype)
    for step in range(len(inputs)):
        for i in range(width + units):
            below[i] = inputs[step, i] if i < width else hidden[i - width]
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
    lessons: Lessons,
    sentence: int,
    lexicon: np.ndarray,
    rate: float,
    lexicon_rate: float,
) -> None:
    """Gradient descent on half the squared error after every step of a sentence, with no unfolding in time.

    Input words move by their error signal and stay within [0, 1]. Targets get no error: pulled towards the
    outputs, all words would merge. The last entry is the blank, which is fixed.
    """
    size, units, kind = lexicon.shape[1], len(module.hidden), lexicon.dtype
    width = size * lessons.inputs.shape[1]
    below, signals = np.ones(width + units + 1, kind), np.empty(width + units + 1, kind)
    hidden, hidden_deltas = np.ones(units + 1, kind), np.empty(units + 1, kind)
    output = np.empty(len(module.output), kind)
    for step in range(lessons.offsets[sentence], lessons.offsets[sentence + 1]):
        for assembly, word in enumerate(lessons.inputs[step]):
            for i in range(size):
                below[assembly * size + i] = lexicon[word, i]
        for i in range(units):
            below[width + i] = 0 if lessons.clears[step] else hidden[i]
        _layer(module.hidden, below, hidden)
        _layer(module.output, hidden, output)
        for assembly, word in enumerate(lessons.targets[step]):
            for i in range(size):
                value = output[assembly * size + i]
                output[assembly * size + i] = (lexicon[word, i] - value) * value * (1 - value)
        _back(module.output, hidden, output, rate, hidden_deltas)
        for i in range(units):
            hidden_deltas[i] *= hidden[i] * (1 - hidden[i])
        _back(module.hidden, below, hidden_deltas, rate, signals)
        for assembly, word in enumerate(lessons.inputs[step]):
            for i in range(size if word < len(lexicon) - 1 else 0):
                lexicon[word, i] = min(
                    max(lexicon[word, i] + lexicon_rate * signals[assembly * size + i], 0), 1
                )


@exact_kernel
def epoch(
    modules: tuple[Module, ...],
    lessons: tuple[Lessons, ...],
    order: np.ndarray,
    lexicon: np.ndarray,
    rate: float,
    lexicon_rate: float,
) -> None:
    """All modules learn each sentence in turn, so that they shape one lexicon together."""
    for sentence in order:
        for index in range(len(modules)):
            learn(modules[index], lessons[index], sentence, lexicon, rate, lexicon_rate)
