"""The command `score`, which gives surprisal for stimuli."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.generated import CommandWithSettings
from lmcompare.cli.options import PATH, jobs_flag, quiet_flag
from lmcompare.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from lmcompare.stimuli.words import Words
    from lmcompare.trained.scorer import Scorer
    from lmcompare.trained.scoring import ScoreSettings
    from lmcompare.training.naming import ModelName


def _settings_class() -> type:
    from lmcompare.trained.scoring import ScoreSettings

    return ScoreSettings


@click.command(cls=CommandWithSettings, owner=_settings_class)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.argument("file", type=PATH)
@click.option("--out", type=PATH, metavar="FILE", help="Write a .tsv, .csv or .xlsx file.")
@click.option("--html", type=PATH, metavar="FILE", help="Also draw the words, shaded by surprisal.")
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before a spreadsheet's formula.")
@jobs_flag
@quiet_flag
def score(
    models: tuple[str, ...],
    file: Path,
    out: Path | None,
    html: Path | None,
    verbatim: bool,
    jobs: int | None,
    quiet: bool,
    **flags: Any,
) -> None:
    """Write the surprisal of the stimuli in FILE as TSV, in bits.

    A MODEL is a saved model, an ARPA file, or a Hugging Face folder or id. Each line of plain text
    is an item, and so is each row of a table, unless --word-field is given.

    \b
    lmcompare score openai-community/gpt2 stimuli.xlsx --out surprisal.xlsx
    """
    from lmcompare.files.opening import find_files
    from lmcompare.files.writing import require_writable, write_table
    from lmcompare.numerics.threads import using_threads
    from lmcompare.trained import scoring
    from lmcompare.training.naming import open_model

    assert isinstance(score, CommandWithSettings)
    settings = scoring.score_settings(score.take_settings(flags))
    if settings.unit == "token" and len(models) > 1:
        raise InputError("each model has tokens of its own; give one model, or score --by word")
    if settings.unit == "token" and html:
        raise InputError("--html shades whole words; leave out --by token")
    if out:
        require_writable("out", out, find_files(str(file)))
    if html:
        require_writable("html", html, find_files(str(file)), (".html", ".htm"))
    by_label = _by_label(models)
    words = scoring.read_for_scoring(file, settings)
    _require_room(out, words, settings)

    def scorers() -> Iterator[tuple[str, "Scorer"]]:
        """Open one model at a time, so that only one is in memory."""
        for label, model in by_label.items():
            ending, name = (f"_{label}", label) if len(models) > 1 else ("", "the model")
            yield ending, open_model(model).scorer(settings.raw, name)

    with using_threads(jobs):
        scores = scoring.score_words(words, scorers(), settings, quiet)
    if html:
        _write_page(words, dict(zip(by_label, scores.by_word.values(), strict=True)), file, html)
    headings = scoring.their_headings(words, settings, list(scores.table))
    table = scoring.beside(scores.table, words.table.cells, headings)
    write_table(table, out, verbatim, typed=headings.values())


def _require_room(out: Path | None, words: "Words", settings: "ScoreSettings") -> None:
    from lmcompare.files.writing import require_room
    from lmcompare.trained.scoring import has_row, their_headings

    rows = len(words.rows)
    if not settings.names_a_word:
        by_item = has_row(words, settings).groupby(words.cells["item"]).sum()
        rows = by_item[words.rows["item"]].sum()
    theirs = [words.table.cells[name] for name in their_headings(words, settings, [])]
    require_room(out, rows, len(theirs), chain(words.texts, *theirs))


def _by_label(typed: Sequence[str]) -> dict[str, "str | ModelName"]:
    from lmcompare.models.specs import ModelSpec
    from lmcompare.training.naming import label_of, parse_name
    from lmcompare.training.single import require_no_training

    models = {}
    for name in typed:
        model, chosen = parse_name(name, files_first=True)
        if isinstance(model, str):  # now, and not after the models before it have scored
            require_no_training(ModelSpec.of(model))
        label = label_of(model, chosen)
        if label in models:
            raise InputError(f"two models have the label {label!r}; write {name}:label=another")
        models[label] = model
    return models


def _write_page(
    words: "Words", bits: Mapping[str, "np.ndarray"], stimuli: Path, html: Path
) -> None:
    from lmcompare.report import shading
    from lmcompare.report.page import Block, render
    from lmcompare.results.short_names import short_model_names
    from lmcompare.storage import write_file

    names = short_model_names(list(bits))
    words_of = words.frame.groupby("item").indices
    blocks: list[Block] = [shading.KEY]
    for number, item in words.rows.groupby("sentence_id")["item"].first().items():
        log_probs = {
            names[label]: own[words_of[item]] * -math.log(2) for label, own in bits.items()
        }
        blocks.append(shading.shaded(f"Item {number}", words.items[item].text, log_probs))
    write_file(html, render(f"Surprisal in {stimuli.name}", blocks, sections=[]))


COMMANDS = (score,)
