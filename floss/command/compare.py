"""Gather finished runs, so that each table counts once and none is left out in silence."""

from os.path import expanduser
from pathlib import Path

import numpy as np

from floss.command.answer import give_answer
from floss.command.folders import find_runs
from floss.experiment.pooling import changes
from floss.experiment.results import load_results
from floss.experiment.scores import Scores
from floss.experiment.statistics import primary_model
from floss.report.pooled import Gathered


def compare(folders: list[str], out: str) -> None:
    gathered = gather(*find_runs(folders))
    if not gathered.runs:
        raise ValueError(" ".join(gathered.account()))
    give_answer(gathered, Path(expanduser(out)))


def gather(folders: list[Path], notes: list[str]) -> Gathered:
    """A run goes by its folder's name, or by its path if another has that name too."""
    distinct = {folder.resolve(): folder for folder in folders}
    names = [path.name for path in distinct]
    runs: dict[str, Scores] = {}
    rows, left_out, notes = {}, {}, list(notes)
    for path, folder in distinct.items():
        name = path.name if names.count(path.name) == 1 else str(folder)
        try:
            scores = _load(folder)
            rows[name] = _pooled_rows(scores)
        except (ValueError, OSError) as error:
            left_out[name] = str(error)
            continue
        twins = [other for other in runs if _is_same_table(name, scores, other, runs[other])]
        if rivals := [other for other in twins if rows[other] & rows[name]]:
            left_out[name] = f"It has the same data as {rivals[0]}, and a table counts once."
            continue
        runs[name] = scores
        notes += [f"{name} has the same data as {other}, but shares no row." for other in twins]
        notes += [f"Warning for {name}: {failure}" for failure in scores.failures()]
    return Gathered(runs, left_out, notes)


def _load(folder: Path) -> Scores:
    """Without the predictions, of which many runs' would fill the memory."""
    try:
        results = load_results(folder)
    except (KeyError, TypeError):
        raise ValueError(f"{folder / 'run.json'} is damaged.") from None
    return Scores(results.distinct_folds(), results.predictions[:0].copy(), results.run)


def _pooled_rows(scores: Scores) -> set[tuple[str, str]]:
    """The model and the metric of each row that a run counts in."""
    if primary_model(scores) is None:
        raise ValueError("Its grid has no coupled model.")
    rows = changes({"It": scores})
    if not np.isfinite(rows["difference"]).all():
        raise ValueError("Its standard loss scored 0, and a change cannot be a share of that.")
    return set(zip(rows["model"], rows["metric"], strict=True))


def _is_same_table(name: str, scores: Scores, other_name: str, other: Scores) -> bool:
    """The two formats hash one table differently, so across them its name and shape must do."""
    ours, theirs = scores.run["data"], other.run["data"]
    if scores.run["format_version"] == other.run["format_version"]:
        return ours["hash"] == theirs["hash"]
    has_shape = all(ours[key] == theirs[key] for key in ("rows", "columns"))
    return has_shape and Path(name).name == Path(other_name).name
