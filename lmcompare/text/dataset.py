"""From a description of the data to splits over one vocabulary."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lmcompare.errors import InputError
from lmcompare.storage import digest
from lmcompare.text import clause_language, public_data, sotu_corpus
from lmcompare.text.data_settings import DataSettings
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text
from lmcompare.text.files import find_files
from lmcompare.text.reading import for_scoring, for_training, read_strings, read_text
from lmcompare.text.splits import (
    Splits,
    sample_passages,
    shuffle_documents,
    shuffle_sentences,
    split_by_document,
    with_enough_documents,
)
from lmcompare.text.vocabulary import UNK, Vocabulary

_UNSEEN_SHOWN = 12
_PTB_FILES = {"train": "train", "dev": "valid", "test": "test"}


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
        if not (self.settings.train or self.settings.built_in == "ptb"):
            return shuffle_documents(self.train, seed)
        return self.train if seed == self.settings.seed else shuffle_documents(with_enough_documents(self.train), seed)

    @property
    def signature(self) -> dict[str, Any]:
        """What must be equal for two results to be comparable."""
        parts = {"train": self.ordered(self.settings.seed), "dev": self.dev, "test": self.test}
        return {
            **{name: text.fingerprint if text else None for name, text in parts.items()},
            "vocabulary": digest(self.train.vocabulary.words),
            "preprocessing": self.settings.tokenizer.signature(),
        }


def load_dataset(
    settings: DataSettings, for_testing: bool = True, vocabulary: Vocabulary | None = None, needs_training: bool = True
) -> Dataset:
    """Without `for_testing`, no test text is needed, and only `sotu` and `ptb` have anything held out.

    A `vocabulary` is that of a model that is already trained. It takes the place of the text's own.
    Without `needs_training`, test text may come alone.
    """
    train, dev, test, notes = _read_splits(settings, for_testing, needs_training)
    if settings.evaluate_on == "dev":
        if dev is None:
            raise InputError('evaluate_on = "dev" needs development text; give --dev')
        dev, test, notes = None, dev, (*notes, "These scores are on development text. The test text was not used.")
    train = for_training(train)
    dev, test = (for_scoring(text, settings.tokenizer) if text else None for text in (dev, test))
    notes += (
        *cutting_notes(train, dev, test),
        *_looks_tokenized(settings, train),
        *filter(None, [settings.tokenizer.note()]),
    )
    train, dev, test = _cut(train) or train, _cut(dev), _cut(test)
    if test and settings.test_sentences:
        if settings.test_sentences > len(test):
            raise InputError(f"--test-sentences {settings.test_sentences}: the test text has only {len(test):,}")
        test = sample_passages(test, settings.test_sentences, settings.seed)
    if test and settings.shuffle_test:
        test = shuffle_sentences(test, settings.seed)
    if vocabulary is None:
        # With no training text, the models bring words of their own, and this vocabulary only holds the test text.
        vocabulary, unseen_notes = _choose_vocabulary(settings, test if test and not train else train)
        notes += unseen_notes
    facts = _repetition(train, test)
    dev, test = (text.recoded(vocabulary) if text else None for text in (dev, test))
    return Dataset(settings, train.recoded(vocabulary), dev, test, facts, notes)


def read_further_test(dataset: Dataset, source: str) -> tuple[Text, tuple[str, ...]]:
    """Another test text, read as the first was, and any notes on it."""
    text = for_scoring(_read(dataset.settings, [source], keep_typed=True), dataset.settings.tokenizer)
    return (_cut(text) or text).recoded(dataset.train.vocabulary), cutting_notes(text)


def cutting_notes(*texts: Text | None) -> tuple[str, ...]:
    longest = max(text.lengths.max() for text in texts if text)
    if longest <= MAX_SENTENCE_TOKENS:
        return ()
    return (
        f"Sentences of more than {MAX_SENTENCE_TOKENS:,} tokens (the longest has {longest:,}) were cut into "
        "pieces of that length. No token was dropped.",
    )


def _cut(text: Text | None) -> Text | None:
    return text.with_long_sentences_cut() if text and text.lengths.max() > MAX_SENTENCE_TOKENS else text


def _looks_tokenized(settings: DataSettings, train: Text) -> tuple[str, ...]:
    if settings.tokenized or not train:
        return ()
    last_words = [train.vocabulary.words[token] for token in train.tokens[train.offsets[1:1000] - 1].tolist()]
    runs_on = all(word[-1].isalnum() for word in last_words)
    if not runs_on:
        return ()
    return ("No sentence ends in punctuation, so lines were run together. If each is a sentence, give --tokenized.",)


def _choose_vocabulary(settings: DataSettings, train: Text) -> tuple[Vocabulary, tuple[str, ...]]:
    counts = dict(zip(train.vocabulary.words, train.counts().tolist(), strict=True))
    required = _read(settings, settings.vocab).vocabulary.words if settings.vocab else ()
    vocabulary = Vocabulary.from_counts(counts, None if settings.vocab_size == "all" else settings.vocab_size, required)
    if not (unseen := [word for word in required if not counts.get(word) and word != UNK]):
        return vocabulary, ()
    shown = " ".join(unseen[:_UNSEEN_SHOWN]) + (" ..." if len(unseen) > _UNSEEN_SHOWN else "")
    note = f"{len(unseen):,} of the --vocab words never occur in training, so only smoothing gives them a probability"
    return vocabulary, (f"{note}: {shown}",)


def _read(settings: DataSettings, sources: list[str], keep_typed: bool = False) -> Text:
    return read_text(sources, settings.tokenizer, settings.encoding, settings.text_field, keep_typed)


def _read_splits(settings: DataSettings, for_testing: bool, needs_training: bool) -> Splits:
    if settings.texts and (settings.corpus or settings.train or settings.dev or settings.test):
        raise InputError("give either texts, which are split for you, or files")
    if settings.corpus and (settings.train or settings.dev or settings.test):
        raise InputError("give either --corpus, which is split for you, or --train with --test and --dev")
    if settings.train:
        return _given_splits(settings, for_testing)
    if settings.test and not needs_training:
        test = _read(settings, settings.test, keep_typed=True)
        return Splits(test[:0], None, test)
    if settings.dev or settings.test:
        raise InputError("--test and --dev need --train")
    if settings.built_in == "ptb":
        folder = public_data.fetch("ptb")
        files = {part: [str(folder / f"ptb.{name}.txt")] for part, name in _PTB_FILES.items()}
        return _given_splits(settings.model_copy(update=files), for_testing)
    if settings.built_in == "sotu":
        return split_by_document(sotu_corpus.read_sotu(settings.tokenizer), "sotu")
    if settings.built_in:
        text = clause_language.clause_text()
    elif settings.texts:
        text = read_strings(settings.texts, settings.tokenizer, keep_typed=for_testing)
    else:
        text = _read(settings, settings.corpus, keep_typed=for_testing)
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
    dev, test = (_read(settings, part, keep_typed=True) if part else None for part in (settings.dev, settings.test))
    train = _read(settings, settings.train)
    if dev and test and dev.fingerprint == test.fingerprint:
        raise InputError(f"{settings.dev[0]}: --dev is a copy of --test, but nothing may be tuned on test text")
    if dev and dev.fingerprint == train.fingerprint:
        raise InputError(f"{settings.dev[0]}: --dev is the training text; leave it out to tune on the last 5% of that")
    if len(settings.test) > 1:
        note = "The --test files were pooled. To score one apart, add --tasks slots slots:text=PATH."
        return Splits(train, dev, test, (note,))
    return Splits(train, dev, test)


def _repetition(train: Text, test: Text | None) -> dict[str, int]:
    """Counts of repeated sentences, by their spellings before any word becomes `<unk>`."""
    seen = np.sort(train.sentence_hashes())
    facts = {"repeated_train_sentences": int(np.count_nonzero(seen[1:] == seen[:-1]))}
    if test:
        known = Vocabulary(tuple(dict.fromkeys([*train.vocabulary.words, UNK, *test.vocabulary.words])))
        tested = test.recoded(known).sentence_hashes()
        is_seen = seen.searchsorted(tested, "right") > seen.searchsorted(tested, "left")
        facts["test_sentences_in_train"] = int(np.count_nonzero(is_seen))
    return facts
