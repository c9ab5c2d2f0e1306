"""From a file to numbered rows of text cells, with one library call for each step."""

import codecs
import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

MAX_BYTES = 50_000_000
MAX_WORKBOOK_BYTES = 10_000_000
MAX_ROWS = 200_000
MAX_CELLS = 10_000_000
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+([ \t]+\d+:[-+.\deE]+)+\s*(#.*)?")


class Sheet(NamedTuple):
    """Cells by line number. A format that declares its columns gives `names` and `categorical`."""

    lines: dict[int, list[str]]
    description: str
    separator: str | None = None
    names: list[str] | None = None
    categorical: tuple[str, ...] = ()


def read_sheet(path: Path, sep: str | None, encoding: str | None, sheet: str | None) -> Sheet:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {str(path)!r}.")
    suffix = path.suffix.lower()
    is_workbook = suffix in (".xlsx", ".xlsm")
    _check_limit(path.stat().st_size, MAX_WORKBOOK_BYTES if is_workbook else MAX_BYTES, "bytes")
    if is_workbook:
        return _workbook(path, sheet)
    text = _decode(path.read_bytes(), encoding)
    _check_limit(text.count("\n") - 1, MAX_ROWS, "rows")
    if suffix == ".arff":
        return _arff(text)
    opening = text[:100_000].splitlines()[:10]
    if suffix in (".libsvm", ".svm", ".svmlight") or any(map(LIBSVM_LINE.fullmatch, opening)):
        return _libsvm(text)
    return _delimited(text, SEPARATORS.get(sep or "", sep))


def _decode(data: bytes, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    try:
        known = [codecs.lookup(encoding).name] if encoding else []
    except LookupError:
        raise ValueError(f"--encoding: {encoding!r} is not known.") from None
    text = UnicodeDammit(data, known, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise ValueError("The file is not text. Save it as CSV or .xlsx, or give its --encoding.")
    return io.StringIO(text, newline=None).read()


def _delimited(text: str, separator: str | None) -> Sheet:
    from clevercsv import Detector

    if separator is None:
        # Only the cells' shapes matter here, and a title must not outvote the table.
        sample = "\n".join([line.strip(" ") for line in text.split("\n", 200)[:200]][-100:])
        dialect = Detector().detect(sample[-50_000:], [",", ";", "\t", "|"], method="consistency")
        separator = (dialect and dialect.delimiter) or " "
    if len(separator) != 1:
        raise ValueError(f"--sep: give one character, or one of {', '.join(SEPARATORS)}.")
    lines = text.split("\n")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        rows = {reader.line_num: cells for cells in reader}  # noqa: B035 (it advances)
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num}: {error}. Is a quote left open?") from None
    name = next((k for k, v in SEPARATORS.items() if v == separator), repr(separator))
    return Sheet(rows, f"{name}-separated text", separator)


def _workbook(path: Path, name: str | None) -> Sheet:
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, keep_default_na=False, nrows=MAX_ROWS + 2
        )
    except Exception as error:  # a damaged workbook fails in zip, XML or openpyxl
        raise ValueError(f"The file is not a readable workbook: {error}") from None
    filled = [key for key, cells in sheets.items() if not cells.empty] or list(sheets)[:1]
    if name not in filled and (name is not None or len(filled) > 1):
        raise ValueError(f"The workbook has the sheets {filled}. Choose one with --sheet.")
    name = name or filled[0]
    _check_limit(len(sheets[name]) - 1, MAX_ROWS, "rows")
    return Sheet(_numbered(sheets[name].to_numpy().tolist()), f"sheet {name!r} of a workbook")


def _arff(text: str) -> Sheet:
    import arff

    try:
        content = arff.loads(text)
    except (arff.ArffException, ValueError) as error:
        raise ValueError(f"The file is not valid ARFF: {error}") from None
    names = [name for name, _ in content["attributes"]]
    nominal = tuple(name for name, kind in content["attributes"] if isinstance(kind, list))
    return Sheet(_numbered(content["data"]), "ARFF", names=names, categorical=nominal)


def _libsvm(text: str) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"The file is not valid libsvm: {error}") from None
    _check_limit(X.shape[0] * X.shape[1], MAX_CELLS, "cells")
    rows = [[*row, label] for row, label in zip(X.toarray().tolist(), y.tolist(), strict=True)]
    names = [f"column_{index + 1}" for index in range(X.shape[1])]
    return Sheet(_numbered(rows), "libsvm", names=[*names, "label"])


def _numbered(rows: list[list[object]]) -> dict[int, list[str]]:
    return {n: ["" if c is None else str(c) for c in row] for n, row in enumerate(rows, start=1)}


def _check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise ValueError(f"The table is past the limit of {limit:,} {unit}. Use a sample of it.")
