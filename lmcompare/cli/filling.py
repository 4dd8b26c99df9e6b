"""The command `fill`, which gives a model's words for the blank in each frame."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.generated import CommandWithSettings
from lmcompare.cli.options import PATH, many, quiet_flag
from lmcompare.errors import InputError, shortened

if TYPE_CHECKING:
    import pandas as pd


def _settings_class() -> type:
    from lmcompare.trained.cloze_table import FillSettings

    return FillSettings


@click.command(cls=CommandWithSettings, owner=_settings_class)
@click.argument("model")
@click.argument("frames", metavar="SENTENCE|FILE")
@click.option("--top", type=click.IntRange(1), default=10, help="How many words.  [default: 10]")
@many("--choices", "WORDS", "Rank these instead. Put quotation marks around one of several words.")
@click.option("--paradigmatic", is_flag=True, help="Also show an SP model's paradigmatic layer.")
@click.option("--out", type=PATH, metavar="FILE", help="Write a .tsv, .csv or .xlsx file.")
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before a spreadsheet's formula.")
@quiet_flag
def fill(
    model: str,
    frames: str,
    top: int,
    choices: tuple[str, ...],
    paradigmatic: bool,
    out: Path | None,
    verbatim: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Give the best words for the ___ in a SENTENCE, or in each row of a FILE.

    MODEL is a saved model, an ARPA file, or a Hugging Face folder or id.

    \b
    lmcompare fill openai-community/gpt2 "The children went outside to ___."
    lmcompare fill openai-community/gpt2 frames.xlsx --top 5 --out cloze.xlsx
    """
    import pandas as pd

    from lmcompare import api
    from lmcompare.files.writing import require_room, require_writable, write_table
    from lmcompare.text.frame import BLANK
    from lmcompare.trained.cloze_table import beside_frames, fill_settings, read_frames
    from lmcompare.trained.filling import fill_frames, paradigmatic_units, read_frame

    assert isinstance(fill, CommandWithSettings)
    is_one_frame = BLANK in frames
    settings = fill_settings(fill.take_settings(flags), is_one_frame)
    files = [] if is_one_frame else _files_of(frames)
    if paradigmatic and (out or files):
        raise InputError("--paradigmatic is shown for one sentence, with no --out")
    if out:
        require_writable("out", out, files)
    if is_one_frame:
        by_row = [read_frame(frames)]
        theirs = pd.DataFrame({settings.text_field: [frames]})
    else:
        table, by_row = read_frames(Path(frames), settings)
        theirs = table.cells
    rows = len(by_row) * (len(choices) or top)
    require_room(out, rows, len(theirs.columns), theirs.to_numpy().ravel())

    scorer = api.load(model).scorer(settings.raw)
    shown = [paradigmatic_units(scorer, by_row[0], top)] if paradigmatic else []
    ours = fill_frames(scorer, by_row, top, choices, quiet or is_one_frame)
    if out or files:
        result = beside_frames(theirs, ours.map(_to_six_digits))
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


COMMANDS = (fill,)
