"""The commands for one model: train, fill, score, paraphrase and models."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.options import PATH, Command, corpus_flags, file_flags, given, many
from lmcompare.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_SMALLEST_SHARE_SHOWN = 0.1
_log = logging.getLogger(__name__)

model_argument = click.argument("model")
raw_flag = click.option(
    "--raw/--tokenized",
    default=None,
    help="Tokenise as prose, or split at spaces alone.  [default: as the model was trained]",
)


@click.command(cls=Command)
@click.argument("spec")
@corpus_flags
@click.option(
    "--sentences",
    type=click.IntRange(1),
    metavar="N",
    help="Train on the first N only.  [default: all]",
)
@click.option("--out", type=PATH, metavar="MODEL", help="The file to write.")
@click.option(
    "--arpa", type=PATH, metavar="FILE", help="Write an n-gram model as ARPA, as well or instead."
)
def train(
    spec: str, out: Path | None, arpa: Path | None, sentences: int | None, **flags: Any
) -> None:
    """Train one model, and save it with its vocabulary and preprocessing."""
    from lmcompare import api
    from lmcompare.models.specs import ModelSpec
    from lmcompare.trained.model_file import require_arpa_possible

    parsed = ModelSpec.of(spec)
    if not (out or arpa):
        raise InputError("give --out MODEL, or for an n-gram model --arpa FILE")
    if arpa:
        require_arpa_possible(arpa, parsed)
        if out and arpa.resolve() == out.resolve():
            raise InputError(
                f"{out}: --out writes lmcompare's own format; give --arpa another name"
            )
    trained = api.train(spec, sentences=sentences, out=out, **given(flags))
    assert trained.vocabulary is not None
    learned = (
        f", trained on {trained.train_sentences:,} sentences" if trained.train_sentences else ""
    )
    description = f"{spec}, {len(trained.vocabulary):,} candidates{learned}."
    if out:
        click.echo(f"Saved {out}: {description}")
    if arpa:
        trained.save_arpa(arpa)
        click.echo(f"Saved {arpa}" if out else f"Saved {arpa}: {description}")
    for note in trained.notes:
        click.echo(note)


@click.command(cls=Command)
@model_argument
@click.argument("sentence")
@click.option(
    "--top",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="K",
    help="How many words.",
)
@many("--choices", "WORDS", "Rank these instead. Put quotation marks around one of several words.")
@click.option("--paradigmatic", is_flag=True, help="Also show an SP model's paradigmatic layer.")
@raw_flag
def fill(
    model: str,
    sentence: str,
    top: int,
    choices: tuple[str, ...],
    paradigmatic: bool,
    raw: bool | None,
) -> None:
    """Show the best words for the ___ in a SENTENCE.

    MODEL is a saved model, an ARPA file, or a pretrained SPEC such as causal-lm:name=openai-community/gpt2.
    """
    from lmcompare import api
    from lmcompare.trained.filling import Blank

    blank = Blank(api.load(model).scorer(raw), sentence)
    tables = [blank.ranked(choices) if choices else blank.best(top)]
    if paradigmatic:
        tables.append(blank.paradigmatic(top))
    click.echo("\n\n".join(map(_as_text, tables)))


def _as_text(frame: "pd.DataFrame") -> str:
    from lmcompare.report.tables import Table

    rows = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in frame.to_numpy(object)
    ]
    return Table([name.replace("_", " ") for name in frame.columns], rows).text()


@click.command(cls=Command)
@model_argument
@click.argument("path")
@click.option(
    "--by", type=click.Choice(["token", "word", "item"]), help="What gets a row.  [default: word]"
)
@file_flags
@click.option(
    "--word-field",
    metavar="F",
    help="The column of words, in a table with a word or a target a row.",
)
@click.option(
    "--item-field",
    metavar="F",
    help="A word a row: the column that names its item, or several, as A+B.",
)
@click.option(
    "--order-field",
    metavar="F",
    help="A word a row: the column of its position.  [default: row order]",
)
@click.option(
    "--context-field", metavar="F", help="A target a row: the column of the text before it."
)
@click.option("--after-field", metavar="F", help="A target a row: the column of the text after it.")
@click.option("--one-sentence", is_flag=True, help="Never split an item into sentences.")
@click.option(
    "--no-spaces", is_flag=True, help="Join the cells of an item with no space, in any script."
)
@click.option(
    "--skip-broken", is_flag=True, help="A word a row: leave out the items that lack a word."
)
@many("--drop", "TEXT", "Markup to be read as a space.")
@click.option(
    "--as-typed", is_flag=True, help="Score any markup as text, and join no word at a hyphen."
)
@raw_flag
@click.option(
    "--verbatim", is_flag=True, help="Put no apostrophe before text that a spreadsheet would run."
)
@click.option("--quiet", is_flag=True, help="Show no progress.")
def score(
    model: str,
    path: str,
    by: str | None,
    encoding: str | None,
    raw: bool | None,
    verbatim: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Write the surprisal of the stimuli in PATH as TSV, in bits.

    MODEL is a saved model, an ARPA file, or a pretrained SPEC such as causal-lm:name=openai-community/gpt2.
    Each line of plain text, or each row of a table, is one item, unless --word-field is given.
    """
    from lmcompare import api
    from lmcompare.models.settings import validated
    from lmcompare.report.tables import delimited, safe_for_programs
    from lmcompare.stimuli.reading import read_stimuli
    from lmcompare.stimuli.shapes import Shape
    from lmcompare.trained.scoring import ScoreTable

    shape = Shape(**dict(validated("score", Shape, given(flags))))
    scorer = api.load(model).scorer(raw)
    stimuli = read_stimuli(path, encoding or "utf-8", shape)
    table, marked = ScoreTable(scorer, stimuli, by, quiet), None
    # The headings wait for the first scores, so that a model which fails at once leaves no output.
    rows: list[list[Any]] = [[*table.our_columns, *table.their_columns.values()]]
    for number, scored in table:
        theirs = [stimuli.rows[number].record.cells.get(name, "") for name in table.their_columns]
        rows += [[*ours, *theirs] for ours in scored]
        sys.stdout.buffer.write(
            delimited(rows, "\t", None if verbatim else safe_for_programs).encode()
        )
        marked = marked or next(
            (cell for row in rows for cell in row if safe_for_programs(cell) is not cell), None
        )
        rows = []
    if marked and not verbatim:
        _log.warning(
            f"cells such as {marked!r} got a leading apostrophe, so that a spreadsheet keeps them as text; "
            "--verbatim leaves it out"
        )


@click.command()
@model_argument
@click.argument("sentence")
@click.option(
    "--expectations",
    is_flag=True,
    help="Also show the roles that the act parser expects after each word.",
)
def paraphrase(model: str, sentence: str, expectations: bool) -> None:
    """Show the acts that a clauses model finds in a SENTENCE, and its paraphrases."""
    from lmcompare import api
    from lmcompare.models.clauses.model import Clauses
    from lmcompare.report.tables import Table

    trained = api.load(model)
    if not isinstance(trained.model, Clauses):
        raise InputError(
            f"{model}: this is a {trained.spec.name} model; `train clauses --corpus clauses` makes one that paraphrases"
        )
    result = trained.model.paraphrase(sentence)
    if warning := result.warning():
        _log.warning(warning)
    if expectations:
        rows = [[word, *map(_blend_text, blends)] for word, blends in result.expectations()]
        click.echo(Table(["after", *result.roles], rows, len(result.roles) + 1).text() + "\n")
    acts = Table(result.roles, result.acts(), len(result.roles))
    click.echo(
        f"{acts.text()}\n\nSimple:   {result.text('simple')}\nRelative: {result.text('complex')}"
    )


def _blend_text(shares: dict[str, float]) -> str:
    return "  ".join(
        f"{word} {share:.2f}" for word, share in shares.items() if share >= _SMALLEST_SHARE_SHOWN
    )


@click.command()
def models() -> None:
    """List the models, with their settings and defaults."""
    from lmcompare.cli.catalogue import describe_models

    click.echo("\n\n".join(describe_models()))


@click.command()
def tasks() -> None:
    """List the tasks, with their settings and defaults."""
    from lmcompare.cli.catalogue import describe_tasks

    click.echo("\n\n".join(describe_tasks()))


COMMANDS = (train, fill, score, paraphrase, models, tasks)
