"""Copies of a row stay in one fold, and rows that are equal by chance do not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import floss
from floss.data.builtin import DATASETS, REGRESSION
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


def altered(how, columns, seed=0):
    """120 random rows and altered copies of them, and the original of each row."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(120, columns))
    versions = {
        "rounded": [rows, rows.round(3), rows.round(2)],
        "cast": [rows, rows.astype(np.float32)],
        "jittered": [rows + 0.01 * rng.normal(size=rows.shape) for _ in range(9)],
        "only a few": [rows, rows[:15].round(2)],
        "exact": [rows, rows],
    }.get(how, [rows, rows.round(4)])
    original = np.concatenate([np.arange(len(version)) for version in versions])
    X, order = pd.DataFrame(np.vstack(versions)), rng.permutation(len(original))
    extras = {
        "numbered": 3 * order,
        "named": [f"visit {number}" for number in order],
        "timed": rng.random(len(X)),
        "from two files": np.where(X.index < 120, "old", "new"),
    }
    if how in extras:
        X["extra"] = extras[how]
    return X.iloc[order], original[order]


TARGETS = {
    "noise": lambda first, noise: noise > 0,
    "a rare class": lambda first, noise: noise > 1,
    "classes with a signal": lambda first, noise: first + 0.5 * noise > 0,
    "a quantity with a signal": lambda first, noise: first + 0.5 * noise,
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("how", "columns"),
    [
        *[(how, 7) for how in ("rounded", "cast", "jittered", "timed", "from two files")],
        *[(how, 2) for how in ("exact", "cast", "numbered", "named")],
        ("exact", 1),
    ],
)
def test_altered_copies_stay_with_their_original(how, columns, target):
    X, original = altered(how, columns)
    first = X[0].groupby(original).mean().to_numpy()
    y = TARGETS[target](first, np.random.default_rng(1).normal(size=120))[original]
    data = make_dataset(X, y, regression=y.dtype == float)
    assert data.copies.max() > 90  # so few rows were joined that are no copies
    for train, test in both_loops(data):
        assert not set(original[train]) & set(original[test])


def test_a_few_near_copies_are_found_and_no_other_rows():
    X, original = altered("only a few", 6)
    y = np.random.default_rng(1).normal(size=120)[original]
    assert make_dataset(X, y, True).copies.tolist() == pd.factorize(original)[0].tolist()


def test_rounded_noise_is_not_learnt():
    X, original = altered("rounded", 6)
    assert accuracy(X, np.random.default_rng(1).integers(2, size=120)[original]) < 0.62


def near_rows_that_are_no_copies():
    rng = np.random.default_rng(0)
    plane, line = rng.uniform(0, 6, (500, 2)), rng.uniform(0, 30, (300, 1))
    yield "a smooth surface", plane, np.sin(2 * plane).prod(axis=1)
    yield "a chessboard", plane, plane.astype(int).sum(axis=1) % 2
    yield "stripes on a line", line, line[:, 0].astype(int) % 2
    for scale, questions in [(7, 2), (5, 5)]:
        ratings = rng.integers(scale, size=(400, questions))
        yield f"{questions} ratings", ratings, ratings.sum(axis=1) % 2
    cluster = np.arange(400) % 20
    yield "clusters", rng.normal(0, 9, (20, 5))[cluster] + rng.normal(size=(400, 5)), cluster % 2
    kind = np.arange(75) % 3
    yield "a few tight clusters", np.eye(3)[kind] + 1e-4 * rng.normal(size=(75, 3)), kind
    yield "repeated trials", altered("cast", 4)[0], rng.normal(size=240)


@pytest.mark.parametrize("case", [*near_rows_that_are_no_copies()], ids=lambda case: case[0])
def test_rows_that_are_only_near_are_no_copies(case):
    _, X, y = case
    assert make_dataset(X, y, regression=y.dtype == float).copies is None


def test_near_copies_within_the_groups_change_no_fold():
    X, original = altered("cast", 4)
    assert make_dataset(X, original % 2, False, groups=original // 3).copies is None


@pytest.mark.parametrize("name", DATASETS)
def test_the_built_in_tables_have_only_exact_copies(name):
    """Any others would move the folds of the published results."""
    data = make_dataset(*floss.load_dataset(name), name in REGRESSION)
    assert np.array_equal(data.copies, find_copies(data.rows))
