"""The commands for one model: train, fill, score, paraphrase and models."""

import sys
from pathlib import Path
from typing import Any

import click

from lmcompare.cli.options import PATH, Command, corpus_flags, file_flags, given, many

model_argument = click.argument("model", type=PATH)


@click.command(cls=Command)
@click.argument("spec")
@corpus_flags
@click.option("--sentences", type=click.IntRange(1), metavar="N", help="Train on the first N only.  [default: all]")
@click.option("--out", type=PATH, required=True, metavar="MODEL", help="The file to write.")
@click.option("--arpa", type=PATH, metavar="FILE", help="Also write an n-gram model as ARPA.")
def train(spec: str, out: Path, arpa: Path | None, sentences: int | None, **flags: Any) -> None:
    """Train one model, and save it with its vocabulary and preprocessing."""
    from lmcompare.experiment.settings import load_experiment
    from lmcompare.usage.training import train_and_save

    for line in train_and_save(spec, load_experiment(None, given(flags)), sentences, out, arpa):
        click.echo(line)


@click.command(cls=Command)
@model_argument
@click.argument("sentence")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="K", help="How many words.")
@many("--choices", "WORD", "Rank these words instead.")
@click.option("--paradigmatic", is_flag=True, help="Also show an SP model's paradigmatic layer.")
def fill(model: Path, sentence: str, top: int, choices: tuple[str, ...], paradigmatic: bool) -> None:
    """Show the best words for the ___ in a SENTENCE."""
    from lmcompare.models.saved import load_model
    from lmcompare.usage.filling import Blank

    blank = Blank(load_model(model), sentence)
    tables = [blank.ranked(choices) if choices else blank.best(top)]
    if paradigmatic:
        tables.append(blank.paradigmatic(top))
    if blank.only_sentence:
        click.echo(f"lmcompare: models see one sentence, so only this was used: {blank.only_sentence}", err=True)
    if blank.unknown:
        click.echo(f"lmcompare: read as <unk>: {', '.join(blank.unknown)}", err=True)
    click.echo("\n\n".join(table.text() for table in tables))


@click.command()
@model_argument
@click.argument("path")
@file_flags
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before text that a spreadsheet would run.")
def score(model: Path, path: str, encoding: str | None, text_field: str | None, verbatim: bool) -> None:
    """Write a TSV row for each token of PATH.

    Each line of plain text, or each record of a CSV or JSON Lines file, is one item.
    """
    from lmcompare.models.saved import load_model
    from lmcompare.report.tables import delimited, spreadsheet_safe
    from lmcompare.usage.scoring import token_rows, untokenised_word

    saved, marked, stuck = load_model(model), None, None
    for rows in token_rows(saved, path, encoding or "utf-8", text_field or "text"):
        sys.stdout.buffer.write(delimited(rows, "\t", verbatim).encode())
        marked = marked or next((cell for row in rows for cell in row if spreadsheet_safe(cell) is not cell), None)
        stuck = stuck or untokenised_word(saved, rows)
    if stuck:
        click.echo(
            f"lmcompare: {stuck!r} was scored as one token. This model was trained on --tokenized text, so items are "
            "split only at spaces: tokenise them as that text was",
            err=True,
        )
    if marked and not verbatim:
        click.echo(
            f"lmcompare: cells such as {marked!r} got a leading apostrophe, so that a spreadsheet keeps them as text; "
            "--verbatim leaves it out",
            err=True,
        )


@click.command()
@model_argument
@click.argument("sentence")
@click.option("--expectations", is_flag=True, help="Also show the roles that the act parser expects after each word.")
def paraphrase(model: Path, sentence: str, expectations: bool) -> None:
    """Show the acts that a clauses model finds in a SENTENCE, and its paraphrases."""
    from lmcompare.usage.paraphrasing import Paraphrase

    result = Paraphrase(model, sentence)
    if warning := result.warning():
        click.echo(f"lmcompare: {warning}", err=True)
    if expectations:
        click.echo(result.expectations().text() + "\n")
    click.echo(f"{result.acts().text()}\n\nSimple:   {result.text('simple')}\nRelative: {result.text('complex')}")


@click.command()
def models() -> None:
    """List the models, with their settings and defaults."""
    from lmcompare.usage.catalogue import describe_models

    click.echo("\n\n".join(describe_models()))


COMMANDS = (train, fill, score, paraphrase, models)
