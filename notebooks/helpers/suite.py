"""Run the suite of notebook 08, and store its scores. docs/suite-plan.md is its plan."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

import floss
from floss._util.files import write_whole
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.record import data_hash
from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from helpers.suite_tables import NAMES, REGRESSION, load

FAMILIES = ("mm", "convex", "network")
SMALL, BATCHED, LARGE = 600, 1000, 5000
MACHINE_ROWS, SPARSE_MACHINE_ROWS = 800, 2000
METRICS = ("accuracy", "balanced_accuracy", "auc", "rmse")


def grid_of(family: str, rows: int, regression: bool) -> dict[str, Any]:
    """It depends on the table's size and task alone."""
    is_large, prefix = rows >= LARGE, "svr" if regression else "svm"
    grid: dict[str, Any] = {"repeats": 2 if rows < SMALL else 1, "widen": True}
    coupling: dict[str, Any] = {
        "kinds": ["R"],
        "neighbours": [1, 12],
        "controls": ["row_sums", "sqrt"],
    }
    machine = {"C": [1, 10, 100] if regression else [0.3, 3, 30], "gamma_scale": [0.08, 0.4, 2]}
    papers: dict[str, Any] = {
        "losses": ["same_side"] if regression else ["L1", "L5"],
        "nearest": [None, 10],
    }
    if family == "network":
        network: dict[str, Any] = {"hidden_layer_sizes": [[32, 16]], "learning_rate": [0.01]}
        network |= {"epochs": [3, 10, 30, 100], "batch_size": [None]}
        if rows >= BATCHED:
            network |= {"learning_rate": [0.02], "epochs": [1, 3, 8, 20, 50], "batch_size": [128]}
            grid["widen"] = False
            papers |= {"neighbours": [4], "nearest": [None]}
        return grid | {"coupling": coupling | papers, "models": {"mlp": network}}
    sample = MACHINE_ROWS
    if family == "convex":
        coupling |= {"losses": ["surcharge", "discount"], "neighbours": [4]}
    elif is_large:
        coupling, sample = coupling | papers | {"nearest": [10]}, SPARSE_MACHINE_ROWS
    else:
        coupling |= papers
    grid |= {"rows": sample} if 0.8 * rows > sample else {}
    return grid | {"coupling": coupling, "models": {f"{prefix}_{family}": machine}}


def grids_of(name: str, rows: int, families: tuple[str, ...] = FAMILIES) -> list[dict[str, Any]]:
    """A grid for each family. There is no network for regression."""
    regression = name in REGRESSION
    suited = [family for family in families if not (regression and family == "network")]
    return [grid_of(family, rows, regression) for family in suited]


def run_table(name: str, families: tuple[str, ...] = FAMILIES, **options: Any) -> list[Results]:
    """A run for each family. `options` go to `nested_cv`."""
    X, y = load(name)
    grids = grids_of(name, len(y), families)
    return [floss.nested_cv(X, y, grid, name=name, progress=False, **options) for grid in grids]


def is_current(name: str, stored: list[Results], families: tuple[str, ...] = FAMILIES) -> bool:
    """Whether a table's stored runs have today's grids and data.

    An edit to the code does not count. The tests recompute a slice, to see if one has mattered.
    """
    X, y = load(name)
    planned = [resolve_grid(grid) for grid in grids_of(name, len(y), families)]
    hashes = {results.run["data"]["hash"] for results in stored}
    has_same_data = hashes == {data_hash(make_dataset(X, y, name in REGRESSION))}
    stored_grids = [resolve_grid(results.grid) for results in stored]
    return has_same_data and all(grid in stored_grids for grid in planned)


def scores_of(results: Results) -> pd.DataFrame:
    """The run's folds. Of the parameters, only the chosen loss and the cut of F are kept."""
    folds = results.folds
    chosen = [json.loads(text or "{}") for text in folds["params"]]
    brief = [{k: params[k] for k in ("loss", "f_nearest") if k in params} for params in chosen]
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


def run_suite(
    folder: Path,
    names: tuple[str, ...] = NAMES,
    families: tuple[str, ...] = FAMILIES,
    force: bool = False,
    **options: Any,
) -> None:
    """Store each table as it finishes. One that is stored and current is kept, unless `force`."""
    stored = load_suite(folder) if (folder / "runs.jsonl").exists() else {}
    tables = {name: [runs[name] for runs in stored.values() if name in runs] for name in names}
    for name in tqdm(names):
        if force or not is_current(name, tables[name], families):
            tables[name] = run_table(name, families, **options)
            save([results for runs in tables.values() for results in runs], folder)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--force", action="store_true", help="rerun the stored tables too")
    flags = parser.parse_args()
    run_suite(
        flags.reports / "suite", force=flags.force, n_jobs=-1, cache_dir=flags.reports / ".cache"
    )
