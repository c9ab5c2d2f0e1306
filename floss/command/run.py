"""`floss run`: read and check each table, cross-validate, print the verdict and save the run."""

from argparse import Namespace
from os.path import expanduser
from pathlib import Path

from floss._util.checks import counted
from floss._util.files import check_writable
from floss.command.answer import CSV, PAGE, check_answer, give_answer
from floss.command.compare import gather
from floss.command.folders import find_tables, is_folder
from floss.command.many import named_apart, prepare_all
from floss.command.ready_notebook import notebook_name, ready_notebook
from floss.experiment.execute import fresh_workers
from floss.experiment.folder import MODEL, REPORT
from floss.ncv import nested_cv
from floss.report.about import introduce
from floss.report.tables import short_table
from floss.report.words import verdict
from floss.runs.final import fit_chosen
from floss.runs.grid_file import TABLE_OPTIONS
from floss.runs.own_code import OwnCode
from floss.runs.prepare import Flags, Run, prepare
from floss.runs.saving import check_folder, save_run

GRID_FLAGS = ["repeats", "metric", "rows"]


@fresh_workers()
def run_all(arguments: Namespace) -> None:
    """Run every source that the command names. All are checked before the first is fitted."""
    sources, flags = arguments.sources, _flags(arguments)
    if len(sources) == 1 and not is_folder(sources[0]):
        run = prepare(sources[0], flags)
        _check_folders([run], flags)
        _run_one(run, flags)
    else:
        _run_many(sources, flags)


def _run_one(run: Run, flags: Flags) -> None:
    """Fit, print the answer, keep a model and save."""
    table, folder = run.table, flags.out / run.name
    print(f"{run.name}: {introduce(table, run.grid)}", flush=True)
    results = nested_cv(
        table.X,
        table.y,
        run.grid,
        groups=table.groups,
        side=table.side,
        positive=run.positive,
        n_jobs=flags.jobs,
        cache_dir=flags.cache,
        scheduler=flags.scheduler,
        device=flags.device,
    )
    print(f"\n{short_table(results)}\n\n{verdict(results)}\n", flush=True)
    model = None
    if run.keeps_model:
        model = fit_chosen(table.X, table.y, results, table.groups, side=table.side)
    notebook = {notebook_name(run): ready_notebook(run, folder)}
    save_run(folder, run.dataset, results, model, table, notebook)
    print(f"Report: {folder / REPORT}", flush=True)


def _run_many(sources: list[str], flags: Flags) -> None:
    """Run each table, and then pool the verdicts into one answer."""
    tables, notes = find_tables(sources, [flags.out / PAGE, flags.out / CSV])
    for note in notes:
        print(note, flush=True)
    runs = named_apart(prepare_all(tables, flags), flags.out)
    _check_folders(runs, flags)
    check_answer(flags.out)

    failures = {}
    for number, run in enumerate(runs, start=1):
        print(f"Table {number} of {len(runs)}")
        try:
            _run_one(run, flags)
        except (ValueError, ChildProcessError, FileExistsError) as error:
            # One table must not cost the others their answer.
            failures[run.name] = str(error)
            print(f"{run.name} failed: {error}")
        print()

    gathered = gather([flags.out / run.name for run in runs if run.name not in failures], notes)
    gathered.left_out.update(failures)
    if gathered.runs:
        give_answer(gathered, flags.out)
    else:
        print("\n".join(gathered.account()))
    if failures:
        raise ValueError(f"{counted(len(failures), 'table')} failed: {', '.join(failures)}.")


def _check_folders(runs: list[Run], flags: Flags) -> None:
    check_writable(flags.out)
    check_writable(flags.cache)
    for run in runs:
        files = [REPORT, notebook_name(run), *([MODEL] if run.keeps_model else [])]
        check_folder(flags.out / run.name, run.dataset, run.table, run.grid, files)


def _flags(arguments: Namespace) -> Flags:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    grid_options = {name: given[name] for name in GRID_FLAGS if name in given}
    if arguments.rows == "all":
        grid_options["rows"] = None
    own_code = OwnCode(arguments.imports)
    if arguments.scheduler:
        own_code.send_by_value()
    return Flags(
        table_options={name: given[name] for name in TABLE_OPTIONS if name in given},
        grid_options=grid_options,
        grid_file=arguments.grid,
        meant=arguments.meant,
        out=Path(expanduser(arguments.out)),
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        device=arguments.device,
        own_code=own_code,
    )
