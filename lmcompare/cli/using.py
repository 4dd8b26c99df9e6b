"""The commands for one model: `train` and `paraphrase`."""

import logging
from pathlib import Path
from typing import Any

import click

from lmcompare.cli.command import Command
from lmcompare.cli.options import (
    COUNT,
    OUTPUT,
    PATH,
    TRAINING,
    corpus_flags,
    flag,
    given,
    jobs_flag,
)
from lmcompare.errors import InputError

_SMALLEST_SHARE_SHOWN = 0.1
_log = logging.getLogger(__name__)


@click.command(cls=Command)
@click.argument("spec")
@corpus_flags
@flag(TRAINING, "--sentences", "N", "Train on the first N sentences only.", type=COUNT)
@flag(OUTPUT, "--out", "MODEL", "Save the model here.", type=PATH)
@flag(OUTPUT, "--arpa", "FILE", "Write an n-gram model as an ARPA file.", type=PATH)
@jobs_flag
def train(
    spec: str, out: Path | None, arpa: Path | None, sentences: int | None, **flags: Any
) -> None:
    """Train one model, and save it for the other commands.

    SPEC is a name from `lmcompare models`, with any settings, such as kn3 or sp:rate=0.5.

    \b
    lmcompare train kn3 --corpus my-texts/ --out mine.model
    """
    from lmcompare import api
    from lmcompare.models.specs import ModelSpec
    from lmcompare.trained.model_file import require_arpa_possible

    if not (out or arpa):
        raise InputError("give --out MODEL, or for an n-gram model --arpa FILE")
    if arpa:
        require_arpa_possible(arpa, ModelSpec.of(spec), has_pieces=bool(flags["pieces"]))
        if out and str(arpa.resolve()).casefold() == str(out.resolve()).casefold():
            raise InputError(
                f"{out}: --out writes lmcompare's own format; give --arpa another name"
            )
    trained = api.train(spec, sentences=sentences, out=out, **given(flags))
    if arpa:
        trained.save_arpa(arpa)
    assert trained.vocabulary is not None
    description = f"{spec}, {len(trained.vocabulary):,} candidates"
    if trained.train_sentences:
        description += f", trained on {trained.train_sentences:,} sentences"
    click.echo(f"Saved {out or arpa}: {description}.")
    if out and arpa:
        click.echo(f"Saved {arpa}")
    for note in trained.notes:
        click.echo(note)


@click.command()
@click.argument("model")
@click.argument("sentence")
@click.option("--expectations", is_flag=True, help="Also show the roles expected after each word.")
def paraphrase(model: str, sentence: str, expectations: bool) -> None:
    """Show a clauses model's acts and paraphrases for a SENTENCE."""
    from lmcompare import api
    from lmcompare.models.clauses.model import Clauses
    from lmcompare.report.tables import Table

    trained = api.load(model)
    if not isinstance(trained.model, Clauses):
        raise InputError(
            f"{model}: this is a {trained.spec.name} model; "
            "`train clauses --corpus clauses` makes one that paraphrases"
        )
    result = trained.model.paraphrase(sentence)
    warning = result.warning()
    if warning:
        _log.warning(warning)
    if expectations:
        rows = [[word, *map(_blend_text, blends)] for word, blends in result.expectations()]
        headings = ["after", *result.roles]
        click.echo(Table(headings, rows, len(headings)).text() + "\n")
    click.echo(Table(result.roles, result.acts(), len(result.roles)).text() + "\n")
    click.echo(f"Simple:   {result.text('simple')}")
    click.echo(f"Relative: {result.text('complex')}")


def _blend_text(shares: dict[str, float]) -> str:
    shown = {word: share for word, share in shares.items() if share >= _SMALLEST_SHARE_SHOWN}
    return "  ".join(f"{word} {share:.2f}" for word, share in shown.items())


COMMANDS = (train, paraphrase)
