"""The numbers in a table's cells, with decimal points or decimal commas."""

import numpy as np
import pandas as pd

# R, pandas, Excel and EyeLink write a missing value in these ways.
_MISSING = ("", "na", "nan", "n/a", "#n/a", "<na>", ".")
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PERHAPS_THOUSANDS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_WHOLE_AND_LARGE = r"[-+]?[1-9][0-9]+"


def parsed(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value or NaN, and whether it is neither a finite number nor missing."""
    digits = cells.str.replace("−", "-").str.replace(",", ".")
    is_number = digits.str.fullmatch(_NUMBER).to_numpy(bool)
    values = np.full(len(cells), np.nan)
    values[is_number] = digits[is_number].to_numpy(object).astype(float)
    values[np.isinf(values)] = np.nan
    is_missing = cells.str.lower().isin(_MISSING).to_numpy(bool)
    return values, np.isnan(values) & ~is_missing


def may_mark_thousands(
    cells: pd.Series, cell_of_row: np.ndarray, expects_commas: np.ndarray
) -> np.ndarray:
    """Mark the rows such as `1,234`, unless the rest of the column shows them to be decimals."""
    has_that_form = cells.str.fullmatch(_PERHAPS_THOUSANDS).to_numpy(bool)
    has_comma = cells.str.contains(",").to_numpy(bool)
    if (has_comma & ~has_that_form).any():
        is_decimal = has_comma[cell_of_row]
    else:
        has_large_whole_numbers = bool(cells.str.fullmatch(_WHOLE_AND_LARGE).any())
        comma_is_decimal = expects_commas & (not has_large_whole_numbers)
        is_decimal = np.where(has_comma[cell_of_row], comma_is_decimal, ~expects_commas)
    return has_that_form[cell_of_row] & ~is_decimal
