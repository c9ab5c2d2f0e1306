"""Say what was read, cross-validate, and publish the notebook."""

import time
from os.path import expanduser
from pathlib import Path
from typing import Any

from floss.command.destination import check_destination
from floss.command.estimate import time_needed
from floss.command.source import Run, prepare
from floss.experiment.cv import nested_cv
from floss.experiment.summary import paper_table
from floss.report.about import introduce
from floss.report.words import verdict


def run_all(sources: list[str], flags: dict[str, Any]) -> None:
    """Every source is read and checked before the first is fitted."""
    runs, out = [prepare(source, flags) for source in sources], Path(expanduser(flags["out"]))
    names = [run.name for run in runs]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"Two sources would write to {out / name}. Give each its own --out.")
    for run in runs:
        check_destination(run, out / run.name)
    for run in runs:
        _run(run, out, flags["jobs"], flags["scheduler"], flags["device"])


def _run(run: Run, out: Path, jobs: int, scheduler: str | None, device: str) -> None:
    table, folder, cache = run.table, out / run.name, str(out / ".cache")
    started = time.monotonic() - run.reading_seconds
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
    whole: dict[str, Any] = {"started": started, "keeps_model": run.keeps_model}
    print(time_needed(table.X, table.y, run.grid, **options, **whole), flush=True)
    # Fitting here shows progress and plain errors. The notebook then finds it all in the cache.
    results = nested_cv(table.X, table.y, run.grid, **options)
    print(f"\n{paper_table(results)}\n\n{verdict(results)}\n", flush=True)
    del results  # the notebook holds a copy of its own

    from floss.command.publish import publish  # Jupyter is slow to import

    check_destination(run, folder)  # another command may have taken it meanwhile
    publish(run, folder, {"cache": cache, "jobs": jobs, "scheduler": scheduler, "device": device})
    print(f"Report: {folder / 'report.html'}", flush=True)
