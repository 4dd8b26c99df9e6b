"""The words that a causal model can put in a blank, and a quick way to predict their pieces."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from lmcompare.models.pretrained.contract import ROUNDING_NATS
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.models.pretrained.prefix_tree import PieceSequence, lay_out
from lmcompare.text.frame import WORD, Frame
from lmcompare.text.word_search import MOST_PIECES, Ending, Prefix, WordSpace

if TYPE_CHECKING:
    from lmcompare.models.pretrained.network import Network

_TREE_NODES = 128
_SHORTEST_PROBE = 32  # pieces of context

#: By network, and by the length of the context that was probed.
_supports_cache: "WeakKeyDictionary[Network, dict[int, bool]]" = WeakKeyDictionary()


def word_space(
    pieces: Pieces,
    frame: Frame,
    next_log_probs: Callable[[Sequence[Prefix]], Sequence[np.ndarray]],
) -> WordSpace:
    """Describe the words for a blank. `next_log_probs` reads on from the text before it."""
    cut = partial(_cut_in_blank, pieces, frame)
    is_spaced = pieces.spaced[cut("a")[0]]

    def word_of(beginning: Prefix) -> str | None:
        word = pieces.decode(beginning).removeprefix(" ")
        return word if WORD.fullmatch(word) and cut(word) == beginning else None

    return WordSpace(
        next_log_probs,
        word_of,
        starts_word=pieces.within_word & (pieces.spaced == is_spaced),
        continues_word=pieces.within_word & ~pieces.spaced,
        closes_word=np.zeros(pieces.size, bool),
        ending=_ending(pieces, frame),
    )


def _cut_in_blank(pieces: Pieces, frame: Frame, word: str) -> Prefix:
    if not frame.before:
        return tuple(pieces.cut(word))
    space = " " if frame.before.endswith(" ") else ""
    return tuple(pieces.cut_continuation(space + word))


def _ending(pieces: Pieces, frame: Frame) -> Ending:
    mark = frame.closing_mark
    space = " " if frame.after.startswith(" ") else ""
    own_pieces = pieces.cut_continuation(space + mark)
    if not mark or not own_pieces or pieces.unknown in own_pieces:
        return Ending(pieces.ends_word)
    choices = pieces.starting_with(mark)
    if pieces.spaced[own_pieces[0]]:
        choices += pieces.starting_with(f" {mark}")
    lead: list[int] = []
    if own_pieces[-1] not in choices:  # the mark is spelt in bytes
        *lead, last = own_pieces
        choices = [last]
    return Ending(np.isin(np.arange(pieces.size), choices), tuple(lead))


class CachedContext:
    """Reads a context once, keeps its keys and values, and predicts after many continuations.

    The continuations go through the network together as a tree, in which a node sees the context
    and its own ancestors.
    """

    def __init__(self, network: "Network", context: PieceSequence) -> None:
        from transformers import DynamicCache

        self._network = network
        self._length = len(context)
        self._cache = DynamicCache()
        last_node = np.array([self._length - 1])
        _, rows = next(network.log_probs(np.array([context]), last_node, cache=self._cache))
        self._after_context = rows[0]

    def __call__(self, beginnings: Sequence[Prefix]) -> list[np.ndarray]:
        rows: dict[Prefix, np.ndarray] = {(): self._after_context}
        branches = [beginning for beginning in beginnings if beginning]
        for tree in lay_out(branches, _TREE_NODES, as_trees=True):
            assert tree.visible is not None
            visible = np.pad(tree.visible, [(0, 0), (self._length, 0)], constant_values=True)
            ends = np.array([path[-1] for path in tree.paths.values()])
            in_order = [branches[number] for number in tree.paths]
            for part, log_probs in self._network.log_probs(tree.pieces, ends, visible, self._cache):
                rows.update(zip(in_order[part], log_probs, strict=True))
            self._cache.crop(-tree.pieces.size)
        return [rows[beginning] for beginning in beginnings]


def supports_cache(network: "Network", length: int, window: int) -> bool:
    """Say whether `CachedContext` gives what plain passes do, after a context of this length.

    Recurrence, ALiBi and local attention each break that, the last only from some length on.
    """
    longest = window - MOST_PIECES
    if longest < 1:
        return False
    probed = min(longest, max(_SHORTEST_PROBE, 2 ** (length - 1).bit_length()))
    verdicts = _supports_cache.setdefault(network, {})
    if probed not in verdicts:
        verdicts[probed] = _probe(network, probed)
    return verdicts[probed]


def _probe(network: "Network", length: int) -> bool:
    """Try a full tree, whose last branch is as deep, and as far from the context, as any can be."""
    context = tuple(network.probe(length).tolist())
    tail = network.probe(MOST_PIECES - 1).tolist()
    paths = [(first, *tail) for first in range(_TREE_NODES // MOST_PIECES)]
    try:
        cached = CachedContext(network, context)
        cached([(0,)])  # which must leave nothing behind
        together = cached(paths)[-1]
    except Exception:  # an architecture that takes no such mask or cache can fail in any way
        return False
    alone = network.after_last_piece(context + paths[-1])
    return np.allclose(together, alone, rtol=0, atol=ROUNDING_NATS)
