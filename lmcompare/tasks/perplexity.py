"""The task `perplexity`: whole documents, read as papers on pretrained models read them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.corpus.documents import all_documents, paragraphs
from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD
from lmcompare.corpus.repeats import LONG_SENTENCE_TOKENS
from lmcompare.errors import counted
from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import Layout, Metric, perplexity_of, same_passage_if_equal
from lmcompare.files.frames import Frame
from lmcompare.storage import digest
from lmcompare.tasks.contract import EvaluationSet, Scores, Source, Task
from lmcompare.tasks.left_to_right import BITS_PER_BYTE, BY_WORD_AND_BYTE, why_not_left_to_right
from lmcompare.text.markers import UNK
from lmcompare.text.word_scores import DocumentScores
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import Scorer

# As in a test split, a passage has about 25 sentences, or as few as one to make 40 passages.
_WANTED_PASSAGES = 40
_PASSAGE_CHARACTERS = (100, 3000)
_WORD_END = re.compile(r"(?<=\S)\s+\S")


@dataclass(kw_only=True)
class Perplexity(Task):
    """Whole documents are read from left to right.

    A pretrained model reads each exactly as it is, through a sliding window. Our own models start
    afresh at each sentence. Bits per byte and perplexity per word compare across tokenisers, and
    words are counted between white space. Perplexity per token is over a pretrained model's own
    pieces, so it ranks nothing.
    """

    path: Source
    encoding: Annotated[str, Field(description="The files' encoding.")] = "utf-8"
    text_field: Annotated[str, Field(description="A table's column of text.")] = DEFAULT_TEXT_FIELD
    sheet: Annotated[str | None, Field(description="The sheet of a workbook that has several.")] = (
        None
    )

    kind = "perplexity"
    aim = "predicts the documents"
    scoring = "documents"

    def metrics(self) -> Sequence[Metric]:
        per_word = perplexity_of("word_perplexity", "Perplexity per word", "typed_loss", "words")
        per_token = perplexity_of("token_perplexity", "Perplexity per token", "loss", "tokens")
        return (
            BITS_PER_BYTE,
            replace(per_word, depends_on_case=True),
            replace(per_token, better=None, pinned_both_ways=True),
        )

    @property
    def test_files(self) -> list[str]:
        return [] if isinstance(self.path, Frame) else [str(self.path)]

    def read(self) -> None:
        self._documents = all_documents(self.path, self.encoding, self.text_field, self.sheet)
        self._holds_unk = any(re.search(UNK, text, re.IGNORECASE) for text in self._documents)
        characters = sum(map(len, self._documents))
        length = int(np.clip(characters // _WANTED_PASSAGES, *_PASSAGE_CHARACTERS))
        self._edges = [_passage_edges(text, length) for text in self._documents]

    def load(self, dataset: Dataset) -> EvaluationSet:
        passages = []
        for text, edges in zip(self._documents, self._edges, strict=True):
            passages += [text[start:stop] for start, stop in pairwise(edges)]
        words = sum(len(passage.split()) for passage in passages)
        size = sum(len(passage.encode()) for passage in passages)
        documents = counted(len(self._documents), "document")
        return EvaluationSet(
            Layout(same_passage_if_equal(passages)),
            digest(self._documents),
            summary=f"{documents} of {counted(words, 'word')} and {counted(size, 'byte')}",
            tokens=words,
            notices=self._repeats_of_training(dataset),
        )

    def _repeats_of_training(self, dataset: Dataset) -> Sequence[str]:
        """Refuse documents that are mostly training text. Fewer repeats get a notice."""
        check = dataset.item_leakage
        if not check.trained_on:
            return ()
        tokenizer = dataset.settings.tokenizer
        sentences = []
        for text in self._documents:
            for paragraph in paragraphs(text, tokenizer.tokenized):
                for words in tokenizer.sentences(paragraph[0]):
                    if len(words) >= LONG_SENTENCE_TOKENS:
                        sentences.append([" ".join(words)])
        if not sentences:
            return ()
        described = (str(self.path), "text in long sentences")
        if not check.items(sentences, *described).notices:
            return ()
        keeping = replace(check, keep_repeats=True)
        return keeping.items(sentences, str(self.path), "long sentences").notices

    def methods(self) -> Iterator[str]:
        yield f"We scored {self.items.summary} whole, from left to right."
        yield BY_WORD_AND_BYTE
        yield "Perplexity per token was over a pretrained model's own pieces, and ranked nothing."

    def unable(self, scorer: Scorer) -> str | None:
        if self._holds_unk and scorer.own_vocabulary:
            return f"the text holds a literal {UNK}, which would cost it almost nothing"
        return why_not_left_to_right(scorer)

    def question(self) -> Any:
        return "documents", self.items.fingerprint

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        scorer = trained.scorer()
        scored = scorer.document_scores(self._documents)
        by_document = list(map(_by_passage, self._documents, self._edges, scored))
        statistics = {
            name: np.concatenate([sums[name] for sums in by_document]) for name in by_document[0]
        }
        has_capitals = any(text != text.lower() for text in self._documents)
        scores = Scores(statistics, folds_case=has_capitals and scorer.folds_case)
        unknown = sum(one.unknown_pieces for one in scored)
        if unknown:
            scores.warnings.append(
                f"Its tokeniser read {counted(unknown, 'piece')} as unknown. Their spelling costs "
                "it nothing, which flatters it."
            )
        return scores


def _passage_edges(text: str, length: int) -> list[int]:
    """Divide a document, at the ends of words, into passages of about so many characters."""
    edges = [0]
    while word_end := _WORD_END.search(text, edges[-1] + length):
        edges.append(word_end.start())
    return [*edges, len(text)]


def _by_passage(text: str, edges: list[int], scores: DocumentScores) -> dict[str, np.ndarray]:
    """Sum a document's statistics in each passage. What comes before any score is not counted."""
    count = len(edges) - 1
    passage_of = np.searchsorted(edges[1:-1], scores.starts, "right")
    loss = np.bincount(passage_of, -scores.log_probs, count)
    tokens = np.bincount(passage_of, minlength=count)
    passages = [text[max(start, scores.scored_from) : stop] for start, stop in pairwise(edges)]
    absent = np.full(count, np.nan)
    return {
        "typed_loss": loss,
        "words": np.array([len(passage.split()) for passage in passages]),
        "bytes": np.array([len(passage.encode()) for passage in passages]),
        "loss": loss if scores.is_by_piece else absent,
        "tokens": tokens if scores.is_by_piece else absent,
    }
