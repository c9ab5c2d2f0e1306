"""Leaks that no column's name shows: subjects, and a target that other columns add up to."""

import numpy as np
import pandas as pd
import pytest

from floss.data.findings import findings
from floss.data.table import load_table
from floss.experiment.dataset import infer_task


@pytest.fixture
def found(saved):
    """The findings about a frame, once it is saved and read with these options."""

    def find(frame, **options):
        table = load_table(saved(frame.to_csv(index=False)), **options)
        return findings(table, infer_task(table.y) == "regression")

    return find


def lambs(count=36, weighings=5, recognisable=True):
    """Several rows for each lamb, whose gain is its own and has nothing to do with its features."""
    rng = np.random.default_rng(0)
    lamb = rng.permutation(np.arange(count * weighings) % count)
    build = rng.normal(size=(count, 5))[lamb] * recognisable
    frame = pd.DataFrame(build + 0.3 * rng.normal(size=build.shape), columns=list("abcde"))
    gain = rng.normal(size=count)[lamb] + 0.5 * rng.normal(size=len(lamb))
    return frame.assign(lamb=[f"L{number}" for number in lamb], gain=gain).round(3)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("numbered", [False, True])
def test_subjects_are_found_under_any_name(found, numbered, classes):
    frame = lambs()
    if numbered:
        frame["lamb"] = 400 + 11 * pd.factorize(frame["lamb"])[0]
    if classes:
        frame["gain"] = np.where(frame["gain"] > 0, "much", "little")
    (finding,) = found(frame)
    assert "--groups lamb" in finding
    assert found(frame, groups="lamb") == []


def test_dropping_such_a_column_is_no_cure(found):
    (finding,) = found(lambs(), drop="lamb")
    assert "--groups lamb" in finding and "--drop" in finding
    assert found(lambs(recognisable=False), drop="lamb") == []


def test_the_subject_is_named_and_not_its_age(found):
    frame = lambs()
    frame.insert(0, "age", pd.factorize(frame["lamb"])[0] % 24)
    (finding,) = found(frame)
    assert "--groups lamb" in finding


def test_names_with_few_rows_each_leak_by_themselves(found):
    (finding,) = found(lambs(80, 2, recognisable=False))
    assert "--groups lamb" in finding


def test_a_category_that_sets_the_target_is_sound(found):
    assert found(lambs(18, 12, recognisable=False)) == []


def test_subjects_whose_targets_are_unlike_do_not_leak(found):
    assert found(lambs().assign(gain=np.random.default_rng(1).normal(size=180))) == []


def test_near_copies_are_no_subjects(found):
    once = lambs(80, 1).assign(lamb=np.arange(80) % 20)
    assert found(pd.concat([once, once.round(dict.fromkeys("abcde", 2))])) == []


RANDOM = np.random.default_rng(2)
PARTS = pd.DataFrame(RANDOM.normal(60, 12, (140, 5)).round(1), columns=list("abcde"))
ITEMS = pd.DataFrame(RANDOM.integers(4, size=(140, 9))).add_prefix("q")
WIDE = pd.DataFrame(RANDOM.normal(size=(140, 200)).round(2)).add_prefix("g")
START, DAYS = RANDOM.integers(90_000, size=140), RANDOM.integers(1, 40, 140)
A, B, C = PARTS["a"], PARTS["b"], PARTS["c"]
SUMS = {
    "sum": (PARTS, A + B, "a b"),
    "difference of near numbers": (PARTS.assign(a=START, b=START + DAYS), DAYS, "a b"),
    "rounded weighted sum": (PARTS, (0.2 * A + 0.5 * B + 0.3 * C + 5).round(), "a b c"),
    "mean of many items": (ITEMS.assign(a=A), ITEMS.mean(axis=1).round(2), " ".join(ITEMS)),
    "sum that is read as classes": (ITEMS, ITEMS["q1"] + ITEMS["q5"], "q1 q5"),
    "more columns than rows": (WIDE, WIDE["g7"] - WIDE["g150"], "g7 g150"),
    "gaps": (PARTS.mask(RANDOM.random((140, 5)) < 0.1), A + B, "a b"),
    "a slip": (PARTS, (A + B).where(A.index != 9, 40), "a b"),
    "ratio": (PARTS, (3000 * A / B**2).round(1), "a b"),
}


@pytest.mark.parametrize("case", SUMS)
def test_the_terms_of_a_sum_are_named(found, case):
    X, y, terms = SUMS[case]
    (finding,) = found(X.assign(y=y))
    advised = [part.strip(" .") for part in finding.split("--drop")[1:]]
    assert sorted(advised) == sorted(terms.split())
    assert found(X.assign(y=y), drop=advised) == []


def test_a_target_that_is_only_nearly_a_sum_is_sound(found):
    noise = np.random.default_rng(3).normal(size=140)
    assert found(PARTS.assign(y=(A + B + 0.3 * noise).round(2))) == []
    assert found(WIDE.assign(y=50 + (10 * noise).round())[:30]) == []
