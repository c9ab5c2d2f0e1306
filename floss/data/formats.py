"""Tell a file's format, and hand it to that format's reader."""

import gzip
import io
import re
import zlib
from pathlib import Path

from floss.data.arff import read_arff
from floss.data.delimited import read_delimited
from floss.data.parquet import read_parquet
from floss.data.sheet import MAX_BYTES, MAX_ROWS, Form, Sheet, check_limit, check_shape
from floss.data.workbook import read_workbook

LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+([ \t]+\d+:[-+.\deE]+)+\s*(#.*)?")
ARFF_OPENING = re.compile(r"(?:\s|%.*)*+@relation\b", re.IGNORECASE)


def read_sheet(
    path: Path, sep: object, encoding: object, sheet: object, usual: Form, notes: list[str]
) -> Sheet:
    """`usual` is the form of the training file, when the file holds new rows."""
    data = _unpacked(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(
            "The file is an old .xls workbook, or has a password. Save it as plain .xlsx or CSV."
        )
    if data.startswith(b"PK\x03\x04") or suffix in (".xlsx", ".xlsm"):
        return read_workbook(data, None if sheet is None else str(sheet), usual.sheet, notes)
    if data[:4] == data[-4:] == b"PAR1" or suffix == ".parquet":
        return read_parquet(data)
    text = _decode(data, encoding)
    check_limit(text.count("\n") - 1, MAX_ROWS, "rows")
    if suffix == ".arff" or ARFF_OPENING.match(text):
        return read_arff(text)
    opening = text[:100_000].splitlines()[:10]
    if suffix in (".libsvm", ".svm", ".svmlight") or any(map(LIBSVM_LINE.fullmatch, opening)):
        return _libsvm(text, usual.libsvm_indices)
    return read_delimited(text, None if sep is None else str(sep), usual.separator, notes)


def _unpacked(path: Path) -> bytes:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {str(path)!r}.")
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"The file is not a whole gzip file: {error}") from None
        check_limit(len(data), MAX_BYTES, "bytes once unpacked")
    return data


def _decode(data: bytes, encoding: object) -> str:
    from bs4 import UnicodeDammit

    try:
        if encoding:
            text: str | None = data.decode(str(encoding))
        else:
            text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    except LookupError:
        raise ValueError(f"--encoding: {encoding!r} is not known.") from None
    except UnicodeDecodeError as error:
        line = len((data[: error.start].decode(str(encoding), "replace") + ".").splitlines())
        raise ValueError(
            f"The text on line {line} is not valid {encoding}. Give another --encoding."
        ) from None
    if text is None or "\0" in text:
        raise ValueError("The file is not text. Save it as CSV or .xlsx, or give its --encoding.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _libsvm(text: str, usual: tuple[int, int] | None) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"The file is not valid libsvm: {error}") from None
    start, stop = usual or (int(0 not in X.indices), X.shape[1])
    check_shape(X.shape[0], stop - start + 1, f"Its largest index is {stop - 1:,}.")
    X.resize(X.shape[0], stop)
    rows = zip(X[:, start:].toarray().tolist(), y.tolist(), strict=True)
    lines = {n: [*row, label] for n, (row, label) in enumerate(rows, start=1)}
    names = [*(f"column_{index + 1}" for index in range(stop - start)), "label"]
    form = Form(libsvm_indices=(start, stop))
    return Sheet(lines, "libsvm", form, names, dict.fromkeys(names, "number"))
