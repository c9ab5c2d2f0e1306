"""A positive control: tables whose noise is correlated as F says, put through the real experiment.

The noise has the covariance (1 − c)·I + c·F, and the correlation c is swept. Splits keep sites, or
blocks of time, whole. The design was chosen, for the power to show a gain, on seeds from 1000
up, which are not reported.
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

import floss
from floss.verdicts.summary import against_standard

STRUCTURES = ("sites", "time")
CORRELATIONS = (0.0, 0.3, 0.6, 0.9)
TABLES = 20
GROUPS, GROUP_SIZE, FEATURES = 30, 10, 80
# Neighbours in time are correlated by this much.
PERSISTENCE = 0.95
# Every arm has the same C and kernel widths, and "mean" keeps a coupled loss from rescaling C.
MACHINE = {"C": [1, 10, 100, 1000], "gamma_scale": [0.003, 0.03]}
CONVEX = MACHINE | {"f_strength": [10, 100]}
ARMS = {
    ("svr_mm", "same_side"): "the paper's loss",
    ("svr_convex", "surcharge"): "surcharge",
    ("svr_convex", "discount"): "discount",
    ("svr_convex", "auto"): "auto",
}


class Simulated(NamedTuple):
    X: NDArray
    y: NDArray
    side: NDArray
    groups: NDArray


def simulate(structure: str, correlation: float, seed: int) -> Simulated:
    """A nearly linear signal and noise, each of about unit variance.

    No loss can predict a new site's offset. It can only estimate the signal better, so there are
    many features for the rows, which makes that estimate matter.
    """
    rng = np.random.default_rng([seed, STRUCTURES.index(structure)])
    time = np.arange(GROUPS * GROUP_SIZE)
    groups = time // GROUP_SIZE
    side = groups if structure == "sites" else time
    F = floss.f_matrix(side, *_kind(structure), normalize=False)
    shared = np.linalg.cholesky(F + 1e-9 * np.eye(len(F))) @ rng.standard_normal(len(F))
    noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.standard_normal(len(F))
    X = rng.standard_normal((len(F), FEATURES))
    signal = X.sum(axis=1) / np.sqrt(FEATURES) + np.sin(X[:, 0]) / 2
    return Simulated(X, signal + noise, side, groups)


def trial(structure: str, correlation: float, seed: int, cache: Path | None = None) -> pd.DataFrame:
    """`floss.compare`'s row for each arm against its standard loss, on one simulated table."""
    X, y, side, groups = simulate(structure, correlation, seed)
    kind, gamma = _kind(structure)

    def compared(losses: list[str], models: dict, side: NDArray) -> pd.DataFrame:
        coupling = {"losses": losses, "kinds": [kind], "gamma": [gamma], "normalize": "mean"}
        grid = {"repeats": 3, "widen": False, "coupling": coupling, "models": models}
        options: dict[str, Any] = {
            "side": side,
            "groups": groups,
            "cache_dir": cache,
            "progress": False,
        }
        results = floss.nested_cv(X, y, grid, **options)
        return against_standard(floss.compare(results, interval="nadeau-bengio"))

    true = compared(["same_side"], {"svr_mm": MACHINE, "svr_convex": CONVEX}, side)
    true["arm"] = [ARMS.get(row) for row in zip(true["model"], true["loss"], strict=True)]
    shuffled = np.random.default_rng(seed).permutation(side)
    placebo = compared(["discount"], {"svr_convex": CONVEX}, shuffled).query("loss == 'discount'")
    table = pd.concat([true.dropna(subset="arm"), placebo.assign(arm="discount, shuffled F")])
    table = table.assign(structure=structure, correlation=correlation, seed=seed)
    return table[["structure", "correlation", "seed", "arm", "baseline", "score", "verdict"]]


def _kind(structure: str) -> tuple[str, float]:
    """The true F's kind and γ."""
    return "same" if structure == "sites" else "L", -np.log(PERSISTENCE)


if __name__ == "__main__":
    reports, cases = Path(sys.argv[1]), product(STRUCTURES, CORRELATIONS, range(TABLES))
    trials = Parallel(-1)(delayed(trial)(*case, reports / ".cache") for case in cases)
    (reports / "structure").mkdir(exist_ok=True)
    pd.concat(trials).to_csv(reports / "structure" / "control.csv", index=False)
