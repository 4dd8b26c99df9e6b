"""The corpus flags, which say what text is read, and how."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    field_validator,
    model_validator,
)

from lmcompare.corpus import clause_language
from lmcompare.files import public_data
from lmcompare.paths import named_briefly
from lmcompare.text.pieces import FEWEST_PIECES
from lmcompare.text.tokenizer import VERSION, Tokenizer

BUILT_IN = {
    "sotu": (
        "State of the Union addresses, from the American Presidency Project "
        "(Gerhard Peters and John T. Woolley)."
    ),
    "clauses": clause_language.CREDIT,
    "ptb": public_data.CREDITS["ptb"],
    "novels": public_data.CREDITS["novels"],
}
#: Corpora that come split. A file or folder of the same name is read in their place.
DOWNLOADED = ("ptb", "novels")
SLOTS_VOCABULARY = 1000
_MOST_PIECES = 1_000_000
PATH_KEYS = ("corpus", "train", "dev", "test", "vocab")


def _as_list(paths: Any) -> Any:
    if isinstance(paths, str | Path):
        return [str(paths)]
    if isinstance(paths, list | tuple):
        return [str(path) for path in paths]
    return paths


def _as_documents(texts: Any) -> Any:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        return [texts]
    documents = list(texts)
    if not documents:
        raise ValueError("give at least one document")
    return documents


Paths = Annotated[list[str], BeforeValidator(_as_list)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class DataSettings(BaseModel):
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
    sheet: str | None = None
    lines: bool | None = None
    keep_repeats: bool = False
    #: A run takes this from a model that is already trained.
    tokenizer_version: Annotated[int, Field(ge=1, le=VERSION, exclude=True)] = VERSION
    vocab_size: PositiveInt | Literal["all", "twice"] = SLOTS_VOCABULARY
    vocab: Paths = []
    pieces: Annotated[int, Field(ge=FEWEST_PIECES, le=_MOST_PIECES)] | None = None
    test_sentences: PositiveInt | None = None
    shuffle_test: bool = False
    evaluate_on: Literal["test", "dev"] = "test"
    seed: Seed = 0

    @model_validator(mode="wrap")
    @classmethod
    def _as_published(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """Give the Penn Treebank the defaults under which its results were published.

        Those results are for its own tokens, and for all of its vocabulary and text.
        """
        names_ptb = isinstance(values, dict) and _as_list(values.get("corpus")) == ["ptb"]
        if not names_ptb or Path("ptb").exists():
            return validate(values)
        defaults = {"tokenized": True, "vocab_size": "all", "keep_repeats": True}
        if values.get("pieces"):
            del defaults["vocab_size"]
        settings = validate(defaults | values)
        # The defaults must not count as the user's choice.
        settings.model_fields_set.intersection_update(values)
        return settings

    @model_validator(mode="after")
    def _has_one_vocabulary(self) -> Self:
        if self.pieces and (self.vocab or "vocab_size" in self.model_fields_set):
            raise ValueError("--pieces takes the place of --vocab-size and --vocab; leave one out")
        return self

    @field_validator("language")
    @classmethod
    def _is_a_code(cls, language: str) -> str:
        code = language.lower().replace("_", "-").partition("-")[0]
        if not (code.isalpha() and len(code) in (2, 3)):
            raise ValueError("give an ISO 639 code such as en, de or zh")
        return code

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.tokenized, self.keep_case, self.language, self.tokenizer_version)

    @property
    def named_language(self) -> str | None:
        """Return the language, unless it is English only by default, as a saved model's may be."""
        is_named = "language" in self.model_fields_set or self.language != "en"
        return self.language if is_named else None

    def with_defaults(self, **defaults: Any) -> Self:
        """Return these settings, with other values for those that the user did not choose."""
        chosen = self.model_fields_set
        unchosen = {name: value for name, value in defaults.items() if name not in chosen}
        changed = self.model_copy(update=unchosen)
        changed.model_fields_set.intersection_update(chosen)
        return changed

    def for_word_scores(self) -> Self:
        """Return these settings with a large vocabulary, unless the user chose its size.

        A small vocabulary suits slots alone: elsewhere it makes familiar words unknown. The tokens
        that were seen once are left out, so that `<unk>` is trained.
        """
        if self.pieces or self.built_in == "ptb":
            return self
        return self.with_defaults(vocab_size="twice")

    @property
    def names_text(self) -> bool:
        return bool(self.corpus or self.texts or self.train or self.test)

    @property
    def built_in(self) -> str | None:
        """Return the name of the built-in corpus that is read, if one is."""
        if self.train or self.test or self.texts:
            return None
        name = " ".join(self.corpus) or "sotu"
        is_users_own = name in DOWNLOADED and Path(name).exists()
        if is_users_own or name not in BUILT_IN:
            return None
        return name

    @property
    def name(self) -> str:
        """Return the text's name, as reports and saved models give it."""
        if self.built_in:
            return self.built_in
        return named_briefly(self.corpus or self.train or self.test) or "texts"
