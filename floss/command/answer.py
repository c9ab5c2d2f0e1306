"""Print the answer of many runs, and write its page and its CSV over nothing but their like."""

import os
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from floss._util.signals import deferred
from floss.command.destination import check_writable
from floss.experiment.folder import checksum
from floss.experiment.results import write_csv
from floss.report.pooled import Gathered, answers, pooled_page, pooled_table

PAGE, CSV = "pooled.html", "pooled.csv"
# The page ends with this and the CSV's checksum, which tells both from a user's files.
MARK = "<!-- floss pooled.csv "


def check_answer(out: Path) -> None:
    check_writable(out)
    page, csv = out / PAGE, out / CSV
    text = page.read_text("utf-8", "replace") if page.is_file() else ""
    ours = {page: MARK in text, csv: csv.is_file() and MARK + checksum(csv) in text}
    for path, is_ours in ours.items():
        if path.exists() and not is_ours:
            raise FileExistsError(
                f"{path} is not as floss wrote it, and would be lost. "
                "Choose another --out, or move that file away."
            )


def give_answer(gathered: Gathered, out: Path) -> None:
    found = answers(gathered.runs)
    check_answer(out)
    with TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
        page, csv = Path(scratch, PAGE), Path(scratch, CSV)
        write_csv(pd.concat(each.pooled.assign(against=each.against) for each in found), csv)
        text = f"{pooled_page(gathered, found)}{MARK}{checksum(csv)} -->\n"
        page.write_text(text, "utf-8", "backslashreplace")
        with deferred(signal.SIGINT), deferred(signal.SIGTERM):
            for file in (page, csv):
                os.replace(file, out / file.name)
    print("\n".join(gathered.account()), *map(pooled_table, found), sep="\n\n")
    print(f"\nReport: {out / PAGE}", flush=True)
