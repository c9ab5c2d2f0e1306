"""The `floss` command: its flags, and one line for each error."""

import argparse
import errno
import io
import logging
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import NoReturn

from floss._util.signals import handling
from floss._util.version import __version__
from floss.command.compare import compare
from floss.command.predict import predict
from floss.command.run import run_all

RESUME = "The same command carries on from here."


class Terminated(KeyboardInterrupt):
    """SIGTERM, as an exception that unwinds and cleans up as Ctrl-C does."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"floss: {message}. See '{self.prog} --help'.\n")


def main(argv: Sequence[str] | None = None) -> int:
    flags = vars(_parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with handling(signal.SIGTERM, _terminate), _no_logs():
            flags.pop("command")(flags)
    except (ValueError, OSError, MemoryError, BrokenExecutor) as error:
        print(f"floss: {' '.join(_explain(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        # The notebook's abandoned coroutines would log tracebacks later, as they are collected.
        logging.getLogger("asyncio").disabled = True
        print(f"floss: Interrupted. {RESUME}", file=sys.stderr)
        return 143 if isinstance(stop, Terminated) else 130
    return 0


@contextmanager
def _no_logs() -> Iterator[None]:
    """Dask and Jupyter log tracebacks of the faults that get one line here."""
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{error}. Free some space. {RESUME}"
    if isinstance(error, BrokenExecutor):
        return f"A worker was killed, perhaps for lack of memory: try fewer --jobs. {RESUME}"
    if isinstance(error, ConnectionError | ChildProcessError):
        return f"{error} {RESUME}"
    return str(error) or "There is not enough memory."


def _parser() -> Parser:
    parser = Parser(prog="floss", description="Does a coupled loss help?", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"floss {__version__}")
    summary = "Run nested cross-validation through a notebook, and write its tables and report."
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help=summary, description=summary, allow_abbrev=False)
    run.set_defaults(command=lambda flags: run_all(flags["sources"], flags))
    add = run.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a table or a folder of them, a dataset, a grid",
    )
    add("--grid", metavar="FILE", help="a grid file for every source, in place of the default")
    add("--repeats", type=int, metavar="N", help="repeats of nested CV, in place of the grid's")
    add("--rows", type=_rows, metavar="N", help="train each fold on a sample of N rows, or 'all'")
    add("--metric", help="what to tune for and compare, in place of the grid's")
    add("--out", default="runs", metavar="DIR", help="results go to DIR/<name>/ (default: runs)")
    add("--jobs", type=_jobs, default=-1, metavar="N", help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add("--device", default="cpu", help="where networks train: cpu or cuda")

    add = run.add_argument_group("the question").add_argument
    add("--target", metavar="COL", help="the column to predict (default: the last)")
    add("--task", help="binary, multiclass or regression (default: inferred)")
    add("--positive", metavar="LABEL", help="the positive class (default: the minority)")
    add("--groups", metavar="COL", help="rows that share this value stay on one side of a split")
    add("--side", action="extend", nargs="+", metavar="COL", help="build F from these columns")
    add("--drop", action="extend", nargs="+", metavar="COL", help="columns to leave out")
    add("--categorical", action="extend", nargs="+", metavar="COL", help="columns to keep as text")
    _add_reading_flags(run)

    summary = "Pool finished runs into one answer, with a page and a CSV."
    pool = commands.add_parser("compare", help=summary, description=summary, allow_abbrev=False)
    pool.set_defaults(command=lambda flags: compare(**flags))
    add = pool.add_argument
    add("folders", nargs="+", metavar="RUN_FOLDER", help="a finished run, or a folder of runs")
    add("--out", default="runs", metavar="DIR", help="write DIR/pooled.html (default: runs)")

    summary = "Predict a table's rows with a run's model, by the rules of its training file."
    apply = commands.add_parser("predict", help=summary, description=summary, allow_abbrev=False)
    apply.set_defaults(command=lambda flags: predict(**flags))
    add = apply.add_argument
    add("folder", metavar="RUN_FOLDER", help="what floss run wrote, such as runs/patients")
    add("table", metavar="TABLE", help="the new rows, with or without the target")
    add("--out", required=True, metavar="FILE", help="a CSV with a column 'predicted'")
    _add_reading_flags(apply)
    return parser


def _add_reading_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "reading a table, needed only where an error asks"
    ).add_argument
    add("--header", type=int, metavar="LINE", help="the header's line number, or 0 for none")
    add("--sep", help="comma, semicolon, tab, pipe, space or one character")
    add("--decimal", help="point or comma")
    add("--encoding", help="such as cp1250 or shift_jis")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--dates", help="day-first or month-first, for dates such as 01/02/2024")
    add("--missing", action="extend", nargs="+", metavar="CODE", help="codes for a gap, as -200")


def _rows(text: str) -> int | str:
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, or all")
    return text if text == "all" else int(text)


def _jobs(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and 1 <= int(text) <= 1024):
        raise argparse.ArgumentTypeError(f"{text!r} is not 1 to 1024, or -1 for every core")
    return int(text)
