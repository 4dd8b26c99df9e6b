"""A pandas DataFrame in the place of a table's file."""

from collections.abc import Mapping
from typing import Any

from lmcompare.errors import InputError


class Frame:
    """Its rows are numbered from 0, as `iloc` numbers them."""

    name = "the DataFrame"

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __str__(self) -> str:
        return self.name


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
