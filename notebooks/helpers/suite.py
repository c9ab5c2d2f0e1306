"""Run the suite of notebook 08, and store its scores. docs/plans/suite.md is its plan."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

import floss
from floss._util.files import write_whole
from floss.experiment.dataset import make_dataset
from floss.experiment.execute import fresh_workers
from floss.experiment.grid import resolve_grid
from floss.experiment.record import data_hash
from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from floss.suite.grids import grid_of
from floss.suite.sources import BUILT_IN, COMMON, NAMES, REGRESSION
from floss.suite.sources import EXPLORATORY as EXPLORATORY

MODELS = ("svm_mm", "svm_convex", "mlp", "svr_mm", "svr_convex")
METRICS = ("accuracy", "balanced_accuracy", "auc", "rmse")
KEPT_PARAMS = ("loss", "epsilon", "f_nearest")
# These, or another cut of the same source, had been scored before the plan was written.
SEEN = (*BUILT_IN, *COMMON["binary_classification"][:12], "glass", "newthyroid")


def suited(name: str, models: tuple[str, ...] = MODELS) -> list[str]:
    """Those of the models that can run on a table."""
    return [model for model in models if model.startswith("svr") == (name in REGRESSION)]


def run_table(name: str, models: tuple[str, ...] = MODELS, **options: Any) -> list[Results]:
    """A run for each model that suits the table. `options` go to `nested_cv`."""
    return [
        floss.run_suite(model=model, tables=[name], progress=False, **options)[name]
        for model in suited(name, models)
    ]


def is_current(name: str, stored: list[Results], models: tuple[str, ...] = MODELS) -> bool:
    """Whether a table's stored runs have today's grids and data.

    An edit to the code does not count. The tests recompute a slice, to see if one has mattered.
    """
    X, y = floss.load_dataset(name)
    planned = [resolve_grid(grid_of(model, len(y))) for model in suited(name, models)]
    hashes = {results.run["data"]["hash"] for results in stored}
    has_same_data = hashes == {data_hash(make_dataset(X, y, name in REGRESSION))}
    stored_grids = [resolve_grid(results.grid) for results in stored]
    return has_same_data and all(grid in stored_grids for grid in planned)


def scores_of(results: Results) -> pd.DataFrame:
    """The run's folds. Of the parameters, only the chosen loss, ε and cut of F are kept."""
    folds = results.folds
    chosen = [json.loads(text or "{}") for text in folds["params"]]
    brief = [{key: params[key] for key in KEPT_PARAMS if key in params} for params in chosen]
    kept = [*KEYS, *(name for name in METRICS if name in folds), "edges", "stalled", "failed"]
    table = folds[kept].assign(
        params=list(map(json.dumps, brief)), seconds=folds["seconds"].round(2)
    )
    return table.assign(dataset=results.run["data"]["name"])[["dataset", *table]]


def save(runs: list[Results], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    scores = pd.concat(map(scores_of, runs)).to_csv(index=False, float_format="%.10g")
    write_whole(folder / "scores.csv", scores.encode())
    lines = (json.dumps(results.run, ensure_ascii=False) + "\n" for results in runs)
    write_whole(folder / "runs.jsonl", "".join(lines).encode())


def load_suite(folder: Path) -> dict[str, dict[str, Results]]:
    """For each model, its runs by dataset, as `floss.pool` takes them."""
    scores = pd.read_csv(folder / "scores.csv").fillna({"edges": ""}).groupby(["dataset", "model"])
    suite: dict[str, dict[str, Results]] = {}
    for line in (folder / "runs.jsonl").read_text(encoding="utf-8").splitlines():
        run = json.loads(line)
        name, (model,) = run["data"]["name"], run["grid"]["models"]
        folds = scores.get_group((name, model)).dropna(axis=1, how="all")
        suite.setdefault(model, {})[name] = Results(folds, pd.DataFrame(), run)
    return suite


@fresh_workers()
def store_suite(
    folder: Path,
    names: tuple[str, ...] = NAMES,
    models: tuple[str, ...] = MODELS,
    force: bool = False,
    **options: Any,
) -> None:
    """Store each table as it finishes. One that is stored and current is kept, unless `force`."""
    stored = load_suite(folder) if (folder / "runs.jsonl").exists() else {}
    tables = {name: [runs[name] for runs in stored.values() if name in runs] for name in names}
    for name in tqdm(names):
        if force or not is_current(name, tables[name], models):
            tables[name] = run_table(name, models, **options)
            save([results for runs in tables.values() for results in runs], folder)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--force", action="store_true", help="rerun the stored tables too")
    flags = parser.parse_args()
    store_suite(flags.reports / "suite", force=flags.force, cache_dir=flags.reports / ".cache")
