"""The boundary correction (Pimentel and Meister 2024; Oh and Schuler 2024).

A word's probability is multiplied by B(after the word) / B(before it), where B is the probability
that the next piece starts with white space or ends the text. There are three departures:

- Before a first word that the tokeniser gives no space, B is the probability of a piece with none.
- After an open-ended item, B is the probability of anything but a letter or digit.
- Where words follow each other with no space, B is left out.
"""

from collections.abc import Sequence

import numpy as np
import regex

from lmcompare.models.pretrained.alignment import Alignment
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.models.pretrained.tally import Predictions, Tally
from lmcompare.text.items import Item
from lmcompare.text.tokenizer import UNSPACED_SCRIPTS
from lmcompare.text.word_scores import WordScores

# Matched from the end, past marks and Japanese's sign for a long vowel.
_ENDS_UNSPACED = regex.compile(rf"(?r)[{UNSPACED_SCRIPTS}][\P{{L}}\p{{Lm}}]*")


class BoundaryCorrection:
    def __init__(
        self, pieces: Pieces, items: Sequence[Item], tally: Tally, uncorrected: bool
    ) -> None:
        """With `uncorrected`, the only factor is that after an open-ended item."""
        #: By place, the mask of the pieces that make up B.
        self.marks: dict[int, np.ndarray] = {}
        self._log_b: dict[int | None, float] = {}
        #: By item, the place of its start and of each word's end, or None where B is left out.
        self._edges: list[list[int | None]] = []
        self._is_open_ended = [item.open_ended for item in items]
        space = first = None
        if not uncorrected:
            space = pieces.spaced | pieces.is_end
            first = space if pieces.spaces_first_word else ~pieces.spaced | pieces.is_end
        for item, aligned, offset in zip(items, tally.items, tally.offsets, strict=False):
            marks = [first, *[space] * len(aligned.words)]
            if item.open_ended:
                marks[-1] = pieces.ends_word
            edges: list[int | None] = [None] * len(marks)
            places = (offset + aligned.offsets).tolist()
            for edge, is_unspaced in enumerate(_unspaced_edges(aligned)):
                mark = marks[edge]
                if mark is not None and not is_unspaced:
                    edges[edge] = places[edge]
                    self.marks[places[edge]] = mark
            self._edges.append(edges)

    def record(self, predictions: Predictions) -> Predictions:
        """Note B at these places, and pass the predictions on."""
        places, rows, distributions = predictions
        for place, row in zip(places.tolist(), rows.tolist(), strict=True):
            if place in self.marks:
                self._log_b[place] = np.log((np.exp(distributions[row]) * self.marks[place]).sum())
        return predictions

    def apply(self, by_item: Sequence[WordScores]) -> None:
        """Correct the scores, and tell apart the hashes of words that are corrected differently."""
        for scores, edges, is_open in zip(by_item, self._edges, self._is_open_ended, strict=True):
            scores.log_probs[:] += np.diff([self._log_b.get(edge, 0.0) for edge in edges])
            # At each edge, B is left out (0), is of a space (1), or is of any mark (2).
            rules = np.array([edge is not None for edge in edges], np.uint64)
            if is_open:
                rules[-1] *= np.uint64(2)
            assert scores.tokens is not None
            scores.tokens[:] += np.uint64(3) * rules[:-1] + rules[1:]


def _unspaced_edges(item: Alignment) -> list[bool]:
    """Say, of the item's start and of each word's end, whether it lies in text with no spaces.

    What would follow the last word is judged by its script and by the gap before it.
    """
    if not item.words:
        return [True]
    joints = [not gap for gap in item.gaps[:-1]]
    last_is_unspaced = any(joints[-1:]) or bool(_ENDS_UNSPACED.match(item.words[-1]))
    ends = [*joints, last_is_unspaced]
    edges = [ends[0], *ends]
    for shared in item.shared:  # no prediction is made inside a piece such as ",\n"
        edges[shared.word + 1] = True
    return edges
