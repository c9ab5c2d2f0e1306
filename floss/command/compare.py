"""Gather finished runs, so that each table counts once and none is left out in silence."""

from os.path import expanduser
from pathlib import Path

from floss.command.answer import give_answer
from floss.command.folders import find_runs
from floss.experiment.results import load_results
from floss.experiment.scores import Scores
from floss.report.pooled import Gathered
from floss.verdicts.comparing import primary_model
from floss.verdicts.pooling import changes, rows_that_count


def compare(
    folders: list[str], out: str, loss: str | None = None, against: str | None = None
) -> None:
    """`floss compare`: print and write the pooled answer of the runs in these folders."""
    gathered = gather(*find_runs(folders), loss, against)
    if not gathered.runs:
        raise ValueError(" ".join(gathered.account()))
    give_answer(gathered, Path(expanduser(out)), loss, against)


def gather(
    folders: list[Path], notes: list[str], loss: str | None = None, against: str | None = None
) -> Gathered:
    """The runs that count by the rule of `floss.pool`, and why each of the others does not."""
    runs: dict[str, Scores] = {}
    left_out: dict[str, str] = {}
    named = _by_name(folders)
    for name, folder in named.items():
        try:
            run = _load(folder)
            if against is None and primary_model(run) is None:
                raise ValueError("Its grid has no coupled model.")
            if loss or against:
                changes({name: run}, None, against, loss)  # which it may lack
            runs[name] = run
        except (ValueError, OSError) as error:
            left_out[name] = str(error)
    warnings = [
        f"Warning for {name}: {failure}" for name, run in runs.items() for failure in run.failures()
    ]
    if runs:
        table = changes(runs, None, against, loss)
        # One that counts for another of its models stays, and the table's caption says so.
        uncounted = table[~table["dataset"].isin(rows_that_count(table)["dataset"])]
        for name, reason in uncounted.loc[
            uncounted["is_asked"], ["dataset", "left_out"]
        ].to_numpy():
            runs.pop(name, None)
            left_out.setdefault(name, reason)
    return Gathered(runs, left_out, notes + warnings, named)


def _by_name(folders: list[Path]) -> dict[str, Path]:
    """Each distinct folder, under its name, or under its path if another has that name too."""
    distinct = {folder.resolve(): folder for folder in folders}
    names = [path.name for path in distinct]
    return {
        path.name if names.count(path.name) == 1 else str(folder): folder
        for path, folder in distinct.items()
    }


def _load(folder: Path) -> Scores:
    """A run without its predictions, of which many runs' would fill the memory."""
    try:
        results = load_results(folder)
    except (KeyError, TypeError):
        raise ValueError(f"{folder / 'run.json'} is damaged.") from None
    return Scores(results.distinct_folds(), results.predictions[:0].copy(), results.run)
