"""A pandas DataFrame in the place of a table's file."""

from collections.abc import Collection, Mapping
from numbers import Number
from typing import Any

from lmcompare.errors import InputError
from lmcompare.files.raw_table import Batch, RawTable


class Frame:
    """Its rows are numbered from 0, as `iloc` numbers them."""

    name = "the DataFrame"

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __str__(self) -> str:
        return self.name

    def sheet(self, wanted: Collection[str]) -> RawTable:
        """Return its cells as text. The `wanted` columns must hold strings or numbers."""
        frame = self.frame
        headings = [str(name) for name in frame.columns]
        wanted_names = {name.casefold() for name in wanted}
        values = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
        rows = []
        for number, row in enumerate(values):
            for heading, value in zip(headings, row, strict=True):
                if heading.casefold() in wanted_names and not isinstance(value, str | Number):
                    raise InputError(
                        f"{self}:{number}: {heading!r} holds a {type(value).__name__}; "
                        "give it as one string"
                    )
            rows.append([_as_text(value) for value in row])
        return RawTable(headings, [Batch(range(len(rows)), rows)], keeps_every_row=True)


def _as_text(value: Any) -> str:
    """A column of whole numbers becomes floats if one is missing, but item 1 is not `1.0`."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def as_frame(items: Any, text_field: str) -> Frame:
    """Take a string, strings, a Series, records or columns for a table."""
    import pandas as pd

    if isinstance(items, pd.DataFrame):
        return Frame(items)
    if isinstance(items, pd.Series):
        return Frame(items.to_frame(text_field))
    try:
        if isinstance(items, Mapping):
            is_one_row = all(isinstance(value, str) for value in items.values())
            return Frame(pd.DataFrame([items] if is_one_row else items))
        listed = [items] if isinstance(items, str) else list(items)
    except (TypeError, ValueError) as error:
        raise InputError(f"give a string, strings, a table or a Path ({error})") from error
    if listed and all(isinstance(item, Mapping) for item in listed):
        return Frame(pd.DataFrame(listed))
    return Frame(pd.DataFrame({text_field: pd.Series(listed, dtype=object)}))
