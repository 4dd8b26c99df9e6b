"""What any named model becomes, once: its label, what it sees, and how it scores words.

There are two kinds, `TokenScorer` and `PretrainedScorer`. Nothing above them asks which.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lmcompare.corpus.repeats import TrainingSentences
from lmcompare.errors import shortened
from lmcompare.models.abilities import warnings_of
from lmcompare.models.contract import Context, Model
from lmcompare.models.progress import with_progress
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.text.word_scores import DocumentScores, WordScores
from lmcompare.text.word_search import BestWords

WORDS_SHOWN = 3
CHARACTERS_AT_ONCE = 60_000  # enough to batch well, and few enough for the memory
NO_WORD_SCORES = (
    "sees both sides of each piece, so a word's pieces give each other away and it has no scores "
    "for words; train it on whole words"
)

#: A row of `score --by token`, in the columns of lm-zoo.
TokenRow = dict[str, Any]
_Answer = TypeVar("_Answer")


class NextWordDistribution(NamedTuple):
    """What a model expects where a word begins."""

    #: In nats, over the next token or piece.
    entropy: float
    #: The likeliest words of one token or piece, with their probabilities.
    likeliest: dict[str, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorer(ABC):
    name: str
    model: Model
    #: The candidates for its slots. None for a pretrained model that is used as it came.
    vocabulary: Vocabulary | None
    training_tokenizer: Tokenizer
    #: Whether items are tokenised as prose, or split at spaces alone. None is as in training.
    raw: bool | None = None
    training_sentences: TrainingSentences | None = None

    #: For wording and ranking only.
    is_pretrained = False

    @property
    def context(self) -> Context:
        return self.model.context

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @property
    @abstractmethod
    def own_vocabulary(self) -> Vocabulary | None:
        """The tokens in which it reads items. None if it reads them as typed."""

    @property
    @abstractmethod
    def kinds(self) -> tuple[str, ...]:
        """Which of `surprisal` and `slot_surprisal` it gives. That of its context comes first."""

    @property
    @abstractmethod
    def folds_case(self) -> bool: ...

    @property
    def scores_first_word(self) -> bool:
        return True

    @property
    def scores_words(self) -> bool:
        """Whether a single word's score means anything, and not only an item's total."""
        return True

    @abstractmethod
    def as_seen(self, item: Item) -> str:
        """Show an item as the model reads it."""

    def make_room(self) -> None:  # noqa: B027
        """Free its device of the models that were scored before."""

    def notices(self, items: Sequence[Item]) -> list[str]:
        """Return all that a user should know before trusting the scores of these items."""
        notices = list(warnings_of(self.model))
        if self.training_sentences:
            is_repeat = self.training_sentences.holds([item.text for item in items])
            if is_repeat.any():
                example = shortened(items[int(is_repeat.argmax())].shown)
                notices.append(
                    f"{is_repeat.sum():,} of the items trained {self.name}, such as {example!r}."
                )
        return notices

    def advice_on_unknown(self, words: Iterable[str]) -> list[str]:
        """Say how the model could come to know these words, which are as they were typed."""
        return []

    @abstractmethod
    def word_scores(
        self, items: Sequence[Item], uncorrected: bool = False, kind: str | None = None
    ) -> list[WordScores]:
        """Score each item's words. `uncorrected` leaves out the boundary correction."""

    def next_word_distributions(
        self, items: Sequence[Item]
    ) -> list[list[NextWordDistribution | None]]:
        """Return what the model expects at the start of each word of each item."""
        return self._for_each(items, self._distributions)

    def token_rows(self, items: Sequence[Item]) -> list[list[TokenRow]]:
        return self._for_each(items, self._token_rows)

    def frame_as_read(self, frame: Frame) -> Frame:
        """Return the part of a frame that the model reads."""
        return frame

    def unknown_in(self, frame: Frame) -> list[str]:
        """List the tokens of a frame that the model reads as `<unk>`."""
        return []

    @abstractmethod
    def best_words(self, frame: Frame, top: int) -> BestWords:
        """Return the `top` likeliest whole words for the frame's blank."""

    @abstractmethod
    def document_scores(self, texts: Sequence[str]) -> list[DocumentScores]:
        """Score whole documents, as typed, from left to right."""

    @abstractmethod
    def _distributions(self, items: Sequence[Item]) -> list[list[NextWordDistribution | None]]: ...

    @abstractmethod
    def _token_rows(self, items: Sequence[Item]) -> list[list[TokenRow]]: ...

    def _for_each(
        self, items: Sequence[Item], ask: Callable[[Sequence[Item]], list[_Answer]]
    ) -> list[_Answer]:
        """Ask once about each distinct item, a chunk at a time."""
        chunks = list(self._chunks(list(dict.fromkeys(items))))
        answers: dict[Item, _Answer] = {}
        for chunk in with_progress(chunks, len(chunks), "Scoring"):
            answers.update(zip(chunk, ask(chunk), strict=True))
        return [answers[item] for item in items]

    def _chunks(self, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
        start = 0
        filled = 0.0
        for stop, share in enumerate(self._shares_of_a_chunk(items).tolist(), 1):
            filled += share
            if filled >= 1 or stop == len(items):
                yield items[start:stop]
                start = stop
                filled = 0.0

    def _shares_of_a_chunk(self, items: Sequence[Item]) -> np.ndarray:
        return np.array([len(item.text) for item in items]) / CHARACTERS_AT_ONCE
