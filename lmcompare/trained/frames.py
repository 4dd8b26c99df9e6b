"""`score` for Python: strings, a file or a DataFrame in, and a DataFrame out."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmcompare.errors import InputError, suggestion
from lmcompare.files.frames import Frame
from lmcompare.models.settings import settings_schema, validated
from lmcompare.stimuli.reading import read_stimuli
from lmcompare.trained.scorer import Scorer
from lmcompare.trained.scoring import ScoreSettings, ScoreTable

if TYPE_CHECKING:
    import pandas as pd

_ALWAYS_FLOATS = ("surprisal", "slot_surprisal", "entropy")


def score_settings(flags: Mapping[str, Any]) -> ScoreSettings:
    known = settings_schema(ScoreSettings).model_fields
    for name in flags:
        if name not in known:
            raise InputError(f"score: unknown argument {name!r}{suggestion(name, known)}")
    return ScoreSettings(**dict(validated("score", ScoreSettings, flags)))


def as_frame(
    scorer: Scorer,
    items: "str | Iterable[str] | Path | pd.DataFrame",
    settings: ScoreSettings,
    quiet: bool,
) -> "pd.DataFrame":
    """Score the items. The columns of a DataFrame come back with their own values and types."""
    import pandas as pd

    if isinstance(items, Path):
        stimuli = read_stimuli(items, settings)
        theirs = pd.DataFrame([row.record.cells for row in stimuli.rows], range(len(stimuli.rows)))
        positions = {id(row): position for position, row in enumerate(stimuli.rows)}
    else:
        theirs = _frame_of(items, settings.text_field)
        stimuli = read_stimuli(Frame(theirs), settings)
        theirs = theirs.set_axis(list(stimuli.rows[0].record.cells), axis="columns")
        positions = {id(row): row.record.line for row in stimuli.rows}
    table = ScoreTable(stimuli, settings, quiet)
    table.add_model(scorer)
    rows = list(table.our_rows())
    ours = pd.DataFrame([cells for _, cells in rows])
    ours = ours.astype({name: float for name in ours if name.startswith(_ALWAYS_FLOATS)})
    headings = table.their_headings(list(ours.columns))
    repeated = theirs.iloc[[positions[id(row)] for row, _ in rows]]
    if len(rows) == len(stimuli.rows):  # one row out for each row in
        ours.index = repeated.index
    repeated = repeated.set_axis(ours.index)[list(headings)].rename(columns=headings)
    return pd.concat([ours, repeated], axis=1)


def _frame_of(items: Any, text_field: str) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(items, pd.DataFrame):
        return items
    if isinstance(items, pd.Series):
        return items.to_frame(text_field)
    try:
        if isinstance(items, Mapping):
            is_one_row = all(isinstance(value, str) for value in items.values())
            return pd.DataFrame([items] if is_one_row else items)
        listed = [items] if isinstance(items, str) else list(items)
    except (TypeError, ValueError) as error:
        raise InputError(f"score takes a string, strings, a table or a Path ({error})") from error
    if listed and all(isinstance(item, Mapping) for item in listed):
        return pd.DataFrame(listed)
    return pd.DataFrame({text_field: pd.Series(listed, dtype=object)})
