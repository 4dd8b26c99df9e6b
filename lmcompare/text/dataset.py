"""From a description of the data to splits over one vocabulary."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, field_validator

from lmcompare.errors import InputError
from lmcompare.storage import digest
from lmcompare.text import clause_language, sotu_corpus
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text
from lmcompare.text.files import find_files
from lmcompare.text.reading import read_text
from lmcompare.text.splits import (
    Splits,
    sample_passages,
    shuffle_documents,
    shuffle_sentences,
    split_by_document,
    with_enough_documents,
)
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import UNK, Vocabulary

BUILT_IN = {"sotu": sotu_corpus.CREDIT, "clauses": clause_language.CREDIT}
PATH_KEYS = ("corpus", "train", "dev", "test", "vocab")
_UNSEEN_SHOWN = 12


def _as_list(paths: Any) -> Any:
    if isinstance(paths, str | Path):
        return [str(paths)]
    return [str(path) for path in paths] if isinstance(paths, list | tuple) else paths


Paths = Annotated[list[str], BeforeValidator(_as_list)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class DataSettings(BaseModel):
    """The corpus flags."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    corpus: Paths = []
    train: Paths = []
    dev: Paths = []
    test: Paths = []
    tokenized: bool = False
    keep_case: bool = False
    encoding: str = "utf-8"
    language: str = "en"
    text_field: str = "text"
    vocab_size: PositiveInt = 1000
    vocab: Paths = []
    test_sentences: PositiveInt | None = None
    shuffle_test: bool = False
    evaluate_on: Literal["test", "dev"] = "test"
    seed: Seed = 0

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
        name = "" if self.train else " ".join(self.corpus) or "sotu"
        return name if name in BUILT_IN else None

    @property
    def name(self) -> str:
        return self.built_in or ", ".join(self.corpus or self.train)


@dataclass(frozen=True)
class Dataset:
    """`train` is in its original order; `ordered` gives the order in which models meet it."""

    settings: DataSettings
    train: Text
    dev: Text | None
    test: Text | None
    facts: dict[str, int]
    notes: tuple[str, ...]

    def ordered(self, seed: int) -> Text:
        if not self.settings.train:
            return shuffle_documents(self.train, seed)
        return self.train if seed == self.settings.seed else shuffle_documents(with_enough_documents(self.train), seed)

    @property
    def signature(self) -> dict[str, Any]:
        """What must be equal for two results to be comparable."""
        parts = {"train": self.ordered(self.settings.seed), "dev": self.dev, "test": self.test}
        return {
            **{name: text.fingerprint if text else None for name, text in parts.items()},
            "vocabulary": digest(self.train.vocabulary.words),
            "preprocessing": asdict(self.settings.tokenizer),
        }


def load_dataset(settings: DataSettings, for_testing: bool = True) -> Dataset:
    """Without `for_testing`, no test text is needed, and only `sotu` has anything held out."""
    train, dev, test, notes = _read_splits(settings, for_testing)
    if settings.evaluate_on == "dev":
        if dev is None:
            raise InputError('evaluate_on = "dev" needs development text; give --dev')
        dev, test, notes = None, dev, (*notes, "These scores are on development text. The test text was not used.")
    longest = max(text.lengths.max() for text in (train, dev, test) if text)
    if longest > MAX_SENTENCE_TOKENS:
        train, dev, test = train.with_long_sentences_cut(), _cut(dev), _cut(test)
        notes += (
            f"Sentences of more than {MAX_SENTENCE_TOKENS:,} tokens (the longest has {longest:,}) were cut into "
            "pieces of that length. No token was dropped.",
        )
    if test and settings.test_sentences:
        if settings.test_sentences > len(test):
            raise InputError(f"--test-sentences {settings.test_sentences}: the test text has only {len(test):,}")
        test = sample_passages(test, settings.test_sentences, settings.seed)
    if test and settings.shuffle_test:
        test = shuffle_sentences(test, settings.seed)
    counts = dict(zip(train.vocabulary.words, train.counts().tolist(), strict=True))
    required = _read(settings, settings.vocab).vocabulary.words if settings.vocab else ()
    if unseen := [word for word in required if not counts.get(word) and word != UNK]:
        notes += (
            f"{len(unseen):,} of the --vocab words never occur in training, so only smoothing gives them a "
            f"probability: {' '.join(unseen[:_UNSEEN_SHOWN])}{' ...' * (len(unseen) > _UNSEEN_SHOWN)}",
        )
    vocabulary = Vocabulary.from_counts(counts, settings.vocab_size, required)
    facts = _repetition(train, test)
    dev, test = (text.recoded(vocabulary) if text else None for text in (dev, test))
    return Dataset(settings, train.recoded(vocabulary), dev, test, facts, notes)


def _cut(text: Text | None) -> Text | None:
    return text.with_long_sentences_cut() if text else None


def _read(settings: DataSettings, sources: list[str]) -> Text:
    return read_text(sources, settings.tokenizer, settings.encoding, settings.text_field)


def _read_splits(settings: DataSettings, for_testing: bool) -> Splits:
    if settings.corpus and (settings.train or settings.dev or settings.test):
        raise InputError("give either --corpus, which is split for you, or --train with --test and --dev")
    if settings.train:
        return _given_splits(settings, for_testing)
    if settings.dev or settings.test:
        raise InputError("--test and --dev need --train")
    if settings.built_in == "sotu":
        return split_by_document(sotu_corpus.read_sotu(settings.tokenizer), "sotu")
    text = clause_language.clause_text() if settings.built_in else _read(settings, settings.corpus)
    if not for_testing:
        return Splits(text, None, None)
    if settings.built_in:
        return clause_language.split_within_templates(text, settings.seed)
    return split_by_document(text, settings.name)


def _given_splits(settings: DataSettings, for_testing: bool) -> Splits:
    if for_testing and not settings.test:
        raise InputError("--train needs --test; or give --corpus, which is split for you")
    dev_files, test_files = (
        {file.resolve() for source in part for file in find_files(source)} for part in (settings.dev, settings.test)
    )
    if shared := dev_files & test_files:
        raise InputError(f"{min(shared)}: given as both --dev and --test, but nothing may be tuned on test text")
    dev, test = (_read(settings, part) if part else None for part in (settings.dev, settings.test))
    train = _read(settings, settings.train)
    if dev and test and dev.fingerprint == test.fingerprint:
        raise InputError(f"{settings.dev[0]}: --dev is a copy of --test, but nothing may be tuned on test text")
    if dev and dev.fingerprint == train.fingerprint:
        raise InputError(f"{settings.dev[0]}: --dev is the training text; leave it out to tune on the last 5% of that")
    return Splits(train, dev, test)


def _repetition(train: Text, test: Text | None) -> dict[str, int]:
    """Counts of repeated sentences, by their spellings before any word becomes `<unk>`."""
    seen = {sentence.tobytes() for sentence in train}
    facts = {"repeated_train_sentences": len(train) - len(seen)}
    if test:
        known = Vocabulary(tuple(dict.fromkeys([*train.vocabulary.words, UNK, *test.vocabulary.words])))
        facts["test_sentences_in_train"] = sum(sentence.tobytes() in seen for sentence in test.recoded(known))
    return facts
