"""The corpus flags: which text, and how it is read."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, field_validator, model_validator

from lmcompare.text import clause_language, public_data, sotu_corpus
from lmcompare.text.tokenizer import Tokenizer

BUILT_IN = {"sotu": sotu_corpus.CREDIT, "clauses": clause_language.CREDIT, "ptb": public_data.CREDITS["ptb"]}
PATH_KEYS = ("corpus", "train", "dev", "test", "vocab")


def _as_list(paths: Any) -> Any:
    if isinstance(paths, str | Path):
        return [str(paths)]
    return [str(path) for path in paths] if isinstance(paths, list | tuple) else paths


def _as_documents(texts: Any) -> Any:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        return [texts]
    if not (documents := list(texts)):
        raise ValueError("give at least one document")
    return documents


Paths = Annotated[list[str], BeforeValidator(_as_list)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class DataSettings(BaseModel):
    """The corpus flags."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    corpus: Paths = []
    texts: Annotated[list[str], BeforeValidator(_as_documents), Field(exclude=True)] = []
    train: Paths = []
    dev: Paths = []
    test: Paths = []
    tokenized: bool = False
    keep_case: bool = False
    encoding: str = "utf-8"
    language: str = "en"
    text_field: str = "text"
    vocab_size: PositiveInt | Literal["all"] = 1000
    vocab: Paths = []
    test_sentences: PositiveInt | None = None
    shuffle_test: bool = False
    evaluate_on: Literal["test", "dev"] = "test"
    seed: Seed = 0

    @model_validator(mode="wrap")
    @classmethod
    def _as_published(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """The Penn Treebank's figures are for its own tokens and its whole vocabulary."""
        if not isinstance(values, dict) or _as_list(values.get("corpus")) != ["ptb"] or Path("ptb").exists():
            return validate(values)
        settings = validate({"tokenized": True, "vocab_size": "all", **values})
        settings.model_fields_set.intersection_update(values)  # these two are defaults, not the user's choice
        return settings

    @field_validator("language")
    @classmethod
    def _is_a_code(cls, language: str) -> str:
        code = language.lower().replace("_", "-").partition("-")[0]
        if not (code.isalpha() and len(code) in (2, 3)):
            raise ValueError("give an ISO 639 code such as en, de or zh")
        return code

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.tokenized, self.keep_case, self.language)

    @property
    def built_in(self) -> str | None:
        name = "" if self.train or self.test or self.texts else " ".join(self.corpus) or "sotu"
        is_users_own = name == "ptb" and Path(name).exists()
        return name if name in BUILT_IN and not is_users_own else None

    @property
    def name(self) -> str:
        return self.built_in or ", ".join(self.corpus or self.train or self.test) or "texts"
