"""The table of a task's items: the user's own rows, with each model's scores beside them."""

from collections.abc import Mapping, Sequence
from typing import Any

from lmcompare.files.records import distinct_name

Columns = Mapping[str, Sequence[Any]]


def item_table(
    own_rows: Sequence[Mapping[str, str]], by_model: Mapping[str, Columns]
) -> list[list[Any]]:
    """Return the headings and the rows. A heading of the user's that is one of ours is renamed."""
    ours = {}
    for label, columns in by_model.items():
        for name, cells in columns.items():
            ours[f"{name}_{label}"] = cells
    theirs = list(dict.fromkeys(name for row in own_rows for name in row))
    headings = []
    for name in theirs:
        headings.append(distinct_name(f"input_{name}", theirs) if name in ours else name)

    table = [[*headings, *ours]]
    for row, *scores in zip(own_rows, *ours.values(), strict=True):
        table.append([row.get(name, "") for name in theirs] + scores)
    return table
