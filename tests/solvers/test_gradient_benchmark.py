import pytest

from helpers.benchmarks.gradient import gradient_table


@pytest.mark.slow
def test_the_benchmarks_peer_reaches_our_j_and_our_accuracy():
    (row,) = gradient_table(["sonar"], {"C": [0.3], "gamma_scale": [0.4]}).itertuples()
    assert row.finished and row.accuracy == pytest.approx(row.peer_accuracy, abs=0.03)
