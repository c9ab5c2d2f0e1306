"""Check many sources before any is fitted, and give each a result folder of its own."""

from collections import Counter, defaultdict
from dataclasses import replace
from os.path import expanduser
from pathlib import Path

from floss._util.checks import counted
from floss.command.answer import CSV, PAGE
from floss.experiment.plan import check_inputs, make_plan
from floss.runs.prepare import Flags, Run, prepare


def prepare_all(sources: list[str], flags: Flags) -> list[Run]:
    """A run for each source. One error names all that cannot run, to be mended at once."""
    runs = []
    sources_with: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        try:
            run = prepare(source, flags)
            _check_plan(run, flags)
            runs.append(run)
        except (ValueError, OSError, MemoryError) as error:
            sources_with[str(error)].append(source)
    if sources_with:
        count = f"{len(sources) - len(runs)} of {counted(len(sources), 'table')}"
        lines = [f"Nothing was fitted, since {count} cannot run."]
        lines += [f"{', '.join(names)}: {fault}" for fault, names in sources_with.items()]
        raise ValueError("\n".join(lines))
    return runs


def named_apart(runs: list[Run], out: Path) -> list[Run]:
    """The runs under distinct names. Tables of one name gain their file's ending, as in a-csv,
    and if that is not enough, their folder, as in 2024-a."""
    for longer_name in (_with_ending, _with_folder):
        clashes = _clashing_names(runs)
        runs = [replace(run, name=longer_name(run)) if run.name in clashes else run for run in runs]
    if clashes := _clashing_names(runs):
        raise ValueError(f"Two sources would write to {out / clashes[0]}. Give each its own --out.")
    return runs


def _check_plan(run: Run, flags: Flags) -> None:
    """Raise what `nested_cv` would raise before its first fit."""
    table = run.table
    data, grid = check_inputs(
        table.X, table.y, run.grid, table.groups, run.positive, table.side, None
    )
    make_plan(data, grid, None, flags.jobs, flags.device, local=flags.scheduler is None)


def _clashing_names(runs: list[Run]) -> list[str]:
    """The names that another run or the pooled answer has too. Some file systems ignore case."""
    counts = Counter([PAGE, CSV, *(run.name.casefold() for run in runs)])
    return [run.name for run in runs if counts[run.name.casefold()] > 1]


def _with_ending(run: Run) -> str:
    return Path(run.dataset).name.replace(".", "-")


def _with_folder(run: Run) -> str:
    path = Path(expanduser(run.dataset))
    return f"{path.parent.resolve().name}-{path.stem}"
