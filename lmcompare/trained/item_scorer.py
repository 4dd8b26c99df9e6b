"""A fitted model as it reads items: all that `fill`, `score` and the tasks need of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmcompare.corpus.repeats import Memory
from lmcompare.evaluation.outlook import Outlook, piece_outlooks, token_outlooks
from lmcompare.evaluation.words import PretrainedScorer, TokenScorer, WordScorer, chunks
from lmcompare.models.abilities import goes_left_to_right
from lmcompare.models.contract import Model
from lmcompare.models.ngram.contract import Imported
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.items import Item
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.text.word_scores import WordScores


@dataclass(frozen=True, eq=False)
class ItemScorer:
    name: str
    model: Model
    #: None for a pretrained model that is used as it came.
    vocabulary: Vocabulary | None
    #: The ids of the words that training never saw.
    unseen: np.ndarray
    training_tokenizer: Tokenizer
    #: Whether items are tokenised as prose, or split at spaces alone. None is as in training.
    raw: bool | None = None
    #: The sentences that it was trained on, if it remembers them.
    memory: Memory | None = None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """The tokeniser for this model's items."""
        _, vocabulary, unseen = self.on_own_vocabulary()
        if vocabulary is None:
            return self.training_tokenizer.for_model(None, self.raw)
        seen = set(vocabulary.whole_tokens) - {vocabulary.words[word] for word in unseen}
        return self.training_tokenizer.for_model(seen, self.raw, vocabulary.cutter)

    def on_own_vocabulary(self) -> tuple[Model, Vocabulary | None, np.ndarray]:
        """Return the model over the words that it really knows, those words, and the unseen."""
        if isinstance(self.model, Imported):
            return *self.model.on_own_vocabulary(), np.zeros(0, int)
        if isinstance(self.model, Pretrained):
            return self.model, None, self.unseen
        return self.model, self.vocabulary, self.unseen

    @cached_property
    def by_kind(self) -> dict[str, WordScorer]:
        """Map `surprisal` and `slot_surprisal` to their scorers. The model's own comes first."""
        kinds = ["surprisal", "slot_surprisal"]
        if not goes_left_to_right(self.model):
            kinds = ["slot_surprisal"]
        if isinstance(self.model, Pretrained):
            return {kinds[0]: PretrainedScorer(self.model)}
        model, vocabulary, unseen = self.on_own_vocabulary()
        assert vocabulary is not None
        return {
            kind: TokenScorer(model, vocabulary, self.tokenizer, unseen, kind == "surprisal")
            for kind in kinds
        }

    @property
    def own_kind(self) -> str:
        """The kind of score that goes with the context that the model declares."""
        return next(iter(self.by_kind))

    def outlooks(self, items: Sequence[Item]) -> list[list[Outlook | None]]:
        """Return what the model expects at the start of each word of each item."""
        model, vocabulary, _ = self.on_own_vocabulary()
        if isinstance(model, Pretrained):
            return piece_outlooks(model, items)
        assert vocabulary is not None
        return token_outlooks(model, vocabulary, self.tokenizer, items)

    def word_scores(self, items: Sequence[Item], plain: bool = False) -> list[WordScores]:
        """With `plain`, a pretrained model makes no correction for where a word ends."""
        scorer = self.by_kind[self.own_kind]
        return [scores for chunk in chunks(items) for scores in scorer(chunk, plain)]
