"""The windows through which a causal model reads a text that is too long for it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lmcompare.models.pretrained.prefix_tree import PieceSequence


class Window(NamedTuple):
    """One input to the network, and the places that its last pieces predict.

    Place i comes before piece i of the text.
    """

    pieces: PieceSequence
    places: range


class SlidingWindow(NamedTuple):
    size: int
    stride: int
    opening: PieceSequence  # the start tokens

    def over(self, pieces: Sequence[int], stop: int, offset: int = 0) -> Iterator[Window]:
        """Yield windows that predict each place before `stop` once, numbered from `offset`."""
        place = 0 if self.opening else 1
        while place < stop:
            in_view, places = self._from_place(pieces, place, stop)
            yield Window(in_view, range(offset + places.start, offset + places.stop))
            place = places.stop

    def after(self, pieces: Sequence[int]) -> PieceSequence:
        """Return the input that predicts the piece after these."""
        return self._from_place(pieces, len(pieces), len(pieces) + 1).pieces

    def _from_place(self, pieces: Sequence[int], place: int, stop: int) -> Window:
        room = self.size - len(self.opening)
        if place > room and self.stride == self.size:
            # The rule of lm-evaluation-harness: no start token after the first window, and the
            # last is moved back so that it is full.
            last = min(place + self.size, stop) - 1
            in_view = (*self.opening, *pieces[max(0, last - self.size) : last])
            return Window(in_view[-self.size :], range(place, last + 1))
        # Windows start a stride apart, and the earliest that reaches the place is used. So no score
        # depends on how long the text goes on.
        stride = min(self.stride, room)
        first = stride * max(0, math.ceil((place - room) / stride))
        last = min(first + room, stop - 1)
        return Window((*self.opening, *pieces[first:last]), range(place, last + 1))
