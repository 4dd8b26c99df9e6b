"""What causal and masked models share: their settings, their loading and their slots."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from lmcompare.models.abilities import Rounding, Usage
from lmcompare.models.contract import Cost
from lmcompare.models.pretrained.candidates import candidates_of
from lmcompare.models.pretrained.contract import PieceScore, Pretrained
from lmcompare.models.pretrained.identity import precision_is_lowered
from lmcompare.models.pretrained.loading import Checkpoint, Kind, checkpoint_of, make_room_for
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.models.pretrained.tally import Predictions, Tally
from lmcompare.models.settings import PATH_OR_NAME
from lmcompare.score_store import Value
from lmcompare.storage import digest
from lmcompare.text.encoded import Text
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.word_search import BestWords, best_among

if TYPE_CHECKING:
    from lmcompare.models.pretrained.network import Network

_LIBRARY_BYTES = 6e8  # torch, transformers, a tokeniser, and one pass's activations and scores
_SECONDS_A_WEIGHT_AND_NODE = 2e-11
_PIECES_A_TOKEN = 1.3
_ACCELERATION = 30  # roughly, by any other device than the CPU
_PAPERS = {  # by ids on the hub
    r"(openai-community/)?gpt2(-medium|-large|-xl)?": "Radford et al. 2019",
    r"(google-bert/)?bert-(base|large)-.+": "Devlin et al. 2019",
    r"(distilbert/)?distil(bert-.+|gpt2|roberta-base)": "Sanh et al. 2019",
    r"(FacebookAI/)?roberta-(base|large)": "Liu et al. 2019",
}

#: The text before a blank, and the text after it.
Blank = tuple[str, str]


@dataclass
class HuggingFaceModel(Pretrained):
    """Holds only settings and counts, so that its copies share the process's one network."""

    name: Annotated[
        str, PATH_OR_NAME, Field(min_length=1, description="a model id, or a local folder")
    ]
    _: KW_ONLY
    revision: Annotated[str, Field(description="a branch, tag or commit on the hub")] = "main"
    device: Annotated[str, Field(description="a torch device, such as cuda")] = "cpu"
    dtype: Annotated[
        Literal["float32", "bfloat16", "float16"], Field(description="of the weights")
    ] = "float32"

    kind: ClassVar[Kind]
    #: How many candidates are not one piece. It is None until the model is given our vocabulary.
    n_several_pieces_ = None

    @classmethod
    def methods(cls, usage: Usage) -> Iterator[str]:
        yield cls.description
        if "slots" in usage.tasks:
            yield (
                "For a hidden token, {names} summed each candidate's one-piece spellings, and "
                "shared the remaining probability among the others by their training counts."
            )

    @classmethod
    def paper(cls, usage: Usage) -> str:
        name = usage.settings["name"]
        return next((work for ids, work in _PAPERS.items() if re.fullmatch(ids, name)), "")

    @abstractmethod
    def _in_blanks(self, blanks: Sequence[Blank]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few blanks at a time: their numbers, and their pieces' log-probabilities."""

    @abstractmethod
    def _at_places(self, tally: Tally) -> Iterator[Predictions]:
        """Predict each piece of the tally's items."""

    @property
    def _checkpoint(self) -> Checkpoint:
        return checkpoint_of(self.kind, self.name, self.revision)

    @property
    def _pieces(self) -> Pieces:
        return self._checkpoint.pieces

    @property
    def _network(self) -> "Network":
        return self._checkpoint.network(self.device, self.dtype)

    def _cached(self, question: str, compute: Callable[[], Value]) -> Value:
        """Answer a question about the model with these settings, from the store if possible."""
        return self._checkpoint.cached([question, self._settings()], compute)

    def _settings(self) -> list[Any]:
        """Return the class and its settings, less the name: a moved folder is the same model."""
        names = [setting.name for setting in fields(self) if setting.name != "name"]
        return [repr(type(self)), {name: repr(getattr(self, name)) for name in names}]

    def score_key(self) -> str | None:
        is_our_code = type(self).__module__.startswith("lmcompare.")
        checkpoint_key = self._checkpoint.key()
        if not (is_our_code and checkpoint_key) or precision_is_lowered(self.device):
            return None
        return digest(checkpoint_key, self._settings())

    def seconds_for(self, pieces: np.ndarray) -> np.ndarray:
        seconds = _SECONDS_A_WEIGHT_AND_NODE * self.parameters() * pieces
        return seconds if self.device == "cpu" else seconds / _ACCELERATION

    @property
    def folds_case(self) -> bool:
        def cuts_alike() -> bool:
            return self._pieces.cut("The Sea") == self._pieces.cut("the sea")

        return self._cached("folds case", cuts_alike)

    def prepare(self, train: Text) -> str:
        self._cached("is usable", self._require_usable)
        return self._checkpoint.fingerprint()

    def _require_usable(self) -> None:
        """Load every part, on the processor: another device need only exist where the job runs."""
        _ = self._pieces, self._checkpoint.network("cpu", self.dtype)

    def make_room(self) -> None:
        make_room_for(self._checkpoint)

    def fit(self, train: Text, dev: Text | None) -> None:
        """Learn nothing but the weights by which candidates share a piece's probability."""
        self.make_room()  # A mixture's members are all fitted before any is loaded.
        self.weights_ = train.counts() + 1.0

        def count() -> int:
            return int(candidates_of(self._pieces, train.vocabulary).several_pieces.sum())

        question = f"several pieces in {digest(train.vocabulary.words)}"
        self.n_several_pieces_ = self._cached(question, count)

    def piece_scores(self, items: Sequence[Item]) -> list[list[PieceScore]]:
        tally = Tally(self._pieces, [item.text for item in items])
        return tally.piece_scores(self._at_places(tally))

    def log_probs(self, sentences: Text) -> np.ndarray:
        typed = sentences.as_typed()
        sentence_of_slot = np.repeat(np.arange(len(sentences)), sentences.lengths)
        blanks = []
        for number, (start, stop) in zip(sentence_of_slot, typed.spans, strict=True):
            sentence = typed.sentences[number]
            blanks.append(_blank(sentence[:start], sentence[stop:]))

        candidates = candidates_of(self._pieces, sentences.vocabulary)
        result = np.empty((len(blanks), len(sentences.vocabulary)), np.float32)
        for slots, piece_log_probs in self._in_blanks(blanks):
            result[slots] = candidates.log_probs(piece_log_probs, self.weights_)
        return result

    def blank_log_probs(self, before: str, after: str) -> dict[str, float]:
        """Return the natural log-probability of each whole-word piece between two texts."""
        _, rows = next(self._in_blanks([_blank(before, after)]))
        return self._pieces.whole_words(rows[0], before)

    def best_words(self, frame: Frame, top: int) -> BestWords:
        """Return the likeliest of the words that are one piece."""
        return best_among(self.blank_log_probs(*frame), top)

    def expectations(
        self, blanks: Sequence[Blank], count: int
    ) -> Iterator[tuple[int, np.ndarray, dict[str, float]]]:
        tidied = [_blank(before, after) for before, after in blanks]
        for numbers, rows in self._in_blanks(tidied):
            for number, log_probs in zip(numbers.tolist(), rows, strict=True):
                before, _ = tidied[number]
                yield number, log_probs, self._pieces.whole_words(log_probs, before, count)

    def cost(self, train: Text, test: Text) -> Cost:
        weight_bytes = self.parameters() * (4 if self.dtype == "float32" else 2)
        seconds = 10 + float(self.seconds_for(_PIECES_A_TOKEN * test.lengths).sum())
        return Cost(seconds, _LIBRARY_BYTES + weight_bytes, "use a smaller model")

    def parameters(self) -> int:
        return self._checkpoint.weights

    def notes(self) -> list[str]:
        notes = ["It was pretrained on other text, which may include the test text."]
        if self.n_several_pieces_ is not None:
            notes.append(
                f"In slots, {self.n_several_pieces_:,} candidates are not one word piece; "
                "with <unk>, they share the probability of all pieces that are no candidate, "
                "in proportion to their training counts."
            )
        return notes

    def details(self, train: Text) -> dict[str, str]:
        commit = self._checkpoint.commit
        return {"revision": commit} if commit else {}

    def slot_notes(self, test: Text) -> list[str]:
        candidates = candidates_of(self._pieces, test.vocabulary)
        share = candidates.several_pieces[test.tokens].mean()
        return [
            f"Candidates of several word pieces are the true word in {share:.1%} of the test slots."
        ]

    def warnings(self) -> list[str]:
        if self.dtype == "float32":
            return []
        return [
            f"With dtype={self.dtype}, rounding can change a word's score by whole bits, and "
            "differently from one batch to another. Use dtype=float32 for scores that you report."
        ]

    def rounding(self) -> Rounding:
        hint = f"; rounding under dtype={self.dtype} can cause this, so use dtype=float32"
        return super().rounding()._replace(hint="" if self.dtype == "float32" else hint)


def _blank(before: str, after: str) -> Blank:
    """Drop the spaces around a blank, which tell of its token: only `n't` fits in `do___`."""
    return _tidied(before), _tidied(after)


def _tidied(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.strip().split("\n"))
