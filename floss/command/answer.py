"""Print the pooled answer of many runs, and write it as a page and a CSV."""

from pathlib import Path

import pandas as pd

from floss._util.files import check_writable, locked, settle, write_together
from floss.experiment.csv_files import csv_bytes
from floss.experiment.folder import check_files, checksum
from floss.report.pooled import Gathered, answers, pooled_page, pooled_table

PAGE = "pooled.html"
CSV = "pooled.csv"


def give_answer(
    gathered: Gathered, out: Path, loss: str | None = None, against: str | None = None
) -> None:
    """Pool the runs, write both files to `out` over any earlier answer, and print the tables."""
    pooled = answers(gathered.runs, loss, against)
    tables = [answer.pooled.assign(against=answer.against or "standard") for answer in pooled]
    csv = csv_bytes(pd.concat(tables))
    page = pooled_page(gathered, pooled, out).encode("utf-8", "backslashreplace")
    page += _stamp(CSV, csv)
    page += _stamp(PAGE, page)
    check_writable(out)
    with locked(out):
        check_answer(out)
        write_together(out, {PAGE: page, CSV: csv})
    print("\n".join(gathered.account()), *map(pooled_table, pooled), sep="\n\n")
    print(f"\nReport: {out / PAGE}", flush=True)


def check_answer(out: Path) -> None:
    """Raise a FileExistsError if the page or the CSV in `out` is one that a user made or edited."""
    check_writable(out)
    settle(out)
    page = _content(out / PAGE)
    is_ours = {PAGE: _is_our_page(page), CSV: _stamp(CSV, _content(out / CSV)) in page}
    check_files(out, is_ours, lambda file: is_ours[file.name])


def _stamp(name: str, content: bytes) -> bytes:
    """A line with a file's checksum. The page ends with the CSV's, and then with its own."""
    return f"<!-- floss {name} {checksum(content)} -->\n".encode()


def _is_our_page(page: bytes) -> bool:
    *lines, last_line = page.splitlines(keepends=True) or [b""]
    if last_line.startswith(f"<!-- floss {CSV} ".encode()):
        return True  # floss 0.2 ended there
    return last_line == _stamp(PAGE, b"".join(lines))


def _content(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
