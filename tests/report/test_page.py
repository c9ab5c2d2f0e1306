"""report.html, and the numbers in its sentences."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import floss
from floss import notebook, report
from floss._util.options import CONTROLS
from floss.experiment.models import MODELS
from floss.losses import LOSSES
from floss.report import names
from floss.report.page import page
from floss.similarity import KINDS


def read_page(tmp_path, models, informative=True, **grid):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)).round(3), columns=["a", "<i>note", "noise"])
    frame["<b>y"] = np.where(frame["a" if informative else "<i>note"] > 0, "p", "q")
    frame.to_csv(tmp_path / "R&D.csv", index=False)
    table = notebook.load_table(tmp_path / "R&D.csv", drop="<I>NOTE")
    coupling = {"losses": ["L1"], "kinds": ["L"], "neighbours": [2]}
    grid = {"repeats": 2, "outer_folds": 3, "coupling": coupling, "models": models} | grid
    results = floss.nested_cv(table.X, table.y, grid, progress=False)
    html = page(results, table, notebook.fit_chosen(table.X, table.y, results))
    return BeautifulSoup(html, "html.parser")


def test_the_page_opens_with_the_verdict_and_travels_alone(tmp_path):
    models = {"svm_mm": {"C": [3], "C_l0": [1e-4], "gamma_scale": [1]}}
    found = read_page(tmp_path, models, rows=30)
    title, task, verdict, figure = found.body.find_all(recursive=False)[:4]
    assert "R&D" in title.text and "'<b>y'" in task.text and not found.select("b, i, script")
    assert verdict.text.startswith(("Better", "Undecided")) and "95% interval" in figure.img["alt"]
    assert found.select("meta[name=viewport]") and not found.select("[href]")
    for image in found.select("img"):
        assert image["src"].startswith("data:") and image["alt"] and image.parent.figcaption.text
    assert "'<i>note' (dropped)" in found.text
    assert re.search(r"a sample of 30 rows.*\(L1\).*Manhattan.*C = 3,", found.text)
    assert [term.code.text for term in found.select("dt")] == ["svm_mm", "L0", "auto", "L1", "L"]


def test_a_model_that_learnt_nothing_is_named_first(tmp_path):
    found = read_page(tmp_path, {"svm_mm": {"C": [1]}}, informative=False, repeats=1)
    first, second = (line.text for line in found.select(".verdict"))
    assert "learnt nothing" in first and "one repeat is too few" in second


def test_a_page_with_no_coupled_model_says_so(tmp_path):
    found = read_page(tmp_path, {"logistic": {"C": [2]}})
    assert "no coupled model" in found.select_one(".verdict").text
    assert "C = 2," in found.text and "free to couple" not in found.text


@pytest.mark.parametrize(("standard", "gain"), [(4e-4, 2e-4), (-4e-4, 8e-4), (5e-4, 1e-3)])
def test_the_two_scores_and_their_difference_agree(results_of, standard, gain):
    wobble = 0.01 * np.resize([1, -1], 50)
    results = results_of({"L0 I": standard, "auto auto": standard + gain + wobble})
    results.run["grid"] |= {"outer_folds": 5, "inner_folds": 3}
    sentence = report.verdict(results).paragraphs[1]
    before, after, change = re.findall(r"[-+]?\d+\.\d", sentence)[:3]
    assert float(after) - float(before) == pytest.approx(float(change))
    assert [cell[:4] for cell in report.paper_table(results).cells["accuracy (%)"]] == [
        before,
        after,
    ]
    assert report.comparison_table(results).cells["change"].item() == change


def test_every_built_in_code_has_a_plain_name():
    assert set(MODELS) <= set(names.MODELS) and set(LOSSES) <= set(names.LOSSES)
    assert set(KINDS) - {"I"} <= set(names.KINDS) and set(CONTROLS) <= set(names.CONTROLS)
