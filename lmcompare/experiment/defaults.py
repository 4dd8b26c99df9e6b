"""What a run takes from its models and tasks, where the user did not say."""

from collections.abc import Iterable, Mapping

from lmcompare.corpus.sources import Needs
from lmcompare.experiment.lineup import with_members_resolved
from lmcompare.experiment.settings import Entry, Experiment
from lmcompare.tasks.contract import Task
from lmcompare.training.single import has_pretrained, needs_no_training

# Scoring takes time in step with the vocabulary, so these runs have fewer models than `slots` alone.
# A two-sided model visits every word of the vocabulary at each token, so it is left out of large tasks.
_LEFT_TO_RIGHT_MODELS = ("kn2", "kn3", "gt3")
_TWO_SIDED_MODELS = ("kn3-both", "logreg-classes")
_MOST_TOKENS_FOR_TWO_SIDED = 100_000


def settled(experiment: Experiment, tasks: Iterable[Task]) -> Experiment:
    """The experiment with the vocabulary, the line-up and the tokenising that suit it."""
    if not all(task.scores_slots for task in tasks):
        line_up = [Entry(name=name) for name in _LEFT_TO_RIGHT_MODELS + _TWO_SIDED_MODELS]
        experiment = experiment.for_word_scores().with_defaults(models=line_up)
    entries = [_as_spec_if_pretrained(entry) for entry in experiment.models]
    experiment = experiment.model_copy(update={"models": entries})
    trained = [entry.ready for entry in entries if entry.ready]
    if not trained:
        return experiment
    tokenizer = trained[0].tokenizer
    inherited = {
        "keep_case": tokenizer.keep_case,
        "language": tokenizer.language,
        "tokenizer_version": tokenizer.version,
    }
    if not experiment.built_in:
        inherited["tokenized"] = tokenizer.tokenized
    return experiment.with_defaults(**inherited)


def affordable(entries: Mapping[str, Entry], tasks: Iterable[Task]) -> dict[str, Entry]:
    """The default line-up, cut down to what scores the loaded tasks within a few minutes."""
    items = [task.items for task in tasks if not task.scores_slots]
    if sum(own.tokens for own in items if own.text is None) <= _MOST_TOKENS_FOR_TWO_SIDED:
        return dict(entries)
    return {label: entry for label, entry in entries.items() if label not in _TWO_SIDED_MODELS}


def _as_spec_if_pretrained(entry: Entry) -> Entry:
    """A pretrained model that was loaded has no vocabulary, so it takes part as its SPEC would."""
    if entry.ready and not entry.ready.vocabulary:
        return entry.with_settings({}, name=entry.spec)
    return entry


def needs_of(experiment: Experiment, entries: Mapping[str, Entry], tasks: Mapping[str, Task]) -> Needs:
    trained = {label: entry.ready for label, entry in entries.items() if entry.ready}
    untrained = [entry for entry in entries.values() if not entry.ready]
    learns = any(not needs_no_training(entry.spec) for entry in untrained)
    uses_counts = any(task.uses_training_counts for task in tasks.values())
    has_test_split = any(task.needs_test_split for task in tasks.values())
    further_tests = [file for task in tasks.values() for file in task.test_files]
    vocabulary = None
    if trained and not {"vocab_size", "vocab"} & experiment.model_fields_set:
        vocabulary = next(iter(trained.values())).vocabulary
    return Needs(
        test_split=has_test_split or not (experiment.train or experiment.test),
        training=learns or (uses_counts and bool(untrained)),
        any_text=learns or has_test_split or bool(further_tests),
        typed_training=any(_tunes_a_pretrained_model(entry, entries) for entry in untrained),
        further_tests=further_tests,
        vocabulary=vocabulary,
        memories={label: model.origin.memory for label, model in trained.items() if model.origin},
        languages=[model.tokenizer.language for model in trained.values()],
    )


def _tunes_a_pretrained_model(entry: Entry, entries: Mapping[str, Entry]) -> bool:
    spec = with_members_resolved(entry, entries).spec
    return bool(entry.tune or spec.members()) and has_pretrained(spec)
