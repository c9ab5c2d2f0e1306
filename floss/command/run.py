"""Say what was read, cross-validate, and publish the notebook."""

from os.path import expanduser
from pathlib import Path
from typing import Any

from floss._util.checks import counted
from floss.command.answer import CSV, PAGE, check_answer, give_answer
from floss.command.compare import gather
from floss.command.destination import check_destination
from floss.command.folders import find_tables, is_folder
from floss.command.many import named_apart, plan_all
from floss.command.source import Run, prepare, read_shared_grid
from floss.experiment.summary import paper_table
from floss.ncv import nested_cv
from floss.report.about import introduce
from floss.report.words import verdict


def run_all(sources: list[str], flags: dict[str, Any]) -> None:
    """Every source is read and checked before the first is fitted."""
    out = Path(expanduser(flags["out"]))
    placement = flags["jobs"], flags["scheduler"], flags["device"]
    if flags.get("grid") is not None and (ignored := read_shared_grid(flags["grid"])[1]):
        print(
            f"--grid: ignoring its {' and '.join(ignored)}. "
            "A table's target is its last column, or --target."
        )
    if len(sources) == 1 and not is_folder(sources[0]):
        run = prepare(sources[0], flags)
        check_destination(run, out / run.name)
        _run(run, out, *placement)
    else:
        _run_many(sources, flags, out, placement)


def _run_many(sources: list[str], flags: dict[str, Any], out: Path, placement: tuple) -> None:
    tables, notes = find_tables(sources, [out / PAGE, out / CSV])
    for note in notes:
        print(note, flush=True)
    runs, failed = named_apart(plan_all(tables, flags), out), {}
    for run in runs:
        check_destination(run, out / run.name)
    check_answer(out)
    for number, run in enumerate(runs, start=1):
        print(f"Table {number} of {len(runs)}")
        try:
            _run(run, out, *placement)
        except (ValueError, ChildProcessError) as error:  # which must not cost the others' answer
            failed[run.name] = str(error)
            print(f"{run.name} failed: {error}")
        print()
    gathered = gather([out / run.name for run in runs if run.name not in failed], notes)
    gathered.left_out.update(failed)
    if gathered.runs:
        give_answer(gathered, out)
    else:
        print("\n".join(gathered.account()))
    if failed:
        raise ValueError(f"{counted(len(failed), 'table')} failed: {', '.join(failed)}.")


def _run(run: Run, out: Path, jobs: int, scheduler: str | None, device: str) -> None:
    table, folder, cache = run.table, out / run.name, str(out / ".cache")
    print(f"{run.name}: {introduce(table, run.grid)}", flush=True)
    options: dict[str, Any] = {
        "groups": table.groups,
        "side": table.side,
        "positive": run.parameters.get("positive"),
        "n_jobs": jobs,
        "cache_dir": cache,
        "scheduler": scheduler,
        "device": device,
    }
    # Fitting here shows progress and plain errors. The notebook then finds it all in the cache.
    results = nested_cv(table.X, table.y, run.grid, **options)
    print(f"\n{paper_table(results)}\n\n{verdict(results)}\n", flush=True)
    del results  # the notebook holds a copy of its own

    from floss.command.publish import publish  # Jupyter is slow to import

    check_destination(run, folder)  # another command may have taken it meanwhile
    publish(run, folder, {"cache": cache, "jobs": jobs, "scheduler": scheduler, "device": device})
    print(f"Report: {folder / 'report.html'}", flush=True)
