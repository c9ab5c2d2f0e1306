"""How features and a target are taken in, however they are stored."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from small_runs import run_once

from floss import notebook

STORED = {
    "pd.NA": lambda X: X.astype(object).where(X.notna(), pd.NA),
    "nullable": lambda X: X.astype("Float64"),
    "Decimal": lambda X: X.map(lambda value: None if np.isnan(value) else Decimal(value)),
    "objects": lambda X: X.astype(object).where(X.notna(), None).to_numpy(),
    "text array": lambda X: X.to_numpy().astype(str),
    "dates": lambda X: X.assign(a=pd.Timestamp("2020") + pd.to_timedelta(X["a"], "D")),
    "labels that are numbers": lambda X: X.set_axis([9, 0, 5], axis=1),
}


@pytest.mark.parametrize("way", STORED)
@pytest.mark.slow
def test_numbers_are_numbers_however_they_are_stored(blobs, way):
    X, y = blobs()
    X = pd.DataFrame(X, columns=list("abc"))
    X.loc[3, "a"] = np.nan
    expected, found = run_once(X, y), run_once(stored := STORED[way](X), y)
    np.testing.assert_allclose(found.predictions["score"], expected.predictions["score"], atol=1e-3)
    kept = [notebook.fit_chosen(table, y, found).decision_function(table) for table in (X, stored)]
    np.testing.assert_allclose(*kept, atol=1e-3)


@pytest.mark.parametrize("name", ["y", "groups", "side"])
def test_one_index_in_two_orders_is_refused(blobs, name):
    X, y = blobs()
    inputs = {"y": pd.Series(y), "groups": pd.Series(range(60)), "side": pd.Series(range(60))}
    inputs[name] = inputs[name][::-1]
    with pytest.raises(ValueError, match=f"X and {name} have the same index"):
        run_once(pd.DataFrame(X), **inputs)


@pytest.mark.parametrize(("positive", "meant"), [("a", "a"), ("A", "A"), (None, "A")])
def test_the_positive_class_is_the_named_one_or_the_minority(blobs, positive, meant):
    X, y = blobs(classes=3, rows=90)
    results = run_once(X, np.where(y, "a", "A"), positive=positive)
    assert results.run["data"]["positive"] == meant
    rows = results.predictions
    assert ((rows["score"] > 0) == (rows["predicted"] == meant)).all()
