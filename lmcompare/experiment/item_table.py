"""The table of a task's items: the user's own rows, with each model's scores beside them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lmcompare.files.records import distinct_name


def item_table(
    own_rows: pd.DataFrame, by_model: Mapping[str, Mapping[str, np.ndarray]]
) -> list[list[Any]]:
    """Return the headings and the rows. A heading of the user's that is one of ours is renamed."""
    ours: dict[str, np.ndarray] = {}
    for label, columns in by_model.items():
        ours |= {f"{name}_{label}": cells for name, cells in columns.items()}
    renamed = {name: distinct_name(f"input_{name}", own_rows) for name in own_rows if name in ours}
    table = own_rows.rename(columns=renamed).reset_index(drop=True).assign(**ours).astype(object)
    return [list(table), *table.where(table.notna(), None).to_numpy().tolist()]
