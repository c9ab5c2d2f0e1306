"""Single fits on large tables, beside their peers: one thread each, warm, in CPU seconds.

The table is synthetic, with 20 features.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from floss.losses import loss_names
from floss.solvers.blocks import DENSE_ROWS
from floss.svm import FlossSVC, FlossSVR
from helpers.benchmarks.measure import fresh_process, timed, watched

HELD_OUT = 5000


def large_table(
    standard: Iterable[int] = (10_000, 50_000),
    coupled: Iterable[int] = (50_000, 100_000),
    peer_rows: int = 50_000,
) -> pd.DataFrame:
    """L0 at the `standard` sizes and L5 with `f_nearest=10` at the `coupled` ones, against `SVC`.

    `ratio` is the peer's seconds over ours. Peers fit at most `peer_rows` rows, and
    scikit-learn-intelex joins them for L0 if it is installed.
    """
    peers = {"SVC": SVC()}
    with suppress(ImportError):
        import daal4py
        from sklearnex.svm import SVC as IntelSVC

        daal4py.daalinit(1)  # its threads are not those that `one_thread` limits
        peers["scikit-learn-intelex"] = IntelSVC()
    theirs = cache(lambda peer, rows: measure(peers[peer], rows) if rows <= peer_rows else None)
    records = []
    for rows in standard:
        ours = measure_alone(FlossSVC(loss="L0"), rows)
        records += [_record(rows, "L0", peer, ours, theirs(peer, rows)) for peer in peers]
    for rows in coupled:
        ours = measure_alone(FlossSVC(f_nearest=10), rows)
        records.append(_record(rows, "L5, f_nearest=10", "SVC", ours, theirs("SVC", rows)))
    return pd.DataFrame(records)


def convex_table(rows: int = 1000, Cs: Iterable[float] = (1, 100), tries: int = 3) -> pd.DataFrame:
    """Each convex loss against MM with the same options. In regression, accuracy is R²."""
    records = []
    for C in Cs:
        tasks = {"SVC": FlossSVC(C=C), "SVR": FlossSVR(C=C), "SVR, ε=0": FlossSVR(C=C, epsilon=0)}
        for task, mm in tasks.items():
            theirs = measure(mm, rows, tries)
            for loss in loss_names(False, "convex"):
                ours = measure(clone(mm).set_params(loss=loss), rows, tries)
                records.append(_record(rows, f"{loss}: {task}, C={C:g}", "MM", ours, theirs))
    return pd.DataFrame(records).drop(columns="peak_gb")


def table(rows: int, regression: bool = False) -> tuple[NDArray, NDArray]:
    """X (rows, 20) of unit variance, and two classes or a real target (rows,)."""
    X, y = make_classification(rows, n_informative=10, flip_y=0.05, random_state=0)
    X /= X.std(axis=0)
    return X, y + np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 if regression else y


def measure(model: BaseEstimator, rows: int, tries: int = 1) -> dict[str, float]:
    """The least seconds of a fit, and the held-out score."""
    X, y = table(rows + HELD_OUT, is_regressor(model))
    model = clone(model)
    warm_up = 100 if rows <= DENSE_ROWS else DENSE_ROWS + 1
    timed(lambda: model.fit(X[:warm_up], y[:warm_up]))
    times = [timed(lambda: model.fit(X[:rows], y[:rows]))[0] for _ in range(tries)]
    return {"seconds": min(times), "accuracy": model.score(X[rows:], y[rows:])}


def measure_alone(model: BaseEstimator, rows: int) -> dict[str, float]:
    """`measure` in a fresh process without torch, with its peak memory, which includes Python."""
    with fresh_process() as process:
        peak, measured = watched(process, partial(measure, model, rows))
    return measured | {"peak_gb": peak}


def _record(
    rows: int, model: str, peer: str, ours: dict[str, float], theirs: dict[str, float] | None
) -> dict[str, str | float | None]:
    theirs = theirs or {"seconds": np.nan, "accuracy": np.nan}
    return {
        "rows": rows,
        "model": model,
        "peer": peer,
        "seconds": ours["seconds"],
        "peer_seconds": theirs["seconds"],
        "ratio": theirs["seconds"] / ours["seconds"],
        "accuracy": ours["accuracy"],
        "peer_accuracy": theirs["accuracy"],
        "peak_gb": ours.get("peak_gb"),
    }
