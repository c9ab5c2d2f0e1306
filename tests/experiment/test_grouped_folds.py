"""Folds that keep groups whole, and repeats that really differ."""

import numpy as np
import pandas as pd
import pytest
from small_runs import SVM, run_once

import floss


def partitions(results):
    rows = results.predictions.groupby(["repeat", "fold"])["row"].apply(frozenset)
    return rows.groupby("repeat").apply(frozenset).tolist()


def unequal_groups(blobs, count):
    groups = np.repeat(np.arange(count), 8 + 3 * np.arange(count))
    return *blobs(rows=len(groups)), groups


def test_repeats_divide_unequal_groups_in_different_ways(blobs):
    X, y, groups = unequal_groups(blobs, 10)
    results = run_once(X, y, {"majority": {}}, {"repeats": 10, "outer_folds": 5}, groups=groups)
    assert len(set(partitions(results))) == 10


def test_groups_of_one_class_are_still_stratified():
    groups = np.arange(200) // 10
    X, y = np.zeros((200, 1)), groups % 4 == 0
    rows = run_once(
        X, y, {"majority": {}}, {"repeats": 4, "outer_folds": 5}, groups=groups
    ).predictions
    assert set(rows.groupby(["repeat", "fold"])["actual"].mean()) == {0.25}


@pytest.mark.parametrize(("count", "distinct"), [(3, 1), (4, 6)])
def test_only_distinct_partitions_count(blobs, count, distinct):
    X, _, groups = unequal_groups(blobs, count)
    results = run_once(X, X[:, 0], {"mean": {}, "svr_rbf": {}}, {"repeats": 10}, groups=groups)
    assert len(partitions(results)) == len(set(partitions(results))) == distinct
    row = floss.compare(results, against="mean").iloc[0]
    assert ("only one way" in row["reason"]) == (distinct == 1)


def test_a_partition_that_version_1_repeated_counts_once(blobs):
    X, y, groups = unequal_groups(blobs, 10)
    results = run_once(X, y, SVM | {"majority": {}}, {"repeats": 2}, groups=groups)
    results.run["format_version"] = 1
    expected = floss.compare(results, against="majority")
    for name in ("folds", "predictions"):
        table = getattr(results, name)
        again = table.assign(repeat=table["repeat"] + 2, fold=2 - table["fold"])
        setattr(results, name, pd.concat([table, again], ignore_index=True))
    pd.testing.assert_frame_equal(floss.compare(results, against="majority"), expected)
