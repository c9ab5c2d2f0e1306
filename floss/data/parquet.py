"""Read a Parquet file with the types that it declares."""

import io
from typing import Any

from floss.data.sheet import MAX_UNPACKED_BYTES, Cell, Sheet, check_limit, check_shape

BATCH_BYTES = 25_000_000


def read_parquet(data: bytes) -> Sheet:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(data))
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        rows, names = sum(group.num_rows for group in groups), file.schema_arrow.names
        check_shape(rows, len(names))
        if len(set(names)) < len(names):
            raise ValueError("Two columns of the Parquet file have one name. Rename one.")
        kinds = {field.name: _kind(field.type) for field in file.schema_arrow}
        readable = [name for name in names if kinds[name] in ("number", "text", "date")]
        columns = _columns(file, groups, readable)
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise ValueError(f"The file is not readable Parquet: {error}") from None
    cells = zip(*(columns.get(name) or [None] * rows for name in names), strict=True)
    lines = {n: list(row) for n, row in enumerate(cells, start=1)}
    row_labels = tuple(name for name in names if name.startswith("__index_level_"))
    return Sheet(lines, "Parquet", names=names, kinds=kinds, unused=row_labels)


def _columns(file: Any, groups: list[Any], names: list[str]) -> dict[str, list[Cell]]:
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    check_limit(sum(c.total_uncompressed_size for c in chunks), MAX_UNPACKED_BYTES, "bytes")
    # One stored string can fill every row, so a batch must be safe even if each row has them all.
    text = sum(c.total_uncompressed_size for c in chunks if "BYTE_ARRAY" in c.physical_type)
    columns: dict[str, list[Cell]] = {name: [] for name in names}
    size = 0
    for batch in file.iter_batches(max(1, BATCH_BYTES // (text + 2_000)), columns=names):
        for name in names:
            values = batch[name]
            values = values.dictionary_decode() if hasattr(values, "dictionary") else values
            size += values.nbytes
            check_limit(size, MAX_UNPACKED_BYTES, "bytes once unpacked")
            columns[name] += values.to_pylist()
    return columns


def _kind(declared: Any) -> str:
    from pyarrow import types

    tests = {
        "number": (types.is_integer, types.is_floating, types.is_decimal, types.is_null),
        "date": (types.is_timestamp, types.is_date, types.is_time, types.is_duration),
        "text": (types.is_string, types.is_large_string, types.is_boolean, types.is_dictionary),
    }
    return next((kind for kind in tests if any(t(declared) for t in tests[kind])), str(declared))
