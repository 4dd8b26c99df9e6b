"""What a run takes from its models and tasks, where the user did not say."""

from collections.abc import Sequence

from lmcompare.corpus.sources import TextRequirements
from lmcompare.experiment.lineup import LineUp
from lmcompare.experiment.settings import Entry, Experiment
from lmcompare.models.abilities import is_trained_elsewhere
from lmcompare.tasks.contract import Task
from lmcompare.training.single import has_pretrained

# Scoring takes time in step with the vocabulary, so these runs have fewer models than `slots` has.
_LEFT_TO_RIGHT_MODELS = ("kn2", "kn3", "gt3")
# These visit every word of the vocabulary at each token, so they are left out of large tasks.
_TWO_SIDED_MODELS = ("kn3-both", "logreg-classes")
_MOST_WORDS_FOR_TWO_SIDED = 100_000


def suited_to_tasks(experiment: Experiment, tasks: Sequence[Task]) -> Experiment:
    """Return the experiment with the vocabulary and the models that suit its tasks."""
    if all(task.scores_slots for task in tasks):
        return experiment
    models = [Entry(name=name) for name in _LEFT_TO_RIGHT_MODELS + _TWO_SIDED_MODELS]
    return experiment.for_word_scores().with_defaults(models=models)


def cut_down(default_models: LineUp, tasks: Sequence[Task]) -> None:
    """Keep the default models that can score the loaded tasks within a few minutes."""
    words = sum(task.items.tokens for task in tasks if task.items.text is None)
    if words > _MOST_WORDS_FOR_TWO_SIDED:
        for label in _TWO_SIDED_MODELS:
            default_models.remove(label)


def read_as_models_were(experiment: Experiment, models: LineUp) -> Experiment:
    """Return the experiment with the tokenising of its first model that is already trained."""
    if not models.trained:
        return experiment
    tokenizer = next(iter(models.trained.values())).tokenizer
    inherited = {
        "keep_case": tokenizer.keep_case,
        "language": tokenizer.language,
        "tokenizer_version": tokenizer.version,
    }
    if not experiment.built_in:
        inherited["tokenized"] = tokenizer.tokenized
    return experiment.with_defaults(**inherited)


def needs_of(experiment: Experiment, models: LineUp, tasks: Sequence[Task]) -> TextRequirements:
    entries = [models.with_members(entry) for entry in models.entries.values()]
    learns = not all(is_trained_elsewhere(entry.spec.model_class) for entry in entries)
    tuned = [entry.spec for entry in entries if entry.tune or entry.spec.members()]
    uses_counts = any(task.scores_slots for task in tasks)
    has_test_split = any(task.needs_test_split for task in tasks)
    further_tests = [file for task in tasks for file in task.test_files]
    vocabulary = None
    has_own_vocabulary = experiment.pieces or {"vocab_size", "vocab"} & experiment.model_fields_set
    if models.trained and not has_own_vocabulary:
        vocabulary = next(iter(models.trained.values())).vocabulary
    origins = {label: model.origin for label, model in models.trained.items() if model.origin}
    return TextRequirements(
        test_split=has_test_split or not (experiment.train or experiment.test),
        scores_test=has_test_split,
        training=learns or (uses_counts and bool(entries)),
        any_text=learns or has_test_split or bool(further_tests),
        typed_training=any(map(has_pretrained, tuned)),
        further_tests=further_tests,
        vocabulary=vocabulary,
        trained_on={label: origin.memory for label, origin in origins.items()},
        languages=[model.tokenizer.language for model in models.trained.values()],
    )
