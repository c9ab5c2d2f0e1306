"""The `floss` command: its flags, and one line for each error."""

import argparse
import io
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from typing import NoReturn

from floss.command.predict import predict
from floss.command.run import run_all
from floss.version import __version__


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"floss: {message}. See '{self.prog} --help'.\n")


def main(argv: Sequence[str] | None = None) -> int:
    flags = vars(_parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        flags.pop("command")(flags)
    except (ValueError, OSError, MemoryError, BrokenExecutor) as error:
        print(f"floss: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("floss: Interrupted. The same command carries on from here.", file=sys.stderr)
        return 130
    return 0


def _parser() -> Parser:
    parser = Parser(prog="floss", description="Does a coupled loss help?", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"floss {__version__}")
    summary = "Run nested cross-validation through a notebook, and write its tables and report."
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help=summary, description=summary, allow_abbrev=False)
    run.set_defaults(command=lambda flags: run_all(flags["sources"], flags))
    add = run.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a dataset name, a grid file or a table")
    add("--repeats", type=int, metavar="N", help="repeats of nested CV, in place of the grid's")
    add("--rows", type=int, metavar="N", help="train each fold on a sample of this many rows")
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


def _jobs(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and 1 <= int(text) <= 1024):
        raise argparse.ArgumentTypeError(f"{text!r} is not 1 to 1024, or -1 for every core")
    return int(text)
