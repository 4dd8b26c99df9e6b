"""The command `score`, which gives surprisal for stimuli."""

import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.generated import CommandWithSettings
from lmcompare.cli.options import PATH, quiet_flag
from lmcompare.errors import InputError

if TYPE_CHECKING:
    from lmcompare.trained.scoring import ScoreTable
    from lmcompare.training.naming import ModelName

_OUTPUTS = (".tsv", ".csv", ".xlsx")
_log = logging.getLogger(__name__)

raw_flag = click.option(
    "--raw/--tokenized",
    default=None,
    help="Tokenise as prose, or split at spaces alone.  [default: as the model was trained]",
)


def _settings_class() -> type:
    from lmcompare.trained.scoring import ScoreSettings

    return ScoreSettings


@click.command(cls=CommandWithSettings, owner=_settings_class)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.argument("file", type=PATH)
@raw_flag
@click.option("--out", type=PATH, metavar="FILE", help="Write a .tsv, .csv or .xlsx file.")
@click.option("--html", type=PATH, metavar="FILE", help="Also draw the words, shaded by surprisal.")
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before a spreadsheet's formula.")
@quiet_flag
def score(
    models: tuple[str, ...],
    file: Path,
    raw: bool | None,
    out: Path | None,
    html: Path | None,
    verbatim: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Write the surprisal of the stimuli in FILE as TSV, in bits.

    A MODEL is a saved model, an ARPA file, or a Hugging Face folder or id. Each line of plain text
    is an item, and so is each row of a table, unless --word-field is given.

    \b
    lmcompare score openai-community/gpt2 stimuli.xlsx --out surprisal.xlsx
    """
    from lmcompare.stimuli.reading import read_stimuli
    from lmcompare.trained.frames import score_settings
    from lmcompare.trained.scoring import ScoreTable
    from lmcompare.training.naming import open_model

    assert isinstance(score, CommandWithSettings)
    settings = score_settings(score.take_settings(flags))
    if settings.unit == "token" and len(models) > 1:
        raise InputError("each model has tokens of its own; give one model, or score --by word")
    if out:
        _require_writable("--out", out, _OUTPUTS, file)
    if html:
        _require_writable("--html", html, (".html", ".htm"), file)
        if settings.unit == "token":
            raise InputError("--html shades whole words; leave out --by token")
    by_label = _by_label(models)
    table = ScoreTable(read_stimuli(file, settings), settings, quiet)
    for label, model in by_label.items():
        shown = label if len(models) > 1 else ""
        table.add_model(open_model(model).scorer(raw, shown or "the model"), shown)
    if html:
        _write_page(table, list(by_label), file, html)
    _write(table, out, verbatim)


def _require_writable(flag: str, out: Path, extensions: Sequence[str], stimuli: Path) -> None:
    from lmcompare.files.opening import find_files

    if out.suffix.lower() not in extensions or out.is_dir():
        *others, last = extensions
        raise InputError(f"{out}: {flag} takes a file that ends in {', '.join(others)} or {last}")
    if out.exists() and any(map(out.samefile, find_files(str(stimuli)))):
        raise InputError(f"{out}: {flag} would replace the stimuli; choose another name")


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


def _write_page(table: "ScoreTable", labels: list[str], stimuli: Path, html: Path) -> None:
    from lmcompare.report import shading
    from lmcompare.report.page import Block, render
    from lmcompare.results.short_names import short_model_names
    from lmcompare.storage import write_file

    names = short_model_names(labels).values()
    blocks: list[Block] = [shading.KEY]
    for number, (item, by_model) in enumerate(table.word_log_probs(), 1):
        log_probs = dict(zip(names, by_model, strict=True))
        blocks.append(shading.shaded(f"Item {number}", item.text, log_probs))
    write_file(html, render(f"Surprisal in {stimuli.name}", blocks, sections=[]))


def _write(table: "ScoreTable", out: Path | None, verbatim: bool) -> None:
    from lmcompare.files.writing import as_workbook
    from lmcompare.report.tables import delimited, safe_for_programs, spreadsheet_safe
    from lmcompare.storage import write_file

    our_width, rows = _rows(table)
    kind = out.suffix.lower() if out else ".tsv"
    if out and kind == ".xlsx":
        write_file(out, as_workbook(out, rows, may_be_numbers=range(our_width, len(rows[0]))))
        return
    made_safe = spreadsheet_safe if kind == ".csv" else safe_for_programs
    text = delimited(rows, "," if kind == ".csv" else "\t", None if verbatim else made_safe)
    if out:
        write_file(out, text)
    else:
        sys.stdout.buffer.write(text.encode())
    marked: Iterator[Any] = (cell for row in rows for cell in row if made_safe(cell) is not cell)
    example = None if verbatim else next(marked, None)
    if example:
        _log.warning(
            f"cells such as {example!r} got a leading apostrophe, so that a spreadsheet keeps them "
            "as text; --verbatim leaves it out"
        )


def _rows(table: "ScoreTable") -> tuple[int, list[list[Any]]]:
    """Return how many of the columns are ours, and the rows under their headings."""
    rows: list[list[Any]] = []
    ours: list[str] = []
    theirs: dict[str, str] = {}
    for row, cells in table.our_rows():
        if not rows:
            ours = list(cells)
            theirs = table.their_headings(ours)
            rows.append([*ours, *theirs.values()])
        rows.append([*cells.values(), *(row.record.cells.get(name, "") for name in theirs)])
    return len(ours), rows


COMMANDS = (score,)
