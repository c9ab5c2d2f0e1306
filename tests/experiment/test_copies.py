"""Copies of a row stay in one fold, and rows that are equal by chance do not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import floss
from floss.experiment.copies import find_copies
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.preprocess import to_rows
from floss.experiment.splits import make_splits

SVM = {"svm_rbf": {"C": [10], "gamma_scale": [3]}}
GRID = {"repeats": 2, "outer_folds": 4, "inner_folds": 2, "models": SVM}


def twice(rows=80):
    """Noise with each row twice, random labels, and the original of each row."""
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(2 * rows) % rows)
    return rng.normal(size=(rows, 4))[original], (rng.permutation(rows) % 2)[original], original


def both_loops(data, grid=GRID):
    for split in make_splits(data, resolve_grid(grid)):
        yield split.train, split.test
        for fit, check in split.inner:
            yield split.train[fit], split.train[check]


def accuracy(X, y, **options):
    return floss.nested_cv(X, y, GRID, progress=False, **options).folds["accuracy"].mean()


@pytest.mark.parametrize("seed", range(5))
def test_the_rule_is_the_formula(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.geometric(0.55, (150, 5)).astype(float)).replace(3, np.nan)
    table = table.assign(word=rng.choice(["a", "b", None], 150))
    table = pd.concat([table, table[:90]], ignore_index=True)
    rows = [tuple(row) for row in table.astype(object).fillna("gap").to_numpy()]
    distinct = set(rows)

    def expected_by_chance(row):
        shares = [np.mean([other[j] == row[j] for other in distinct]) for j in range(6)]
        return len(rows) * np.prod(shares)

    is_rare = {row: expected_by_chance(row) < 0.01 for row in distinct}
    keys = [row if is_rare[row] else index for index, row in enumerate(rows)]
    assert len(distinct) < len(set(keys)) < len(rows)
    assert find_copies(to_rows(table)).tolist() == pd.factorize(pd.Series(keys))[0].tolist()


def test_noise_that_is_there_twice_is_not_learnt():
    X, y, _ = twice()
    results = floss.nested_cv(X, y, GRID, progress=False)
    assert results.folds["accuracy"].mean() < 0.62
    assert (results.run["data"]["copies"], results.run["data"]["units"]) == (160, 80)


def test_a_users_splitter_is_used_as_it_is():
    assert accuracy(*twice()[:2], cv=KFold(4)) > 0.75


def test_a_coarse_table_is_still_learnt():
    X = np.random.default_rng(0).integers(2, size=(200, 3))
    assert accuracy(X, X.sum(axis=1) % 2) == 1


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("groups", ["none", "few links", "all linked"])
def test_no_copy_or_group_crosses_either_loop(regression, groups):
    X, y, original = twice()
    second = pd.Series(original).duplicated().to_numpy()
    sites = {
        "none": None,
        "few links": original // 2 + 100 * second,
        "all linked": np.arange(160) % 8,
    }
    data = make_dataset(X, y, regression, sites[groups])
    for train, test in both_loops(data, GRID | {"rows": 100}):
        assert not set(original[train]) & set(original[test])
        assert groups == "none" or not set(sites[groups][train]) & set(sites[groups][test])
    # Only where the groups cannot be joined are rows left out of training.
    train, test = next(both_loops(data))
    assert (len(train) + len(test) == 160) == (groups != "all linked")


def test_folds_with_copies_stay_stratified():
    X, y, _ = twice()
    assert {y[test].mean() for _, test in both_loops(make_dataset(X, y, False))} == {0.5}


def test_a_class_of_a_few_rows_and_their_copies_is_refused():
    X = np.random.default_rng(0).normal(size=(43, 5))
    rows = np.append(np.arange(40), np.resize([40, 41, 42], 40))
    with pytest.raises(ValueError, match=r"Class 'rare' has too few distinct rows.*copies"):
        accuracy(X[rows], np.repeat(["usual", "rare"], 40))
