"""Models that were trained elsewhere, held to the test text as far as that can be done."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lmcompare.corpus.dataset import Dataset, load_dataset
from lmcompare.corpus.sources import Needs
from lmcompare.errors import InputError
from lmcompare.models.abilities import OwnVocabulary
from lmcompare.tasks.contract import Task
from lmcompare.text.encoded import Text
from lmcompare.text.items import encoded, items_of, sentences_of
from lmcompare.trained.model import TrainedModel
from lmcompare.training.recipe import Recipe
from lmcompare.training.single import imported

_NEARLY_ALL = 0.95
_UNDER_HALF = 0.5


def doubts(label: str, trained: TrainedModel) -> Iterator[str]:
    """Notices for a model from an earlier release, which remembers too little."""
    if isinstance(trained.model, OwnVocabulary):
        return
    if trained.origin is None:
        yield (
            f"{label} does not record what it was trained on, which may include the test text. "
            "Train it again to have that checked."
        )
    elif trained.origin.memory.coverage < 1:
        yield (
            f"{label} remembers only a sample of its training sentences, so some may remain in the "
            "test text. Train it again to have them all left out."
        )


def refuse_files_of_the_test_text(recipe: Recipe, tasks: Iterable[Task], dataset: Dataset, needs: Needs) -> None:
    """An ARPA file that holds nearly all of a text's longest n-grams was made from that text."""
    for relative in recipe.family():
        if not isinstance(relative.blank, OwnVocabulary) or dataset.settings.keep_repeats:
            continue
        file = relative.ready or imported(relative, dataset.settings.tokenizer)
        for task in tasks:
            if task.items.text:
                _refuse_if_made_from(file, task.label, task.items.text, dataset, needs)


def _refuse_if_made_from(file: TrainedModel, task: str, text: Text, dataset: Dataset, needs: Needs) -> None:
    model = file.model
    assert isinstance(model, OwnVocabulary)
    vocabulary = model.on_own_vocabulary()[1]
    items = items_of(text, own_tokens=dataset.settings.tokenized)
    test = encoded([own for item in items for own in sentences_of(item, file.reader)], vocabulary)
    in_file = model.share_of_ngrams(test)
    if in_file < _NEARLY_ALL:
        return
    # Only now is the training text worth reading again, in the file's words.
    train = load_dataset(dataset.settings, replace(needs, vocabulary=vocabulary)).train
    in_training = model.share_of_ngrams(test, train)
    if in_training < _UNDER_HALF:
        raise InputError(
            f"{file.spec}: it holds {in_file:.0%} of the longest n-grams in the text of {task}, and "
            f"the training text only {in_training:.0%}, so it was made from the test text; "
            "test it on other text, or give --keep-repeats"
        )
