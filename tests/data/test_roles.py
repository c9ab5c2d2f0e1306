"""Which column is the target, if nobody names one."""

import pytest

import floss
from floss.data.findings import findings
from floss.data.table import load_table

ROWS = "\n1,5,7\n0,6,9\n1,4,8\n"


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("target,a,b", "target"),
        ("a,TARGET,b", "TARGET"),
        ("class,Target,b", "Target"),
        ("class,a,outcome", "outcome"),
        ("x,y,depth", "depth"),
        ("classes,a,b", "b"),
    ],
)
def test_the_target_is_the_column_of_that_name_or_the_last(saved, header, target):
    table = load_table(saved(header + ROWS))
    assert (table.y.name, findings(table, regression=True)) == (target, [])


@pytest.mark.parametrize(
    "header", ["Label,a,b", "class,a,b", "y,a,b", "is_target,a,b", "target,a,label"]
)
def test_a_target_in_doubt_stops_a_run_until_it_is_named(saved, header):
    path, (first, _, last) = saved(header + ROWS), header.split(",")
    (finding,) = findings(load_table(path), regression=True)
    for name in (first, last):
        assert f"--target {name}" in finding
        assert findings(load_table(path, name), regression=True) == []
    with pytest.warns(UserWarning, match=f"--target {first}"):
        floss.read_table(path)
