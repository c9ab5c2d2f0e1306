import numpy as np
import pandas as pd
import pytest

from floss.data.audit import audit
from floss.data.table import load_table

RANDOM = np.random.default_rng(0)
NOISE, Y = RANDOM.uniform(1, 10, 40), pd.Series(RANDOM.uniform(1, 10, 40), name="y")


def warnings_for(values, y=Y):
    return " ".join(audit(pd.DataFrame({"a": values, "b": NOISE[::-1]}), y, True, False))


@pytest.mark.parametrize(("code", "scale"), [(-200, 1), (-200, 300), (9999, 1), (-99.9, 1)])
def test_a_code_for_missing_is_named_with_its_flag(code, scale):
    coded = np.where(np.arange(40) % 10, NOISE * scale, code)
    assert warnings_for(NOISE * scale) == ""
    assert f"--missing {code}" in warnings_for(coded)
    assert f"'y', {code}" in warnings_for(NOISE, pd.Series(coded, name="y"))


def test_a_column_that_follows_the_rows_is_named():
    assert "row order" in warnings_for((1000 + 7 * np.arange(40) + 2 * NOISE).round())


def test_dates_are_no_identifiers(saved):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40), "y": Y})
    table = load_table(saved(frame.to_csv(index=False)))
    assert audit(table.X, table.y, True, False) == []


@pytest.mark.parametrize("last", ["Total,1,1", "all shops,36,360", ",36,360", "Mean,4.5,45"])
def test_a_total_row_is_named(saved, last):
    text = "shop,a,y\n" + "".join(f"shop {n},{n},{10 * n}\n" for n in range(1, 9))
    assert load_table(saved(text)).notes == []
    assert "line 10 looks like a total" in load_table(saved(text + last)).notes[0]
