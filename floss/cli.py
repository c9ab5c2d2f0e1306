"""The `floss` command and its flags. floss/command/ has the steps that they lead to.

Those steps are imported only when one is needed, so that `floss --help` answers at once.
"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import NoReturn

from floss._util.version import __version__
from floss.command.terminal import run_plainly

RUN = "Run nested cross-validation, and write its tables and report."
COMPARE = "Pool finished runs into one answer, with a page and a CSV."
PREDICT = "Predict a table's rows with a run's model, by the rules of its training file."


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, by default with the program's own arguments, and return its exit status."""
    arguments = _parser().parse_args(argv)
    command = vars(arguments).pop("command")
    return run_plainly(lambda: command(arguments))


def _run(arguments: Namespace) -> None:
    from floss.command.run import run_all

    run_all(arguments)


def _compare(arguments: Namespace) -> None:
    from floss.command.compare import compare

    compare(**vars(arguments))


def _predict(arguments: Namespace) -> None:
    from floss.command.predict import predict

    predict(**vars(arguments))


class Parser(ArgumentParser):
    """A parser whose errors take one line."""

    def __init__(self, prog: str, description: str, **options: object) -> None:
        super().__init__(prog, description=description, allow_abbrev=False)
        # argparse would take the code in `--missing -9.9e+36` or `--missing -inf` for a flag.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)", re.IGNORECASE)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"floss: {message}. See '{self.prog} --help'.\n")


def _parser() -> Parser:
    parser = Parser("floss", "Does a coupled loss help?")
    parser.add_argument("--version", action="version", version=f"floss {__version__}")
    commands = parser.add_subparsers(required=True)
    _add_run_flags(commands.add_parser("run", help=RUN, description=RUN))
    _add_compare_flags(commands.add_parser("compare", help=COMPARE, description=COMPARE))
    _add_predict_flags(commands.add_parser("predict", help=PREDICT, description=PREDICT))
    return parser


def _add_run_flags(parser: Parser) -> None:
    parser.set_defaults(command=_run)
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a table, a folder of them, a dataset or grid")
    add("--grid", metavar="FILE", help="a grid file for every source, in place of the default")
    add("--repeats", type=int, metavar="N", help="repeats of nested CV, in place of the grid's")
    add("--rows", type=_rows, metavar="N", help="train each fold on a sample of N rows, or 'all'")
    add("--metric", help="what to tune for and compare, in place of the grid's")
    add("--out", default="runs", metavar="DIR", help="results go to DIR/<name>/ (default: runs)")
    add("--jobs", type=_jobs, default=-1, metavar="N", help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add("--device", default="cpu", help="where networks train: cpu or cuda")
    _add_import_flag(parser, "a module of yours, whose losses, kinds or models the grid names")

    add = parser.add_argument_group("the question").add_argument
    add("--target", metavar="COL", help="the column to predict (default: 'target', or the last)")
    add("--task", help="binary, multiclass or regression (default: inferred)")
    add("--positive", metavar="LABEL", help="the positive class (default: the minority)")
    add("--groups", metavar="COL", help="rows that share this value stay in one fold")
    add(
        "--side",
        action="extend",
        nargs="+",
        metavar="COL",
        help="build F from these, not from features",
    )
    add("--drop", action="extend", nargs="+", metavar="COL", help="columns to leave out")
    add("--categorical", action="extend", nargs="+", metavar="COL", help="columns to keep as text")
    add("--meant", action="store_true", help="run a table that seems to leak, as it is")
    _add_reading_flags(parser)


def _add_compare_flags(parser: Parser) -> None:
    parser.set_defaults(command=_compare)
    add = parser.add_argument
    add("folders", nargs="+", metavar="RUN_FOLDER", help="a finished run, or a folder of runs")
    add("--out", default="runs", metavar="DIR", help="write DIR/pooled.html (default: runs)")
    add("--loss", metavar="NAME", help="pool this loss, in place of the one that tuning chose")
    add("--against", metavar="NAME", help="a model or a control, in place of the standard loss")


def _add_predict_flags(parser: Parser) -> None:
    parser.set_defaults(command=_predict)
    add = parser.add_argument
    add("folder", metavar="RUN_FOLDER", help="what floss run wrote, such as runs/patients")
    add("table", metavar="TABLE", help="the new rows, with or without the target")
    add("--out", required=True, metavar="FILE", help="a CSV with a column 'predicted'")
    add("--id", dest="id_column", metavar="COL", help="a column to copy into the output")
    add("--meant", action="store_true", help="accept a column whose categories are mostly new")
    _add_import_flag(parser, "a module that floss run was given")
    _add_reading_flags(parser)


def _add_import_flag(parser: Parser, meaning: str) -> None:
    parser.add_argument("--import", dest="imports", action="append", metavar="MODULE", help=meaning)


def _add_reading_flags(parser: Parser) -> None:
    add = parser.add_argument_group("reading a table, needed only where an error asks").add_argument
    add("--header", type=int, metavar="LINE", help="the header's line number, or 0 for none")
    add("--skip", type=int, action="extend", nargs="+", metavar="LINE", help="lines to leave out")
    add("--sep", help="comma, semicolon, tab, pipe, space or one character")
    add("--decimal", help="point or comma")
    add("--encoding", help="such as cp1250 or shift_jis")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--dates", help="day-first or month-first, for dates such as 01/02/2024")
    add(
        "--missing",
        action="extend",
        nargs="+",
        metavar="CODE",
        help="codes for a gap: -200 in every column, or visits=99 in one",
    )


def _rows(text: str) -> int | str:
    if text == "all":
        return text
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, or all")
    return int(text)


def _jobs(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and 1 <= int(text) <= 1024):
        raise ArgumentTypeError(f"{text!r} is not 1 to 1024, or -1 for every core")
    return int(text)
