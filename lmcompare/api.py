"""Running a comparison from Python."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.results import Columns
from lmcompare.experiment.runner import Run
from lmcompare.experiment.scheduling import Resources
from lmcompare.experiment.settings import load_experiment
from lmcompare.report.provenance import failures
from lmcompare.studies.comparison import run_and_report

if TYPE_CHECKING:
    import pandas as pd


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
    """Train and score models, and return the rows of results.csv.

    `models` holds SPECs, subclasses of Model, untrained instances, or dictionaries shaped like an experiment
    file's model tables. `settings` are that file's other keys, such as `corpus`, `sizes` and `vocab_size`;
    they override `experiment`. With `out`, the report is kept there and the run can resume.

    Raises InputError before any training, or ModelError at the end if a model failed.
    """
    import pandas as pd

    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1")
    overrides = settings if models is None else {**settings, "models": models}
    run = Run(load_experiment(Path(experiment) if experiment else None, overrides))
    resources = Resources(jobs, scheduler, quiet)
    if out is None:
        with TemporaryDirectory(prefix="lmcompare-") as folder:
            results = run.finish(Path(folder), resources)
    else:
        results = run_and_report(run, Path(out), resources)
    if results.record.failures:
        raise ModelError("; ".join(failures(results)))
    frame = pd.DataFrame([row.model_dump() for row in results.rows], columns=list(Columns.model_fields))
    return frame.astype({"perplexity_no_oov": float, "chain_perplexity": float, "parameters": "Int64"})
