"""The commands `score` and `fill`, which give a trained model's answers as a table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.command import Command
from lmcompare.cli.options import (
    ANALYSIS,
    COUNT,
    OUTPUT,
    PATH,
    flag,
    jobs_flag,
    quiet_flag,
    together,
)
from lmcompare.errors import InputError, shortened

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from lmcompare.stimuli.words import Words
    from lmcompare.trained.scorer import Scorer
    from lmcompare.training.naming import ModelName

_score_settings = partial(resolve_name, "lmcompare.trained.scoring:ScoreSettings")
_fill_settings = partial(resolve_name, "lmcompare.trained.filling:FillSettings")
_table_flags = together(
    flag(OUTPUT, "--out", "FILE", "Write a .tsv, .csv or .xlsx file.", type=PATH),
    flag(OUTPUT, "--verbatim", "", "Put no apostrophe before a cell such as =A1.", default=False),
    quiet_flag,
)


@click.command(cls=Command, settings=_score_settings)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.argument("file", type=PATH)
@flag(OUTPUT, "--html", "FILE", "Also draw the words, shaded by surprisal.", type=PATH)
@_table_flags
@jobs_flag
def score(
    models: tuple[str, ...],
    file: Path,
    out: Path | None,
    html: Path | None,
    verbatim: bool,
    jobs: int | None,
    quiet: bool,
    settings: dict[str, Any],
) -> None:
    """Give the surprisal of the stimuli in FILE, in bits.

    A MODEL is a Hugging Face id or folder, a saved model, or an ARPA file. Each line of a text is
    an item, and so is each row of a table, unless a row is a word. Without --out, it prints TSV.

    \b
    lmcompare score openai-community/gpt2 stimuli.xlsx --out surprisal.xlsx
    """
    from lmcompare.files.opening import find_files
    from lmcompare.files.writing import require_room, require_writable, write_table
    from lmcompare.models.progress import showing_progress
    from lmcompare.numerics.threads import using_threads
    from lmcompare.trained import scoring
    from lmcompare.trained.user_tables import settings_from
    from lmcompare.training.naming import open_model

    chosen = settings_from("score", scoring.ScoreSettings, settings)
    if chosen.unit == "token" and len(models) > 1:
        raise InputError("each model has tokens of its own; give one model, or score --by word")
    if chosen.unit == "token" and html:
        raise InputError("--html shades whole words; leave out --by token")
    if out:
        require_writable("out", out, find_files(str(file)))
    if html:
        require_writable("html", html, find_files(str(file)), (".html", ".htm"))
    by_label = _by_label(models)
    words = scoring.read_for_scoring(file, chosen)
    theirs = scoring.kept_columns(words.table.cells, chosen)
    texts = chain(words.texts, *(theirs[name] for name in theirs))
    require_room(out, scoring.count_rows(words, chosen), len(theirs.columns), texts)

    def scorers() -> Iterator[tuple[str, "Scorer"]]:
        """Open one model at a time, so that only one is in memory."""
        for label, model in by_label.items():
            ending, name = (f"_{label}", label) if len(models) > 1 else ("", "the model")
            scorer = open_model(model).scorer(chosen.raw, name)
            scorer.make_room()
            yield ending, scorer

    with using_threads(jobs), showing_progress(not quiet):
        ours, by_word = scoring.score_words(words, scorers(), chosen)
    if html:
        _write_page(words, dict(zip(by_label, by_word.values(), strict=True)), file, html)
    table = scoring.beside(ours, theirs)
    write_table(table, out, verbatim, typed=list(table)[len(ours.columns) :])


def _by_label(typed: Sequence[str]) -> dict[str, "str | ModelName"]:
    from lmcompare.models.specs import ModelSpec
    from lmcompare.training.naming import parse_name
    from lmcompare.training.single import require_no_training

    models = {}
    for name in typed:
        model, chosen = parse_name(name, files_first=True)
        if isinstance(model, str):  # now, and not after the models before it have scored
            require_no_training(ModelSpec.of(model))
        label = chosen or (model if isinstance(model, str) else model.label)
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
    blocks: list[Block] = [f"{shading.KEY} {shading.TWO_SIDED}"]
    for number, item in words.rows.groupby("sentence_id")["item"].first().items():
        log_probs = {
            names[label]: own[words_of[item]] * -math.log(2) for label, own in bits.items()
        }
        blocks.append(shading.shaded(f"Item {number}", words.items[item].text, log_probs))
    write_file(html, render(f"Surprisal in {stimuli.name}", blocks, sections=[]))


@click.command(cls=Command, settings=_fill_settings)
@click.argument("model")
@click.argument("frames", metavar="SENTENCE|FILE")
@flag(ANALYSIS, "--top", "N", "How many words to give.  [default: 10]", type=COUNT, default=10)
@flag(ANALYSIS, "--choices", "WORD ...", "Rank only these. Put a phrase in quotation marks.")
@flag(ANALYSIS, "--paradigmatic", "", "Also show an SP model's paradigmatic layer.", default=False)
@_table_flags
def fill(
    model: str,
    frames: str,
    top: int,
    choices: tuple[str, ...],
    paradigmatic: bool,
    out: Path | None,
    verbatim: bool,
    quiet: bool,
    settings: dict[str, Any],
) -> None:
    """Give the best words for the ___ in a SENTENCE or a FILE.

    MODEL is a Hugging Face id or folder, a saved model, or an ARPA file. FILE has a sentence a row.

    \b
    lmcompare fill openai-community/gpt2 "The children went outside to ___."
    lmcompare fill openai-community/gpt2 frames.xlsx --top 5 --out cloze.xlsx
    """
    import pandas as pd

    from lmcompare import api
    from lmcompare.files.writing import require_room, require_writable, write_table
    from lmcompare.models.progress import showing_progress
    from lmcompare.text.frame import BLANK
    from lmcompare.trained import filling

    is_one_frame = BLANK in frames
    chosen = filling.fill_settings(settings, is_one_frame)
    files = [] if is_one_frame else _files_of(frames)
    if paradigmatic and (out or files):
        raise InputError("--paradigmatic is shown for one sentence, with no --out")
    if out:
        require_writable("out", out, files)
    if is_one_frame:
        by_row = [filling.read_frame(frames)]
        theirs = pd.DataFrame({chosen.text_field: [frames]})
    else:
        table, by_row = filling.read_frames(Path(frames), chosen)
        theirs = table.cells
    rows = len(by_row) * (len(choices) or top)
    require_room(out, rows, len(theirs.columns), theirs.to_numpy().ravel())

    scorer = api.load(model).scorer(chosen.raw)
    shown = [filling.paradigmatic_units(scorer, by_row[0], top)] if paradigmatic else []
    with showing_progress(not quiet):
        ours = filling.fill_frames(scorer, by_row, top, choices)
    if out or files:
        result = filling.beside_frames(theirs, ours.map(_to_six_digits))
        write_table(result, out, verbatim, typed=list(result)[: len(theirs.columns)])
    else:
        click.echo("\n\n".join(map(_as_text, [ours, *shown])))


def _files_of(typed: str) -> list[Path]:
    from lmcompare.files.opening import find_files

    try:
        return find_files(typed)
    except InputError as error:
        raise InputError(
            f"{shortened(str(error))}; give a file of frames, or a sentence with exactly one ___"
        ) from error


def _to_six_digits(cell: object) -> object:
    """Round by significant digits, since a word's probability may be far under a millionth."""
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell


def _as_text(table: "pd.DataFrame") -> str:
    from lmcompare.report.tables import Table

    rows = []
    for row in table.to_numpy(object):
        rows.append([f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row])
    headings = [name.replace("_", " ") for name in table.columns]
    return Table(headings, rows).text()


COMMANDS = (score, fill)
