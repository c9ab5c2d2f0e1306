"""Read a Parquet file with the types that it declares."""

import io
from typing import TYPE_CHECKING

from floss.data.sheet import MAX_UNPACKED_BYTES, Cell, Sheet, check_limit, check_shape

if TYPE_CHECKING:
    from pyarrow import DataType, Schema
    from pyarrow.parquet import ParquetFile

BATCH_BYTES = 25_000_000


def read_parquet(data: bytes) -> Sheet:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(data))
        names = file.schema_arrow.names
        # The file's own total could understate what its row groups hold.
        rows = sum(file.metadata.row_group(g).num_rows for g in range(file.num_row_groups))
        check_shape(rows, len(names))
        if len(set(names)) < len(names):
            raise ValueError("Two columns of the Parquet file have one name. Rename one.")
        kinds = {field.name: _kind(field.type) for field in file.schema_arrow}
        readable = [name for name in names if kinds[name] in ("number", "text", "date")]
        columns = _columns(file, readable)
    except (ArrowException, OSError, OverflowError) as error:
        raise ValueError(f"The file is not readable Parquet: {error}") from None
    gaps = [None] * rows
    cells = zip(*(columns.get(name, gaps) for name in names), strict=True)
    lines = {n: list(row) for n, row in enumerate(cells, start=1)}
    return Sheet(lines, "Parquet", names=names, kinds=kinds, unused=_index_of(file.schema_arrow))


def _index_of(schema: "Schema") -> tuple[str, ...]:
    """The columns that were the index of the DataFrame that pandas saved."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return tuple(
        name for name in schema.names if name in index or name.startswith("__index_level_")
    )


def _columns(file: "ParquetFile", names: list[str]) -> dict[str, list[Cell]]:
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    check_limit(sum(chunk.total_uncompressed_size for chunk in chunks), MAX_UNPACKED_BYTES, "bytes")
    # One stored string can fill every row, so a batch must be safe even if each row has them all.
    text_chunks = [chunk for chunk in chunks if "BYTE_ARRAY" in chunk.physical_type]
    text_bytes = sum(chunk.total_uncompressed_size for chunk in text_chunks)
    batch_rows = max(1, BATCH_BYTES // (text_bytes + 2_000))

    columns: dict[str, list[Cell]] = {name: [] for name in names}
    size = 0
    for batch in file.iter_batches(batch_rows, columns=names):
        for name in names:
            array = batch[name]
            if hasattr(array, "dictionary"):
                array = array.dictionary_decode()
            if str(array.type) == "string_view":  # whose `nbytes` counts shared text only once
                array = array.cast("large_string")
            size += array.nbytes
            check_limit(size, MAX_UNPACKED_BYTES, "bytes once unpacked")
            columns[name] += array.to_pylist()
    return columns


def _kind(declared: "DataType") -> str:
    """One of "number", "date" and "text", or the name of a type that is not read."""
    from pyarrow import types

    number_tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_null)
    date_tests = (types.is_timestamp, types.is_date, types.is_time, types.is_duration)
    if any(test(declared) for test in number_tests):
        return "number"
    if any(test(declared) for test in date_tests):
        return "date"
    if str(declared) in ("string", "large_string", "string_view", "bool"):
        return "text"
    return "text" if types.is_dictionary(declared) else str(declared)
