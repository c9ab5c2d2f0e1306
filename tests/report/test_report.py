import io

import numpy as np
import pandas as pd
import pytest

import floss
from floss import report
from floss._util.display import Table, Text

AWKWARD = r"<b>$\oops$ & *50%* | a_"


def test_names_stay_text_in_every_format():
    table = Table(pd.DataFrame({AWKWARD: [AWKWARD]}), AWKWARD)
    assert table.markdown().count(r"\<b\>\$\\oops\$ \& \*50%\* \| a\_") == 3
    latex = r"\textless{}b\textgreater{}\$\textbackslash{}oops\$ \& *50\%* \textbar{} a\_"
    assert table.latex().count(latex) == 3
    for shown in (table, Text([AWKWARD])):
        assert "&lt;b&gt;" in shown._repr_html_() and "<b>" not in shown._repr_html_()


def test_names_stay_text_in_plots(blobs):
    def kind(X, gamma):
        return floss.f_matrix(X, "R", gamma)

    kind.__name__, (X, y) = AWKWARD, blobs()
    coupling = {"losses": ["L1"], "kinds": [kind], "gamma": [1]}
    grid = {"repeats": 2, "coupling": coupling, "models": {"svm_mm": {"C": [1]}}}
    results = floss.nested_cv(X, y, grid, progress=False)
    figures = [report.plot_scores(results), report.plot_differences(results)]
    for figure in [*figures, report.plot_f(X, y, grid)]:
        figure.savefig(drawing := io.StringIO(), format="svg")  # \oops would fail as maths
        assert "oops" in drawing.getvalue()


def test_the_distance_from_the_identity(scaled):
    X, y = scaled("haberman")
    grid = {"coupling": {"kinds": ["Q"], "gamma": [2]}, "models": {"svm_mm": {}}}
    expected = np.linalg.norm(floss.f_matrix(X, "Q", 2) - np.eye(len(X))) / np.sqrt(len(X))
    assert float(report.f_table(X, y, grid).cells["Q"].item()) == pytest.approx(expected, abs=0.005)


def test_edges_and_unconverged_fits_get_a_warning():
    settings = {"C": [0.001, 0.01, 10], "gamma_scale": [1]}
    grid = {"repeats": 1, "models": {"svm_rbf": settings, "svm_linear": {"max_iter": [3]}}}
    text = repr(
        report.cautions(floss.nested_cv(*floss.load_dataset("sonar"), grid, progress=False))
    )
    assert "SVM, Gaussian (standard) chose the highest C in 100% of folds" in text
    assert "fits of SVM, linear (standard) did not converge" in text


def test_controls_are_switched_on_in_the_grid(blobs):
    coupling = {"losses": ["L1"], "kinds": ["R"], "neighbours": [2], "controls": True}
    grid = {"repeats": 2, "coupling": coupling, "models": {"svm_mm": {"C": [1]}}}
    results = floss.nested_cv(*blobs(), grid, progress=False)
    rivals = floss.compare(results).query("loss == 'L1'")["against"]
    assert list(rivals) == ["L0", "shuffled", "row_sums", "sqrt"]
    assert "control" not in "".join(results.folds.query("loss == 'auto'")["params"])
    assert "picked after the fact" in repr(results)


@pytest.mark.parametrize(
    ("gain", "wobble", "headline"),
    [(0.05, 0.01, "Better"), (-0.05, 0.01, "Worse"), (0, 0.002, "Equivalent"), (0, 0.05, "Undec")],
)
def test_the_headline_is_the_verdict(results_of, gain, wobble, headline):
    results = results_of({"auto auto": gain + wobble * np.resize([1, -1], 50), "L1 R": 0})
    assert repr(report.verdict(results)).startswith(headline)
