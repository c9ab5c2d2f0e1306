"""Check many sources before any is fitted, and give each a result folder of its own."""

from collections import Counter
from dataclasses import replace
from os.path import expanduser
from pathlib import Path
from typing import Any

from floss._util.checks import counted
from floss.command.source import Run, prepare
from floss.experiment.plan import check_inputs, make_plan


def plan_all(sources: list[str], flags: dict[str, Any]) -> list[Run]:
    """One error names every source that cannot run, so that all can be mended at once."""
    runs, is_local = [], flags["scheduler"] is None
    faults: dict[str, list[str]] = {}
    for source in sources:
        try:
            run = prepare(source, flags)
            table, positive = run.table, run.parameters.get("positive")
            inputs = table.X, table.y, run.grid, table.groups, positive, table.side, None
            make_plan(*check_inputs(*inputs), None, flags["jobs"], flags["device"], is_local)
            runs.append(run)
        except (ValueError, OSError, MemoryError) as error:
            faults.setdefault(str(error), []).append(source)
    if faults:
        count = f"{len(sources) - len(runs)} of {counted(len(sources), 'table')}"
        named = " ".join(f"{', '.join(names)}: {fault}" for fault, names in faults.items())
        raise ValueError(f"Nothing was fitted, since {count} cannot run. {named}")
    return runs


def named_apart(runs: list[Run], out: Path) -> list[Run]:
    """Tables of one name gain their file's ending, and if that is not enough, their folder."""
    paths = [Path(expanduser(run.parameters["dataset"])).absolute() for run in runs]
    with_ending = [path.name.replace(".", "-") for path in paths]
    with_folder = [f"{path.parent.resolve().name}-{path.stem}" for path in paths]
    names = [run.name for run in runs]
    for longer in (with_ending, with_folder):
        names = [
            new if shared else old
            for old, new, shared in zip(names, longer, _shared(names), strict=True)
        ]
    for run, shared in zip(runs, _shared(names), strict=True):
        if shared:
            raise ValueError(
                f"Two sources would write to {out / run.name}. Give each its own --out."
            )
    return [replace(run, name=name) for run, name in zip(runs, names, strict=True)]


def _shared(names: list[str]) -> list[bool]:
    """Some file systems ignore case."""
    counts = Counter(map(str.casefold, names))
    return [counts[name.casefold()] > 1 for name in names]
