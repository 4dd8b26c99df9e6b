"""The plainest study: one experiment and its report."""

from pathlib import Path

from lmcompare.experiment.results import Results
from lmcompare.experiment.runner import Run
from lmcompare.experiment.scheduling import Resources
from lmcompare.experiment.store import claim_folder
from lmcompare.report.files import OUTPUTS, write_report


def run_and_report(run: Run, folder: Path, resources: Resources, title: str = "Training and scoring") -> Results:
    with claim_folder(folder, OUTPUTS):
        results = run.finish(folder, resources, title)
        write_report(results)
    return results
