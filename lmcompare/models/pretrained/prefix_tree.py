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
    tree = _Tree()
    for leaf in leaves:
        if tree.size_with(leaf) > nodes:
            yield tree.pass_input()
            tree = _Tree()
        tree.add(leaf)
    if leaves:
        yield tree.pass_input()


class _Tree:
    """Takes leaves in sorted order, so each shares the most with the one before it."""

    def __init__(self) -> None:
        self._pieces: list[int] = []
        self._parents: list[int] = []  # -1 for a root
        self._paths: dict[int, np.ndarray] = {}
        self._last_path: list[int] = []

    def _shared_length(self, leaf: _Leaf) -> int:
        length = 0
        for node, piece in zip(self._last_path, leaf.pieces, strict=False):
            if self._pieces[node] != piece:
                break
            length += 1
        return length

    def size_with(self, leaf: _Leaf) -> int:
        return len(self._pieces) + len(leaf.pieces) - self._shared_length(leaf)

    def add(self, leaf: _Leaf) -> None:
        path = self._last_path[: self._shared_length(leaf)]
        for piece in leaf.pieces[len(path) :]:
            self._parents.append(path[-1] if path else -1)
            path.append(len(self._pieces))
            self._pieces.append(piece)
        self._paths.update(leaf.paths(np.array(path)))
        self._last_path = path

    def pass_input(self) -> PassInput:
        visible = np.eye(len(self._pieces), dtype=bool)
        for node, parent in enumerate(self._parents):
            if parent >= 0:
                visible[node] |= visible[parent]
        return PassInput(np.array([self._pieces]), self._paths, visible)
