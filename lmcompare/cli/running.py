"""The commands that make a run: `run`, one for each task that reads a file, and the others."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.command import Command
from lmcompare.cli.options import (
    ANALYSIS,
    PATH,
    TRAINING,
    corpus_flags,
    flag,
    given,
    sample_flag,
    training_flags,
    where_flags,
)

if TYPE_CHECKING:
    from lmcompare.experiment.scheduling import Resources
    from lmcompare.results.finished_run import Results

_REPORTS = Path("reports")
_MODELS_HELP = (
    "Hugging Face ids or folders, saved models, ARPA files, or models to train, such as kn3. "
    "`lmcompare models` lists those."
)
#: These files are named when a run ends, each by the start of its name.
_FILES_NAMED = {
    "regions-": "Figure",
    "residuals-": "Figure",
    "fit-": "Figure",
    "effects-": "Figure",
    "effects.": "Effects",
    "coefficients": "Coefficients",
    "items/": "Items, with scores",
}
#: Each of these tasks is also a command, with this help.
_TASK_COMMANDS = {
    "perplexity": """Measure the models' perplexity on the whole documents in FILE.

        FILE is a text, a table with a document a row, or a folder or quoted pattern of such.

        \b
        lmcompare perplexity articles.jsonl --models openai-community/gpt2 distilbert/distilgpt2
        """,
    "pairs": """Test models on the minimal pairs in FILE.

        FILE is a table with the columns good, bad and optionally group, or a folder or zip of such.

        \b
        lmcompare pairs pairs.xlsx --models openai-community/gpt2 kn5
        """,
    "suites": """Test models on the SyntaxGym suites in FILE.

        FILE is a suite in JSON, or a folder or zip of them.

        \b
        lmcompare suites suite.json --models openai-community/gpt2 kn5
        """,
    "human": """Test how well surprisal predicts the reading times in FILE.

        FILE is a table with a word, a target or a sentence a row, and any measures of people.

        \b
        lmcompare human times.csv --models openai-community/gpt2 kn5 \\
            --word-field word --item-field item --order-field position --measures rt
        """,
    "effects": """Analyse the factorial experiment in FILE, and draw its figure.

        FILE is a table with each item in each condition. Whole sentences are tested, unless a
        flag such as --regions says how they divide.

        \b
        lmcompare effects garden-paths.xlsx --models openai-community/gpt2 kn5 \\
            --item-field item --factors ambiguity plausibility \\
            --regions intro verb object critical end
        """,
}
_log = logging.getLogger(__name__)


@click.command(cls=Command)
@click.argument("experiment", type=PATH, required=False)
@flag(ANALYSIS, "--models", "MODEL ...", _MODELS_HELP)
@flag(ANALYSIS, "--tasks", "TASK ...", "`lmcompare tasks` lists them.  [default: slots]")
@flag(
    ANALYSIS,
    "--modes",
    "frozen|online ...",
    "Online models learn as they are tested.  [default: both]",
)
@corpus_flags
@flag(TRAINING, "--sizes", "N|all ...", "Training sentences at each point of the learning curve.")
@flag(TRAINING, "--seeds", "N ...", "Repeat over these training orders and initial weights.")
@sample_flag
@where_flags
def run(experiment: Path | None, out: Path | None, **flags: Any) -> int:
    """Train and score models, and write a report.

    With no flags, it compares eleven models on the State of the Union addresses. EXPERIMENT is a
    TOML file of settings, which flags override. The same command resumes a run that was stopped.

    \b
    lmcompare run --corpus my-texts/ --models kn3 sp --tasks slots blimp
    """
    from lmcompare.api import run_and_report
    from lmcompare.experiment.settings import load_experiment

    resources = _take_resources(flags)
    settings = load_experiment(experiment, given(flags))
    first_text = Path([*settings.corpus, *settings.train, *settings.test, "sotu"][0])
    name = experiment.stem if experiment else first_text.name.partition(".")[0]
    return _print_results(run_and_report(settings, experiment, out or _folder(name), resources))


def _task_command(name: str) -> click.Command:
    def task_class() -> type:
        from lmcompare.tasks.registry import find

        return find(name)

    @click.command(name, cls=Command, settings=task_class, help=_TASK_COMMANDS[name])
    @click.argument("file", type=PATH)
    @flag(ANALYSIS, "--models", "MODEL ...", _MODELS_HELP, required=True)
    @training_flags
    @flag(TRAINING, "--sizes", "N|all ...", "How many sentences to train on.  [default: all]")
    @where_flags
    def command(file: Path, settings: dict[str, Any], out: Path | None, **flags: Any) -> int:
        from lmcompare.api import run_and_report
        from lmcompare.experiment.settings import load_experiment

        task = {"name": name, "path": file, **settings}
        resources = _take_resources(flags)
        experiment = load_experiment(None, {"sizes": "all", **given(flags), "tasks": [task]})
        out = out or _folder(file.name.partition(".")[0])
        return _print_results(run_and_report(experiment, None, out, resources, has_flags=True))

    return command


def _take_resources(flags: dict[str, Any]) -> "Resources":
    from lmcompare.experiment.scheduling import Resources

    return Resources(flags.pop("jobs"), flags.pop("scheduler"), flags.pop("quiet"))


def _folder(name: str) -> Path:
    return _REPORTS / (re.sub(r"[^\w-]", "", name) or "run")


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
def report(folder: Path) -> int:
    """Draw the report in DIR again from its saved results."""
    from lmcompare.report.files import report_files, run_folder
    from lmcompare.results.finished_run import Results

    # Reading the results refuses any other folder, before it is marked as ours.
    out = run_folder(folder, Results(folder).record.tasks)
    with out.locked():
        results = Results(folder)  # a run may have ended meanwhile
        out.publish(report_files(results))
    return _print_results(results)


def _print_results(results: "Results") -> int:
    """Return the exit status, which a closed pipe does not change."""
    from lmcompare.report import headlines, provenance
    from lmcompare.results.folder import Folder

    with suppress(BrokenPipeError):
        for paragraph in headlines.paragraphs(results):
            click.echo(f"{paragraph}\n")
        for notice in provenance.notices(results):
            _log.warning(notice)
        for name in Folder(results.folder).published():
            for start, heading in _FILES_NAMED.items():
                if name.startswith(start) and name.endswith((".png", ".csv")):
                    click.echo(f"{heading}: {results.folder / name}")
        click.echo(f"Report: {results.folder / 'report.html'}")
    return 1 if results.record.failures else 0


@click.command(cls=Command)
@click.argument("study", type=click.Choice(["sp", "clauses"]))
@flag(ANALYSIS, "--quick", "", "Run every experiment at a small size.", default=False)
@corpus_flags
@sample_flag
@where_flags
def replicate(study: str, quick: bool, out: Path | None, **flags: Any) -> None:
    """Rerun a paper's experiments, with a verdict on each claim.

    sp is Dennis, Mehay and Yekollu (2009), and clauses is Miikkulainen (1990).
    """
    from lmcompare.studies.claims import claims_table
    from lmcompare.studies.clauses.study import replicate_clauses
    from lmcompare.studies.sp.study import replicate_sp

    resources = _take_resources(flags)
    folder = out or _REPORTS / (f"replicate-{study}-quick" if quick else f"replicate-{study}")
    run_study = replicate_sp if study == "sp" else replicate_clauses
    claims = run_study(given(flags), quick, folder, resources)
    click.echo(f"{claims_table(claims).markdown()}\nReport: {folder / 'report.html'}")


COMMANDS = (run, *map(_task_command, _TASK_COMMANDS), report, replicate)
