"""Say what was read, cross-validate, and publish the notebook."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from floss.command.source import Run, prepare
from floss.experiment.cv import nested_cv
from floss.experiment.summary import paper_table
from floss.notebook import introduce, time_needed
from floss.report.words import verdict


def run_all(sources: list[str], flags: dict[str, Any]) -> None:
    """Every source is read and checked before the first is fitted."""
    runs, out = [prepare(source, flags) for source in sources], Path(flags["out"])
    names = [run.name for run in runs]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"Two sources would write to {out / name}. Give each its own --out.")
    for run in runs:
        _run(run, out, flags["jobs"], flags["scheduler"], flags["device"])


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
    _check_writable(out, folder)
    print(time_needed(table.X, table.y, run.grid, **options), flush=True)
    # Fitting here shows progress and plain errors. The notebook then finds it all in the cache.
    results = nested_cv(table.X, table.y, run.grid, **options)
    print(f"\n{paper_table(results)}\n\n{verdict(results)}\n", flush=True)

    from floss.command.publish import publish  # Jupyter is slow to import

    publish(run, folder, {"cache": cache, "jobs": jobs, "scheduler": scheduler, "device": device})
    print(f"Report: {folder / 'report.html'}", flush=True)


def _check_writable(out: Path, folder: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=out).cleanup()
    except OSError as error:
        raise OSError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from None
    if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise OSError(f"Cannot write to {folder} as a folder. Choose another --out.")
