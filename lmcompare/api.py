"""The product from Python: train, load, evaluate, compare and plot. The command line calls these.

Reports are imported on use, so that training or scoring one model starts without Matplotlib.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.sources import TextRequirements
from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.settings import Experiment, load_experiment
from lmcompare.files.opening import user_path
from lmcompare.models.abilities import Imported
from lmcompare.models.progress import showing_progress
from lmcompare.models.specs import ModelSpec
from lmcompare.numerics.memory import available_memory
from lmcompare.numerics.threads import using_threads
from lmcompare.trained import model_file
from lmcompare.trained.model import TrainedModel
from lmcompare.training import naming, single

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from lmcompare.experiment.scheduling import Resources
    from lmcompare.results.finished_run import Results

_CHOOSES_TEXT = {"corpus", "texts", "train", "vocab", "vocab_size", "pieces"}
_log = logging.getLogger(__name__)


def train(
    model: Any,
    *,
    sentences: int | None = None,
    out: str | Path | None = None,
    experiment: str | Path | None = None,
    jobs: int | None = None,
    quiet: bool = False,
    **settings: Any,
) -> TrainedModel:
    """Train one model: a spec, a subclass of Model, or an untrained instance.

    `settings` are the keys that `compare` takes. The model learns from all of your `corpus` or
    `texts`, from the training split of a built-in corpus, or from the first so many `sentences`.
    With `out` it is saved there, and a model that could not be is refused before the training.
    """
    file = user_path(experiment) if experiment else None
    chosen = load_experiment(file, {**settings, "models": [model]})
    entry = chosen.models[0].opened()
    if entry.trained or entry.sweep or entry.tune:
        raise InputError(
            "train takes one untrained model, with no sweep or tuning; `evaluate` runs those"
        )
    if sentences is not None and sentences < 1:
        raise InputError("sentences must be at least 1")
    entry.spec.build()
    if out:
        model_file.require_replaceable(user_path(out))
    if issubclass(entry.spec.model_class, Imported) and not _CHOOSES_TEXT & chosen.model_fields_set:
        trained = single.off_the_shelf(entry.spec, chosen.tokenizer)
    else:
        with showing_progress(not quiet), using_threads(jobs):
            trained = _train_on_text(entry.spec, chosen, sentences, must_save=bool(out))
    if out:
        trained.save(out)
    return trained


def _train_on_text(
    spec: ModelSpec, chosen: Experiment, sentences: int | None, must_save: bool
) -> TrainedModel:
    sizes: list[Any] = [sentences] if sentences else chosen.sizes or ["all"]
    needs = TextRequirements(
        test_split=False,
        typed_training=bool(spec.members()) and single.reads_as_typed(spec),
        first_sentences=None if "all" in sizes else max(map(int, sizes)),
    )
    dataset = load_dataset(chosen.for_word_scores(), needs)
    for choice in dataset.choices:
        _log.info(choice)
    size = chosen.sizes_within(len(dataset.train), sizes)[-1]
    memory = chosen.memory_bytes or available_memory()
    return single.train_on(spec, dataset, size, memory, must_save)


def load(source: str | Path | tuple[Any, Any], **settings: Any) -> TrainedModel:
    """Open a saved model, an ARPA file, or a Hugging Face folder or id.

    Or take a Hugging Face model that is in memory, as `(model, tokenizer)`, with any `settings`
    such as `stride`. It is scored with the weights that it has at the time, and is never changed.
    """
    if not isinstance(source, str | PathLike):
        return single.from_memory(source, settings)
    if settings:
        raise InputError(f"write the settings in the name, as in '{source}:{min(settings)}=...'")
    model, _ = naming.parse_name(source, files_first=True)
    return naming.open_model(model)


def evaluate(
    models: Sequence[Any] | None = None,
    *,
    experiment: str | Path | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> "pd.DataFrame":
    """Score models on `tasks`, training those that need it, and return the rows of metrics.csv.

    `models` holds names as the command line takes them, subclasses of Model, untrained instances,
    trained models, or dictionaries shaped like an experiment file's model tables. `settings` are
    that file's other keys, such as `tasks`, `corpus` and `sizes`, or `texts` for documents in
    memory. They override `experiment`. With `out`, the report is kept there and the run can resume.

    A task is named as on the command line, or is a dictionary of its `name` and its settings. For
    `pairs`, `human` and `effects`, the setting `path` may be a DataFrame.

    The table's `attrs["summary"]` is what the command line would print: each task's ranking, and
    whether its leading model is significantly ahead.

    Raises InputError before any training, or ModelError at the end if a model failed.
    """
    import pandas as pd

    from lmcompare.report import columns, headlines

    with _run(models, experiment, out, jobs, scheduler, quiet, settings) as results:
        summary = "\n\n".join(headlines.paragraphs(results))
    frame = pd.DataFrame(columns.metrics_rows(results.rows), columns=columns.METRICS)
    frame = frame.astype({"low": float, "high": float})
    frame.attrs[columns.FACTS] = columns.plotting_facts(results)
    frame.attrs["summary"] = summary
    return frame


def plot(
    table: "pd.DataFrame",
    kind: str | None = None,
    task: str | None = None,
    metric: str | None = None,
) -> "Figure":
    """Draw the table that `evaluate` returned, or some of its rows, as a Matplotlib figure.

    `kind` is one of these, and by default the first that suits the table.

    - "curves" draws each model against training size.
    - "comparison" draws each model at its largest size.
    - "groups" draws the first models on each category, suite or measure.
    - "regions" draws an experiment's conditions. Its bars are the table's own intervals, and not
      the report's within-item ones.

    `task` and `metric` choose among several. To leave a model or a group out, drop its rows first.
    The table may also be metrics.csv as pandas reads it, and the titles are then plainer.
    """
    from lmcompare.report.notebook import plot_table

    return plot_table(table, kind, task, metric)


def compare(
    models: Sequence[Any] | None = None,
    *,
    experiment: str | Path | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> "pd.DataFrame":
    """Do as `evaluate` does, but return the rows of results.csv, which are for the slots."""
    import pandas as pd

    from lmcompare.report import columns

    with _run(models, experiment, out, jobs, scheduler, quiet, settings) as results:
        has_slots = any(task.is_main_slots for task in results.record.tasks.values())
    if not has_slots:
        _log.warning(
            "compare returns only the slots of the test split, and this run has none; use evaluate"
        )
    frame = pd.DataFrame(columns.results_rows(results), columns=columns.RESULTS)
    perplexities = {column: float for column in frame if "perplexity" in column}
    return frame.astype({**perplexities, "parameters": "Int64"})


def run_and_report(
    experiment: Experiment,
    file: Path | None,
    out: Path,
    resources: "Resources",
    has_flags: bool = False,
) -> "Results":
    """Run an experiment, which may have come from a `file`, and publish its report in `out`."""
    from lmcompare.experiment.runner import Run
    from lmcompare.report.files import report_files, run_folder
    from lmcompare.tasks.registry import build_task

    folder = run_folder(out, [build_task(task).label for task in experiment.tasks])
    folder.require_safe(chain([file] if file else [], experiment.input_files()))
    run = Run(experiment, has_flags)
    with folder.locked():
        results = run.finish(out, resources)
        folder.publish(report_files(results))
    return results


@contextmanager
def _run(
    models: Sequence[Any] | None,
    file: str | Path | None,
    out: str | Path | None,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
    settings: Mapping[str, Any],
) -> Iterator["Results"]:
    """Give the results. Without `out`, the files behind them last only as long as the block."""
    from lmcompare.experiment.runner import Run
    from lmcompare.experiment.scheduling import Resources

    resources = Resources(jobs, scheduler, quiet)
    overrides = settings if models is None else {**settings, "models": models}
    path = user_path(file) if file else None
    experiment = load_experiment(path, overrides)
    with ExitStack() as stack:
        if out is None:
            folder = stack.enter_context(TemporaryDirectory(prefix="lmcompare-"))
            results = Run(experiment).finish(Path(folder), resources)
        else:
            results = run_and_report(experiment, path, user_path(out), resources)
        _tell_of_problems(results, resources.quiet)
        yield results


def _tell_of_problems(results: "Results", quiet: bool) -> None:
    from lmcompare.report import provenance, summary

    if results.record.failures:
        raise ModelError("; ".join(provenance.failures(results)))
    if quiet:
        return
    notices = list(provenance.notices(results))
    for label in results.record.tasks:
        notices += [f"{label}. {line}" for line in summary.left_out(results.of_task(label))]
    for notice in notices:
        _log.warning(notice)
