"""Batches of sentences of like length, in which no prediction sees its own token."""

from typing import NamedTuple

import numpy as np

from lmcompare.text.encoded import Text, offsets_of, ranges


class Reading(NamedTuple):
    """A network's input in one direction.

    A sentence is a column: the boundary marker, its tokens, and then padding that nothing uses.
    """

    inputs: np.ndarray  # (steps, sentences)
    #: For each prediction, the last input that it may see, as an index into the flattened inputs.
    cells: np.ndarray


class Batch(NamedTuple):
    readings: list[Reading]
    targets: np.ndarray
    rows: np.ndarray  # each prediction's place among those of the whole text


def like_lengths(
    lengths: np.ndarray, cells: int, random: np.random.RandomState | None = None
) -> list[np.ndarray]:
    """Group the sentences' numbers so that each group pads to at most `cells` inputs.

    A longer sentence goes alone. With `random`, the groups' members and order are shuffled, but
    their number stays the same.
    """
    order = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    longest_first = order[np.argsort(-lengths[order], kind="stable")]
    groups = []
    start = 0
    while start < len(lengths):
        steps = int(lengths[longest_first[start]]) + 1
        count = max(1, cells // steps)
        groups.append(longest_first[start : start + count])
        start += count
    if random is not None:
        random.shuffle(groups)
    return groups


def lay_out(text: Text, sentences: np.ndarray, two_sided: bool) -> Batch:
    """Make a batch of the sentences with these numbers.

    A two-sided model predicts their tokens. A one-sided model then predicts each one's end too.
    """
    boundary = len(text.vocabulary)
    count = len(sentences)
    starts = text.offsets[sentences]
    lengths = text.offsets[sentences + 1] - starts
    slots = ranges(starts, lengths)
    tokens = text.tokens[slots].astype(np.int64)
    columns = np.repeat(np.arange(count), lengths)
    places = slots - starts[columns]

    def reading(tokens_before: np.ndarray) -> Reading:
        inputs = np.full((lengths.max() + 1, count), boundary, np.int64)
        inputs[tokens_before + 1, columns] = tokens
        return Reading(inputs, tokens_before * count + columns)

    forward = reading(places)
    if two_sided:
        backward = reading(lengths[columns] - 1 - places)
        return Batch([forward, backward], tokens, slots)

    ends = offsets_of(lengths)[1:]
    last_cells = lengths * count + np.arange(count)
    cells = np.insert(forward.cells, ends, last_cells)
    targets = np.insert(tokens, ends, boundary)
    rows = ranges(starts + sentences, lengths + 1)
    return Batch([Reading(forward.inputs, cells)], targets, rows)
