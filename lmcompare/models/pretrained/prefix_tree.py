"""Laying out sequences of pieces so that a causal network computes a shared beginning once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

PieceSequence = tuple[int, ...]


class PassInput(NamedTuple):
    """What one forward pass reads. Its nodes are the cells of `pieces`, numbered row by row."""

    pieces: np.ndarray  # (rows, width)
    paths: dict[int, np.ndarray]  # by sequence: the node of each of its pieces
    #: A tree is one row, and visible[i, j] says that node j is node i or an ancestor of it.
    #: Plain rows have None.
    visible: np.ndarray | None = None


class _Leaf(NamedTuple):
    pieces: PieceSequence
    lengths: dict[int, int]  # by sequence, for each that is a beginning of these pieces

    def paths(self, nodes: np.ndarray) -> dict[int, np.ndarray]:
        return {sequence: nodes[:length] for sequence, length in self.lengths.items()}


def lay_out(sequences: Sequence[PieceSequence], nodes: int, as_trees: bool) -> Iterator[PassInput]:
    """Yield passes of at most `nodes` nodes, which between them hold every sequence once.

    A longer sequence goes alone.
    """
    leaves = _leaves(sequences)
    if as_trees:
        short_leaves = [leaf for leaf in leaves if len(leaf.pieces) <= nodes]
        yield from _trees(short_leaves, nodes)
        leaves = [leaf for leaf in leaves if len(leaf.pieces) > nodes]
    yield from _padded_rows(leaves, nodes)


def _leaves(sequences: Sequence[PieceSequence]) -> list[_Leaf]:
    """Return the sequences that begin no longer one, sorted by their pieces.

    In that order, a sequence that begins any other begins the next one.
    """
    leaves: list[_Leaf] = []
    last_first = sorted(range(len(sequences)), key=sequences.__getitem__, reverse=True)
    for index in last_first:
        pieces = sequences[index]
        if not leaves or leaves[-1].pieces[: len(pieces)] != pieces:
            leaves.append(_Leaf(pieces, {}))
        leaves[-1].lengths[index] = len(pieces)
    return leaves[::-1]


def _padded_rows(leaves: list[_Leaf], nodes: int) -> Iterator[PassInput]:
    """Give each leaf a row. The padding is on the right, where no real piece sees it."""
    by_length = sorted(leaves, key=lambda leaf: -len(leaf.pieces))
    done = 0
    while done < len(by_length):
        width = len(by_length[done].pieces)
        batch = by_length[done : done + max(1, nodes // width)]
        pieces = np.zeros((len(batch), width), np.int64)
        paths = {}
        for row, leaf in enumerate(batch):
            pieces[row, : len(leaf.pieces)] = leaf.pieces
            row_nodes = row * width + np.arange(width)
            paths.update(leaf.paths(row_nodes))
        yield PassInput(pieces, paths)
        done += len(batch)


def _trees(leaves: list[_Leaf], nodes: int) -> Iterator[PassInput]:
    """The leaves are sorted, so each shares the most with the one before it."""
    done = 0
    while done < len(leaves):
        pieces: list[int] = []
        paths = {}
        visible = np.zeros((nodes, nodes), bool)
        path: list[int] = []
        while done < len(leaves):
            leaf = leaves[done]
            shared = _shared_length([pieces[node] for node in path], leaf.pieces)
            if len(pieces) + len(leaf.pieces) - shared > nodes:
                break
            path = path[:shared]
            for piece in leaf.pieces[shared:]:
                path.append(len(pieces))
                visible[len(pieces), path] = True
                pieces.append(piece)
            paths.update(leaf.paths(np.array(path)))
            done += 1
        yield PassInput(np.array([pieces]), paths, visible[: len(pieces), : len(pieces)])


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
