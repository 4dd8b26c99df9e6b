"""Parquet files, in which Hugging Face ships its data sets."""

from collections.abc import Collection, Iterator
from typing import Any

from lmcompare.errors import InputError, install_advice, unreadable_input
from lmcompare.files.opening import MAX_UNPACKED_BYTES, File
from lmcompare.files.raw_table import MAX_CELLS, Batch, RawTable

_BATCH_ROWS = 500
_FAULT = "damaged, or not a Parquet file"


def read_parquet(path: File, wanted: Collection[str]) -> RawTable:
    """Start to read a table, whose rows are numbered from 1. A null is an empty cell."""
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise InputError(f"{path}: Parquet needs pyarrow; {install_advice('hf')}") from error

    with unreadable_input(path, _FAULT), path.open("rb") as stream:
        file = ParquetFile(stream)
    footer = file.metadata
    groups = map(footer.row_group, range(footer.num_row_groups))
    unpacked = sum(group.total_byte_size for group in groups)
    _require_small(path, footer.num_rows * len(file.schema_arrow), unpacked)
    wanted_names = {name.casefold() for name in wanted}
    for column in file.schema_arrow:
        if column.name.casefold() in wanted_names and not _is_text_or_number(column.type):
            raise InputError(
                f"{path}: the column {column.name!r} holds {column.type}; save it as strings"
            )
    return RawTable(file.schema_arrow.names, _batches(path))


def _require_small(path: File, cells: int, unpacked_bytes: int) -> None:
    if cells > MAX_CELLS or unpacked_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: a Parquet file may hold at most {MAX_CELLS:,} cells and unpack to "
            f"{MAX_UNPACKED_BYTES / 1e9:g} GB; save only the rows and columns that you need"
        )


def _is_text_or_number(kind: Any) -> bool:
    from pyarrow import types

    return not (types.is_nested(kind) or types.is_binary(kind) or types.is_large_binary(kind))


def _batches(path: File) -> Iterator[Batch]:
    from pyarrow.parquet import ParquetFile

    first_row = 1
    unpacked = 0
    with unreadable_input(path, _FAULT), path.open("rb") as stream:
        for batch in ParquetFile(stream).iter_batches(_BATCH_ROWS):
            # The footer counts a repeated string only once.
            unpacked += batch.nbytes
            _require_small(path, 0, unpacked)
            rows = list(zip(*map(_as_text, batch.columns), strict=True))
            yield range(first_row, first_row + len(rows)), rows
            first_row += len(rows)


def _as_text(column: Any) -> list[str]:
    if _is_text_or_number(column.type):
        return column.cast("string").fill_null("").to_pylist()
    return ["" if value is None else str(value) for value in column.to_pylist()]
