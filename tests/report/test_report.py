import doctest
import io

import numpy as np
import pandas as pd
import pytest

import floss
from floss import report
from floss.report.display import Table, Text
from floss.report.score_format import ScoreFormat

AWKWARD = r"<b>$\oops$ & *50%* | a_"
SMALL = {"repeats": 2, "outer_folds": 2, "inner_folds": 2, "widen": False}
SMALL["models"] = {"svm_mm": {"C": [1], "gamma_scale": [1]}}


def test_names_stay_text_in_every_format():
    table = Table(pd.DataFrame({AWKWARD: [AWKWARD]}), AWKWARD)
    assert table.markdown().count(r"\<b\>\$\\oops\$ \& \*50%\* \| a\_") == 3
    latex = r"\textless{}b\textgreater{}\$\textbackslash{}oops\$ \& *50\%* \textbar{} a\_"
    assert table.latex().count(latex) == 3
    for shown in (table, Text([AWKWARD])):
        assert "&lt;b&gt;" in shown._repr_html_() and "<b>" not in shown._repr_html_()


@pytest.mark.slow
def test_names_stay_text_in_plots(blobs):
    def kind(X, gamma):
        return floss.f_matrix(X, "R", gamma)

    kind.__name__, (X, y) = AWKWARD, blobs()
    coupling = {"losses": ["L1"], "kinds": [kind], "gamma": [1]}
    grid = SMALL | {"coupling": coupling}
    results = floss.nested_cv(X, y, grid, progress=False)
    figures = [report.plot_scores(results), report.plot_differences(results)]
    for figure in [*figures, report.plot_f(X, y, grid)]:
        figure.savefig(drawing := io.StringIO(), format="svg")  # \oops would fail as maths
        assert "oops" in drawing.getvalue()


def test_the_distance_from_the_identity(scaled):
    X, y = scaled("haberman")
    grid = {"coupling": {"kinds": ["Q"], "gamma": [2]}, "models": {"svm_mm": {}}}
    expected = np.linalg.norm(floss.f_matrix(X, "Q", 2) - np.eye(len(X))) / np.sqrt(len(X))
    assert float(report.f_table(X, y, grid).cells["inverse square"].item()) == pytest.approx(
        expected, abs=0.005
    )


@pytest.mark.slow
def test_controls_are_switched_on_in_the_grid(blobs):
    coupling = {"losses": ["L1"], "kinds": ["R"], "neighbours": [2], "controls": True}
    grid = SMALL | {"coupling": coupling}
    results = floss.nested_cv(*blobs(), grid, progress=False)
    rivals = floss.compare(results).query("loss == 'L1'")["against"]
    assert list(rivals) == ["L0", "shuffled", "row_sums", "sqrt"]
    assert "control" not in "".join(results.folds.query("loss == 'auto'")["params"])
    assert "after the fact, by test score" in repr(results)


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (-0.0163, -0.00002, "-1.6 to -0.002"),
        (-0.0163, 0.0003, "-1.6 to +0.03"),
        (0.00004, 0.02, "+0.004 to +2.0"),
        (-1e-17, 0.02, "0 to +2.0"),
        (np.nan, np.nan, ""),
    ],
)
def test_an_end_near_zero_shows_its_side(low, high, text):
    assert ScoreFormat("accuracy", 100, 1).interval(low, high) == text


def test_a_change_that_prints_as_zero_has_no_sign():
    shown = ScoreFormat("accuracy", 100, 1)
    changes = [-2e-4, 2e-4, -1e-17, -0.0, -6e-4, 6e-4]
    assert list(map(shown.change, changes)) == ["0.0"] * 4 + ["-0.1", "+0.1"]


PUBLIC = [getattr(report, name) for name in report.__all__] + [floss.compare, floss.pool]


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", [f for f in PUBLIC if "about" not in f.__module__], ids=lambda f: f.__name__
)
def test_the_example_in_help_runs(function):
    (example,) = doctest.DocTestFinder().find(function, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
