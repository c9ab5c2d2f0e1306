"""report.html."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.pipeline import make_pipeline

import floss
from floss import notebook
from floss._util.options import CONTROLS
from floss.experiment.models import MODELS
from floss.losses import LOSSES
from floss.report import names
from floss.report.page import page
from floss.similarity import KINDS


def read_page(tmp_path, models, informative=True, kept=None, **grid):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)).round(3), columns=["a", "<i>note", "noise"])
    frame["<b>y"] = np.where(frame["a" if informative else "<i>note"] > 0, "p", "q")
    frame.to_csv(tmp_path / "R&D.csv", index=False)
    table = notebook.load_table(tmp_path / "R&D.csv", drop="<I>NOTE")
    coupling = {"losses": ["L1"], "kinds": ["L"], "neighbours": [2]}
    grid = {"repeats": 2, "outer_folds": 3, "coupling": coupling, "models": models} | grid
    grid |= {"inner_folds": 2, "widen": False}
    results = floss.nested_cv(table.X, table.y, grid, progress=False)
    text = page(results, table, kept or notebook.fit_chosen(table.X, table.y, results))
    return BeautifulSoup(text, "html.parser")


@pytest.mark.slow
def test_the_page_opens_with_the_verdict_and_travels_alone(tmp_path):
    models = {"svm_mm": {"C": [3], "gamma_scale": [1]}}
    kept = make_pipeline(floss.FlossSVC(loss="L1", f_kind="L", C=3))
    html = read_page(tmp_path, models, kept=kept, rows=30)
    title, task, verdict, figure = html.body.find_all(recursive=False)[:4]
    assert "R&D" in title.text and "'<b>y'" in task.text and not html.select("b, i, script")
    assert verdict["class"] == ["verdict"] and "when free to couple" in figure.img["alt"]
    assert html.select("meta[name=viewport]") and not html.select("[href]")
    for image in html.select("img"):
        assert image["src"].startswith("data:") and image["alt"] and image.parent.figcaption.text
    assert "'<i>note' (dropped)" in html.text
    assert re.search(r"a sample of 30 rows.*\(L1\).*Manhattan.*C = 3,", html.text)
    codes = [code.text for code in html.select("td[data-label=code]")]
    assert codes == ["svm_mm", "L0", "auto", "placebo", "L1", "L", "shuffled"]
    assert "matched" not in html.text
    assert "is 'p' or 'q'" in task.text
    for folded in html("details"):
        folded.decompose()
    assert f"floss {floss.__version__}, with seed 0 and 2 repeats" in html.text
    assert "arXiv 2608.14288v1" in html.text and "balanced accuracy" not in html.text


@pytest.mark.slow
def test_a_model_no_better_than_a_guess_is_named_first(tmp_path):
    html = read_page(tmp_path, {"svm_mm": {"C": [1]}}, informative=False, repeats=1)
    first, second = (line.text for line in html.select(".verdict"))
    assert "than a guess" in first and "one repeat is too few" in second


@pytest.mark.slow
def test_a_page_with_no_coupled_model_says_so(tmp_path):
    html = read_page(tmp_path, {"logistic": {"C": [2]}})
    assert "no coupled model" in html.select_one(".verdict").text
    assert "C = 2," in html.text and "free to couple" not in html.text


def test_every_built_in_code_has_a_plain_name():
    assert set(MODELS) <= set(names.MODELS) and set(LOSSES) <= set(names.LOSSES)
    assert set(KINDS) - {"I"} <= set(names.KINDS) and set(CONTROLS) <= set(names.CONTROLS)
