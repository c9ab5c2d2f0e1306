"""Tell a file's format, and hand it to that format's reader."""

import gzip
import io
import re
import zlib
from os.path import expanduser
from pathlib import Path

from floss.data.arff import read_arff
from floss.data.delimited import read_delimited
from floss.data.libsvm import looks_like_libsvm, read_libsvm
from floss.data.parquet import read_parquet
from floss.data.sheet import MAX_BYTES, MAX_ROWS, Form, Sheet, check_limit
from floss.data.workbook import read_workbook

ARFF_OPENING = re.compile(r"(?:\s|%.*)*+@relation\b", re.IGNORECASE)
ZIP_OPENING = b"PK\x03\x04"
# The first bytes of bzip2, xz, Zstandard, 7z, RAR and tar.
PACKED = re.compile(
    rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{256}\0ustar", re.DOTALL
)
# Formats that are not read: their first bytes, and the suffixes of versions that have none.
FOREIGN = {
    "a Stata file": (rb"<stata_dta>", [".dta"]),
    "a SAS file": (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", [".sas7bdat", ".xpt"]),
    "an SPSS file": (rb"\$FL[23]@|.{40}ASCII SPSS PORT FILE", [".sav", ".zsav"]),
    "an R data file": (rb"RD[AX][23]\n|X\n\0\0\0", [".rds", ".rda", ".rdata"]),
    "a MATLAB file": (rb"MATLAB \d\.\d MAT-file", [".mat"]),
    "an HDF5 file": (rb"\x89HDF", []),
    "a Feather file": (rb"ARROW1\0", [".feather"]),
    "a NumPy file": (rb"\x93NUMPY", [".npz"]),
    "an SQLite database": (rb"SQLite format 3\0", []),
    "a pickle": (rb"\x80[\x04\x05]\x95", [".pkl", ".pickle"]),
    "an OpenDocument, Numbers or binary Excel spreadsheet": (
        rb"PK.{28}mimetype",
        [".ods", ".xlsb", ".numbers"],
    ),
}


def read_sheet(
    path: Path, sep: object, encoding: object, sheet: object, trained: Form, notes: list[str]
) -> Sheet:
    """A file's cells. `trained` is the form of the training file, when this one has new rows."""
    data = _read_bytes(Path(expanduser(path)))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not data:
        raise ValueError("The table is empty.")
    _refuse_other_formats(data, suffix)
    if data.startswith(ZIP_OPENING) or suffix in (".xlsx", ".xlsm"):
        return read_workbook(data, None if sheet is None else str(sheet), trained.sheet, notes)
    if data[:4] == data[-4:] == b"PAR1" or suffix == ".parquet":
        return read_parquet(data)
    text = _decode(data, encoding, notes)
    check_limit(text.count("\n") - 1, MAX_ROWS, "rows")
    if suffix == ".arff" or ARFF_OPENING.match(text):
        return read_arff(text)
    if suffix in (".libsvm", ".svm", ".svmlight") or looks_like_libsvm(text):
        return read_libsvm(text, trained.libsvm_indices)
    return read_delimited(text, None if sep is None else str(sep), trained.separator, notes)


def _read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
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


def _refuse_other_formats(data: bytes, suffix: str) -> None:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(
            "The file is an old .xls workbook, or has a password. Save it as plain .xlsx or CSV."
        )
    is_binary = b"\0" in data[:1000]
    for name, (opening, suffixes) in FOREIGN.items():
        if re.match(opening, data, re.DOTALL) or (is_binary and suffix in suffixes):
            raise ValueError(f"The file is {name}, which floss does not read. Save it as CSV.")
    # A workbook is a zip archive too, and always has this member.
    is_workbook = suffix in (".xlsx", ".xlsm") or b"[Content_Types].xml" in data
    is_archive = data.startswith(ZIP_OPENING) and (suffix == ".zip" or not is_workbook)
    if is_archive or PACKED.match(data):
        raise ValueError("The file is packed. Unpack it, and give the table that is inside.")


def _decode(data: bytes, encoding: object, notes: list[str]) -> str:
    """The text, with "\\n" at the end of each line."""
    from bs4 import UnicodeDammit

    if encoding:
        text = _decode_strictly(data, str(encoding))
    else:
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
        text = decoded.unicode_markup or ""
        code_page = decoded.original_encoding or "utf-8"
        if not code_page.startswith("utf"):
            notes.append(
                f"The file is not UTF-8, so it was read as {code_page}. If its letters look "
                "wrong, give its --encoding, such as cp1250 or shift_jis. If it should be UTF-8, "
                "--encoding utf-8 names the line that is not."
            )
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"The file is not text, since line {line} has a NUL character. Remove that, or save "
            "the table as CSV or .xlsx. If it is UTF-16, give --encoding utf-16-le."
        )
    return text


def _decode_strictly(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding: {encoding!r} is not known.") from None
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        line = len(re.findall(r"\r\n|\r|\n", before)) + 1
        raise ValueError(
            f"The text on line {line} is not valid {encoding}. Correct that line, or give "
            "another --encoding."
        ) from None
