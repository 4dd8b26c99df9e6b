"""Leakage checks: test text in models that were trained elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lmcompare.corpus.dataset import Dataset, load_dataset
from lmcompare.corpus.sources import TextRequirements
from lmcompare.errors import InputError
from lmcompare.experiment.grid import Cell
from lmcompare.experiment.settings import Entry
from lmcompare.models.abilities import Imported, is_trained_elsewhere
from lmcompare.text.encoded import Text
from lmcompare.text.items import encoded, items_of, sentences_of
from lmcompare.training.recipe import family
from lmcompare.training.single import is_cased

_NEARLY_ALL = 0.95
_UNDER_HALF = 0.5


def unchecked_models(models: Mapping[str, Entry]) -> Iterator[str]:
    """Yield a notice for each model from an earlier release that remembers too little."""
    for label, entry in models.items():
        trained = entry.trained
        if not trained or is_trained_elsewhere(trained.spec.model_class):
            continue
        if trained.origin is None:
            yield (
                f"{label} does not record what it was trained on, which may include the test text. "
                "Train it again to have that checked."
            )
        elif trained.origin.sentences.coverage < 1:
            yield (
                f"{label} remembers only a sample of its training sentences, so some may remain in "
                "the test text. Train it again to have them all left out."
            )


def check_imported_files(cells: Sequence[Cell], dataset: Dataset, needs: TextRequirements) -> None:
    """Refuse an ARPA file that would be read in the wrong case, or was made from the test text."""
    by_model_and_task = {(cell.label, cell.task): cell for cell in cells}
    for cell in by_model_and_task.values():
        text = cell.data.tasks[cell.task].items.text
        for relative in family(cell.model):
            file = relative.model
            if not isinstance(file, Imported):
                continue
            _, vocabulary = file.on_own_vocabulary()
            is_read_folded = cell.scorer.folds_case and not (dataset.train or cell.model.members)
            if is_read_folded and is_cased(vocabulary):
                raise InputError(f"{cell.label}: it has words with capitals; give --keep-case")
            if not text or dataset.settings.keep_repeats:
                continue
            tokenizer = cell.scorer.training_tokenizer.for_model(vocabulary.ids, raw=None)
            items = items_of(text, own_tokens=dataset.settings.tokenized)
            sentences = [sentence for item in items for sentence in sentences_of(item, tokenizer)]
            name = f"{relative.spec}, on {cell.task}"
            _refuse_if_made_from(name, file, encoded(sentences, vocabulary), dataset, needs)


def _refuse_if_made_from(
    name: str, file: Imported, test: Text, dataset: Dataset, needs: TextRequirements
) -> None:
    """Refuse a file that has nearly all of the text's n-grams, if the training text has few."""
    in_file = file.share_of_ngrams(test)
    if in_file < _NEARLY_ALL:
        return
    # Only now is the training text worth reading again, in the file's words.
    train = load_dataset(dataset.settings, replace(needs, vocabulary=test.vocabulary)).train
    in_training = file.share_of_ngrams(test, train)
    if in_training < _UNDER_HALF:
        raise InputError(
            f"{name}: it holds {in_file:.0%} of the test text's longest n-grams, and the training "
            f"text only {in_training:.0%}, so it was made from the test text; "
            "test it on other text, or give --keep-repeats"
        )
