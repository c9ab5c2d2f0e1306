import argparse
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from floss import report
from floss.data.builtin import DATASETS, REGRESSION
from floss.data.findings import check_table, findings, remarks
from floss.data.table import Table, load_table
from floss.experiment.dataset import infer_task

RANDOM = np.random.default_rng(0)
ROWS = np.arange(120)
NOISE = pd.DataFrame(RANDOM.uniform(10, 50, (120, 3)).round(1), columns=["p", "q", "r"])
COST = (NOISE["p"] + NOISE["q"] + RANDOM.normal(size=120)).round(1).to_numpy()
STATE = RANDOM.choice(["ill", "well"], 120)
SORTED = np.sort(STATE)
WALK = RANDOM.normal(size=120).cumsum().round(2)
DAYS = pd.date_range("2022-01-01", periods=120).strftime("%Y-%m-%d").to_numpy()
SHUFFLE = RANDOM.permutation(120)
SUBJECT = ROWS // 4
LABELS = np.array([f"S{number}" for number in SUBJECT])


def coded(values, code, every=20):
    return np.where(ROWS % every == 5, code, values)


def found_in(table):
    return findings(table, infer_task(table.y) == "regression")


def advised(finding):
    """The options in a finding's first piece of advice, as a shell would split them."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--groups")
    parser.add_argument("--skip", nargs="+", type=int)
    for name in ("--drop", "--missing"):
        parser.add_argument(name, action="append")
    advice = re.search(r"--\w+ .*?(?=\.( |$))", finding)[0]
    return vars(parser.parse_args(shlex.split(advice)))


@pytest.fixture
def written(saved):
    return lambda frame: saved(frame.to_csv(index=False))


STOPPED = {
    "named subjects": ({"patient_id": LABELS, "y": STATE}, "--groups patient_id"),
    "few named subjects": ({"Subject": ROWS // 15, "y": COST}, "--groups Subject"),
    "text subjects": ({"cage": LABELS, "y": STATE[SUBJECT]}, "--groups cage"),
    "numbered subjects": ({"cage": SHUFFLE[SUBJECT], "y": STATE[SUBJECT]}, "--groups cage"),
    "subjects and a quantity": ({"cage": LABELS, "y": COST[SUBJECT] + WALK / 9}, "--groups cage"),
    "subjects sorted by class": ({"chick": SUBJECT, "y": SUBJECT // 15}, "--groups chick"),
    "row number": ({"row no": ROWS, "y": SORTED}, "--drop 'row no'"),
    "falling ticket": ({"ticket": -(ROWS**1.1) - 0.5, "y": SORTED}, "--drop ticket"),
    "ID that was sorted once": ({"id": 7 * SHUFFLE, "y": SORTED[SHUFFLE]}, "--drop id"),
    "date": ({"taken": DAYS, "y": WALK}, "--drop taken"),
    "shuffled date": ({"taken": DAYS[SHUFFLE], "y": WALK[SHUFFLE]}, "--drop taken"),
    "renamed classes": (
        {"sent": np.where(STATE == "ill", "in", "home"), "y": STATE},
        "--drop sent",
    ),
    "classes as numbers": ({"bed": 1 * (STATE == "ill"), "y": STATE}, "--drop bed"),
    "gaps by class": ({"stay": np.where(STATE == "ill", COST, np.nan), "y": STATE}, "--drop stay"),
    "other unit": ({"euros": (1.1 * COST).round(1), "y": COST}, "--drop euros"),
    "logarithm": ({"log": COST, "y": np.exp(COST / 30)}, "--drop log"),
    "code": ({"a": coded(NOISE["p"], -999), "y": STATE}, "--missing a=-999"),
    "code in the target": ({"y": coded(COST, 9999)}, "--missing y=9999"),
    "only negative": ({"a": coded(300 * COST, -200), "y": STATE}, "--missing a=-200"),
    "code in range": ({"a": coded(500 * WALK + COST, -999), "y": STATE}, "--missing a=-999"),
    "two codes": ({"a": coded(coded(ROWS % 5, 98, 7), 99), "y": STATE}, "a=98 --missing a=99"),
    "both ends": ({"a": coded(coded(COST, 999, 7), -999), "y": STATE}, "a=-999 --missing a=999"),
    "code in yes or no": ({"a": coded(ROWS % 2, 9), "y": COST}, "--missing a=9"),
    "fill value": ({"a": coded(COST, 9.96921e36, 120), "y": STATE}, "--missing a=9.96921e+36"),
    "code among classes": ({"y": coded(ROWS % 2, -999)}, "--missing y=-999"),
    "code among words": ({"y": coded(STATE.astype(object), "-999")}, "--missing y=-999"),
}


@pytest.mark.parametrize("case", STOPPED)
def test_a_finding_names_the_flag_that_mends_it(written, case):
    columns, advice = STOPPED[case]
    path = written(NOISE.assign(**columns))
    (finding,) = found_in(load_table(path))
    assert advice in finding
    assert found_in(load_table(path, **advised(finding))) == []


ORDINARY = {
    "shuffled ID in a sorted table": {"id": SHUFFLE, "y": SORTED},
    "row number in a shuffled table": {"id": ROWS, "y": STATE},
    "names": {"name": [f"case {row}" for row in ROWS], "y": SORTED},
    "dates without drift": {"taken": DAYS, "y": COST},
    "dates within each class": {"taken": DAYS[ROWS % 20], "y": SORTED},
    "many categories": {"town": LABELS, "y": STATE},
    "a few kinds": {"kind_id": ROWS % 4, "y": STATE},
    "a whole number that decides": {"age": SUBJECT[SHUFFLE], "y": SUBJECT[SHUFFLE] > 12},
    "a real 99": {"oxygen": 94 + ROWS % 6, "y": STATE},
    "signs": {"a": ROWS % 3 - 1, "y": SHUFFLE % 3 - 1},
    "a long tail": {"a": np.exp(COST / 6).round(), "y": STATE},
    "average as a category": {"size": np.resize(["low", "high", "average"], 120), "y": STATE},
    "total as a category": {"hip": np.resize(["part"] * 9 + ["total"], 120), "y": COST},
}


@pytest.mark.parametrize("case", ORDINARY)
def test_an_ordinary_table_is_not_stopped(written, case):
    assert found_in(load_table(written(NOISE.assign(**ORDINARY[case])))) == []


@pytest.mark.parametrize("name", DATASETS)
def test_no_built_in_table_is_stopped(name):
    assert findings(load_table(name), name in REGRESSION) == []


def test_a_copy_of_the_target_is_found_among_few_distinct_rows(written):
    coarse = pd.DataFrame({"a": ROWS % 2, "b": ROWS // 60, "c": 0, "bed": STATE == "ill"})
    (finding,) = found_in(load_table(written(coarse.assign(y=STATE))))
    assert "--drop bed" in finding


def test_copies_of_rows_are_no_subjects(written):
    once = NOISE.round().assign(town=LABELS[SHUFFLE], y=STATE)[:40]
    assert found_in(load_table(written(pd.concat([once] * 3)))) == []


@pytest.mark.parametrize("role", ["groups", "side"])
def test_groups_and_side_columns_are_meant(written, role):
    path = written(NOISE.assign(patient=SUBJECT, y=STATE[SUBJECT]))
    assert found_in(load_table(path, **{role: "patient"})) == []


def test_dropping_a_subject_column_stops_the_run_only_if_its_rows_are_alike(written):
    path = written(NOISE.assign(patient=LABELS, y=STATE[SUBJECT]))
    (finding,) = found_in(load_table(path, drop="patient"))
    assert "--groups patient in place of --drop" in finding
    assert (
        found_in(load_table(written(NOISE.assign(patient=LABELS, y=STATE)), drop="patient")) == []
    )


def test_neighbours_in_one_group_do_not_leak(written):
    path = written(NOISE.assign(row=ROWS, patient=SUBJECT, y=STATE[SUBJECT]))
    assert found_in(load_table(path, groups="patient")) == []


SHOPS = NOISE.assign(shop=[f"shop {row % 7}" for row in ROWS], y=COST)
SUMS = SHOPS.drop(columns="shop").sum().round(1).to_dict()
MEANS = SHOPS.drop(columns="shop").mean().round(1).to_dict()
HALVES = {name: total / 2 for name, total in SUMS.items()}


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ({120: SUMS}, [122]),
        ({-1: SUMS | {"shop": "all shops"}}, [2]),
        ({120: MEANS | {"shop": "Mean"}}, [122]),
        ({59.5: HALVES | {"shop": "East total"}, 120: HALVES | {"shop": "West total"}}, [62, 123]),
    ],
)
def test_totals_are_named_by_line(written, rows, lines):
    path = written(pd.concat([SHOPS, pd.DataFrame(rows.values(), rows)]).sort_index())
    (finding,) = found_in(load_table(path))
    assert "total" in finding and advised(finding)["skip"] == lines
    table = load_table(path, skip=lines)
    assert found_in(table) == [] and table.y.tolist() == COST.tolist()


def test_one_error_lists_every_finding_and_the_report_keeps_them(written):
    table = load_table(written(NOISE.assign(id=ROWS, a=coded(COST, -999), y=SORTED)))
    with pytest.raises(ValueError, match=r"(?s)--missing a=-999.*--drop id.*--meant"):
        check_table(table, regression=False)
    described = repr(report.describe(table.X, table.y))
    assert "--missing a=-999" in described and "--drop id" in described


def test_what_is_only_wasteful_gets_a_remark(written):
    table = load_table(written(NOISE.assign(id=SHUFFLE, blank=np.nan, y=STATE)))
    identifier, empty = remarks(table)
    assert "--drop id" in identifier and "'blank' is empty" in empty


def test_rows_that_differ_in_their_side_columns_are_not_repeated():
    table = Table(pd.DataFrame({"a": ROWS % 2}), pd.Series(STATE), None, "", [])
    (remark,) = remarks(table)
    assert "118 repeated rows" in remark
    assert remarks(table._replace(side=NOISE)) == []
