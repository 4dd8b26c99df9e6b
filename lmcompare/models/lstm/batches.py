"""Sentences of like length, laid out for an LSTM so that no prediction can see its own word."""

from typing import NamedTuple

import numpy as np

from lmcompare.text.encoded import Text, offsets_of, ranges


class Reading(NamedTuple):
    """One direction. A sentence is a column: the boundary marker, its words, then padding that nothing uses."""

    inputs: np.ndarray  # (steps, sentences)
    cells: (
        np.ndarray
    )  # for each prediction, the last input that it may see, as an index into the flattened inputs


class Batch(NamedTuple):
    readings: list[Reading]
    targets: np.ndarray
    rows: np.ndarray  # each prediction's place among those of the whole text


def like_lengths(
    lengths: np.ndarray, cells: int, random: np.random.RandomState | None = None
) -> list[np.ndarray]:
    """Groups of sentence numbers that pad to at most `cells` inputs; a longer sentence goes alone.

    With `random`, the groups' members and order are shuffled. Their number stays the same.
    """
    order = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    longest_first = order[np.argsort(-lengths[order], kind="stable")]
    groups, start = [], 0
    while start < len(lengths):
        count = max(1, cells // (int(lengths[longest_first[start]]) + 1))
        groups.append(longest_first[start : start + count])
        start += count
    if random is not None:
        random.shuffle(groups)
    return groups


def lay_out(text: Text, sentences: np.ndarray, two_sided: bool) -> Batch:
    """Two-sided, the predictions are the tokens. One-sided, each sentence's end follows its tokens."""
    boundary, count = len(text.vocabulary), len(sentences)
    starts = text.offsets[sentences]
    lengths = text.offsets[sentences + 1] - starts
    slots = ranges(starts, lengths)
    words = text.tokens[slots].astype(np.int64)
    columns = np.repeat(np.arange(count), lengths)
    places = slots - starts[columns]

    def reading(words_before: np.ndarray) -> Reading:
        inputs = np.full((lengths.max() + 1, count), boundary, np.int64)
        inputs[words_before + 1, columns] = words
        return Reading(inputs, words_before * count + columns)

    forward = reading(places)
    if two_sided:
        return Batch([forward, reading(lengths[columns] - 1 - places)], words, slots)
    ends = offsets_of(lengths)[1:]
    cells = np.insert(forward.cells, ends, lengths * count + np.arange(count))
    rows = ranges(starts + sentences, lengths + 1)
    return Batch([Reading(forward.inputs, cells)], np.insert(words, ends, boundary), rows)
