"""A description of the data becomes training, development and test text over one vocabulary."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lmcompare.corpus import line_breaks
from lmcompare.corpus.builder import for_scoring, for_training
from lmcompare.corpus.reading import TextReader
from lmcompare.corpus.repeats import (
    THIS_RUN,
    CheckedText,
    LeakageCheck,
    SentenceSet,
    spelt_sentences,
)
from lmcompare.corpus.settings import DOWNLOADED, DataSettings
from lmcompare.corpus.sources import TextRequirements, files_of, read_splits
from lmcompare.corpus.splits import (
    Splits,
    sample_passages,
    shuffle_documents,
    shuffle_sentences,
    with_enough_documents,
)
from lmcompare.errors import InputError, shortened
from lmcompare.paths import named_briefly
from lmcompare.storage import digest
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text
from lmcompare.text.hashes import hashes_of_text
from lmcompare.text.markers import UNK
from lmcompare.text.vocabulary import Vocabulary

_ROUTINE_REPEATS = 0.1  # any corpus repeats itself a little, so leaving out fewer needs no warning
_HASH = "hash"  # a label, which follows each training sentence into any order


@dataclass(frozen=True)
class Dataset:
    """The text of a run.

    `train` is in its original order, and `ordered` gives the order in which models meet it.
    """

    settings: DataSettings
    train: Text
    dev: Text | None
    test: Text | None
    #: For each training sentence, in the original order.
    hashes: np.ndarray
    #: For test text, and for the items of the other tasks.
    text_leakage: LeakageCheck
    item_leakage: LeakageCheck
    test_repeats: dict[str, int]
    #: How many sentences of `test` are still in the training text.
    test_sentences_in_train: int
    #: What needs the user's attention.
    notes: tuple[str, ...]
    #: What was done as a matter of course, such as how the files were read.
    choices: list[str]
    #: Whether the vocabulary is that of a model which came trained.
    borrowed_vocabulary: bool
    shares_documents: bool

    def ordered(self, seed: int) -> Text:
        """Return the training text in the order in which models meet it under this seed."""
        return self._in_order(self.train, seed)

    def first_sentences(self, count: int) -> SentenceSet:
        """Return what a model of this size is trained on, under the settings' own seed."""
        labelled = replace(self.train, labels={_HASH: self.hashes}, typed=None)
        hashes = self._in_order(labelled, self.settings.seed).labels[_HASH]
        return SentenceSet(np.unique(hashes[:count]))

    def _in_order(self, train: Text, seed: int) -> Text:
        came_split = self.settings.train or self.settings.built_in in DOWNLOADED
        if not came_split:
            return shuffle_documents(train, seed)
        if seed == self.settings.seed:
            return train
        return shuffle_documents(with_enough_documents(train), seed)

    @property
    def signature(self) -> dict[str, Any]:
        """Return what must be equal for two results to be comparable."""
        parts = {"train": self.ordered(self.settings.seed), "dev": self.dev, "test": self.test}
        return {
            **{name: text.fingerprint if text else None for name, text in parts.items()},
            "vocabulary": digest(self.train.vocabulary.words),
            "preprocessing": self.settings.tokenizer.signature(),
        }

    def further_test(self, source: str) -> CheckedText:
        """Read another test text, and check it for leakage as the test split is checked."""
        reader = _text_reader(self.settings)
        text = reader.files(files_of([source]), keep_typed=True)
        text = for_scoring(text, reader.tokenizer)
        notices = _cutting_notes(text)
        text = text.with_long_sentences_cut()
        text, repeats, repeat_notices = self.text_leakage.sentences(text, source, "test")
        notices += repeat_notices
        read_as_lines = {file: way for file, way in reader.line_breaks.items() if way != "wrapped"}
        notices += tuple(line_breaks.described(read_as_lines))
        text = text.recoded(self.train.vocabulary)
        return CheckedText(text.with_long_sentences_cut(), repeats, notices + _cutting_notes(text))


def load_dataset(settings: DataSettings, needs: TextRequirements | None = None) -> Dataset:
    """Read the text, split it, check it for leakage, and encode it over one vocabulary."""
    needs = needs or TextRequirements()
    reader = _text_reader(settings)
    splits = _in_their_roles(read_splits(settings, needs, reader), settings, needs)
    train, dev, test, notes, shares_documents = splits

    hashes = hashes_of_text(train)
    in_training = {THIS_RUN: SentenceSet(np.unique(hashes))}
    text_leakage = LeakageCheck({**in_training, **needs.trained_on}, settings.keep_repeats)
    # Where no model learns from the run's text, that text has no bearing on the items.
    item_leakage = (
        text_leakage if needs.training else LeakageCheck(needs.trained_on, settings.keep_repeats)
    )

    choices = line_breaks.described(reader.line_breaks)
    checked = []
    test_repeats: dict[str, int] = {}
    if test and needs.test_split and needs.scores_test:
        name = named_briefly(settings.test) or settings.name
        checked.append(text_leakage.sentences(test, name, "test"))
        test, test_repeats, _ = checked[0]
    if dev:
        name = named_briefly(settings.dev) or settings.name
        dev_check = LeakageCheck(in_training, settings.keep_repeats)
        checked_dev = dev_check.sentences(dev, name, "development")
        dev = checked_dev.text
        checked += [checked_dev] if needs.scores_test else []
    for part in checked:
        if 0 < sum(part.repeats.values()) < _ROUTINE_REPEATS * len(part.text):
            choices += part.notices
        else:
            notes += part.notices
    still_repeated = 0
    if test:
        test = _sampled(test, settings)
        is_repeat = in_training[THIS_RUN].holds(spelt_sentences(test))
        still_repeated = int(is_repeat.sum())

    if needs.vocabulary is not None:
        counts = train.recoded(needs.vocabulary).counts()
        vocabulary = replace(needs.vocabulary, counts=tuple(counts.tolist()))
        if needs.training:
            choices.append(
                f"The models that this run trains take the {len(vocabulary):,} candidates of its "
                "first trained model; --vocab-size gives them a vocabulary of their own."
            )
    elif test and not (train or settings.pieces):
        # The models bring vocabularies of their own, and this one only holds the test text.
        vocabulary = Vocabulary.from_counts(_counts(test), "all")
    elif settings.pieces:
        vocabulary, notices = _learned_pieces(train, settings.pieces)
        notes += notices
    else:
        vocabulary, notices = _chosen_vocabulary(settings, train, reader)
        notes += notices

    train = train.recoded(vocabulary)
    dev = dev.recoded(vocabulary) if dev else None
    test = test.recoded(vocabulary) if test else None
    # In pieces, a sentence may be too long again.
    notes += _cutting_notes(train, dev, test)
    return Dataset(
        settings=settings,
        train=train.with_long_sentences_cut(),
        dev=dev.with_long_sentences_cut() if dev else None,
        test=test.with_long_sentences_cut() if test else None,
        hashes=np.repeat(hashes, train.parts_when_cut),
        text_leakage=text_leakage,
        item_leakage=item_leakage,
        test_repeats=test_repeats,
        test_sentences_in_train=still_repeated,
        notes=notes,
        choices=choices,
        borrowed_vocabulary=needs.vocabulary is not None,
        shares_documents=shares_documents,
    )


def _text_reader(settings: DataSettings) -> TextReader:
    return TextReader(
        settings.tokenizer, settings.encoding, settings.text_field, settings.lines, settings.sheet
    )


def _in_their_roles(splits: Splits, settings: DataSettings, needs: TextRequirements) -> Splits:
    """Put the parts in their roles, as typed where that is needed, with no overlong sentence."""
    train, dev, test, notes, shares_documents = splits
    tokenizer = settings.tokenizer
    if settings.evaluate_on == "dev":
        if dev is None:
            raise InputError('evaluate_on = "dev" needs development text; give --dev')
        test = dev
        dev = None
        notes += ("These scores are on development text. The test text was not used.",)
    tunes_on_typed_tail = needs.typed_training and dev is None
    train = for_scoring(train, tokenizer) if tunes_on_typed_tail else for_training(train)
    notes += _cutting_notes(train, dev, test)
    language_note = tokenizer.note()
    if language_note:
        notes += (language_note,)
    train = train.with_long_sentences_cut()
    if needs.first_sentences and not settings.built_in:
        train = train[: needs.first_sentences]
    dev = for_scoring(dev, tokenizer).with_long_sentences_cut() if dev else None
    test = for_scoring(test, tokenizer).with_long_sentences_cut() if test else None
    return Splits(train, dev, test, notes, shares_documents)


def _sampled(test: Text, settings: DataSettings) -> Text:
    wanted = settings.test_sentences
    if wanted and wanted > len(test):
        raise InputError(f"--test-sentences {wanted}: the test text has only {len(test):,}")
    if wanted:
        test = sample_passages(test, wanted, settings.seed)
    return shuffle_sentences(test, settings.seed) if settings.shuffle_test else test


def _cutting_notes(*texts: Text | None) -> tuple[str, ...]:
    longest = max((text.lengths.max() for text in texts if text), default=0)
    if longest <= MAX_SENTENCE_TOKENS:
        return ()
    unit = "pieces" if any(text.vocabulary.cutter for text in texts if text) else "tokens"
    return (
        f"Sentences of more than {MAX_SENTENCE_TOKENS:,} {unit} (the longest has {longest:,}) "
        "were cut into sentences of at most that length. No token was dropped.",
    )


def _counts(text: Text) -> dict[str, int]:
    return dict(zip(text.vocabulary.words, text.counts().tolist(), strict=True))


def _learned_pieces(train: Text, size: int) -> tuple[Vocabulary, tuple[str, ...]]:
    """Learn pieces from the training text alone, and give notice if it has too few."""
    if not train:
        raise InputError("--pieces needs training text, and this run has none; leave it out")
    vocabulary = Vocabulary.of_pieces(_counts(train), size)
    if len(vocabulary) == size:
        return vocabulary, ()
    notice = f"The training text is too small for {size:,} pieces, so it has {len(vocabulary):,}."
    return vocabulary, (notice,)


def _chosen_vocabulary(
    settings: DataSettings, train: Text, reader: TextReader
) -> tuple[Vocabulary, tuple[str, ...]]:
    """Choose the vocabulary, and give notice of the --vocab words that training never sees."""
    counts = _counts(train)
    required: tuple[str, ...] = ()
    if settings.vocab:
        listed = reader.files(files_of(settings.vocab), annotated=True)
        required = listed.vocabulary.words
    vocabulary = Vocabulary.from_counts(counts, settings.vocab_size, required)
    unseen = [word for word in required if not counts.get(word) and word != UNK]
    if not unseen:
        return vocabulary, ()
    notice = (
        f"{len(unseen):,} of the --vocab words never occur in training, "
        f"so only smoothing gives them a probability: {shortened(' '.join(unseen), 100)}"
    )
    return vocabulary, (notice,)
