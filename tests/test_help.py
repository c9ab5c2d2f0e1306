"""`help()` is the manual: each public name documents its parameters, and has an example."""

import doctest
import inspect
import re

import pytest

import floss
from floss import notebook, report
from floss.experiment.results import Results

PUBLIC = {name: getattr(floss, name) for name in floss.__all__} | {"Results": Results}
PUBLIC |= {f"report.{name}": getattr(report, name) for name in report.__all__}
STEPS = {f"notebook.{name}": getattr(notebook, name) for name in notebook.__all__}
# A sentence may do for a small step of a notebook.
PUBLIC |= {name: step for name, step in STEPS.items() if "Parameters\n" in inspect.getdoc(step)}


def section(docstring, title):
    """The text under a numpydoc heading, or "" if there is none."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.M)
    return "".join(
        text for name, text in zip(parts[1::2], parts[2::2], strict=True) if name == title
    )


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_documented_and_no_other(name):
    docstring = inspect.getdoc(PUBLIC[name])
    entries = section(docstring, "Attributes" if name == "Results" else "Parameters")
    lines = re.findall(r"^(\S[^:\n]*)", entries, re.M)
    documented = {word.strip(" *\\") for line in lines for word in line.split(",")}
    parameters = set(inspect.signature(PUBLIC[name]).parameters)
    assert documented >= parameters if name == "Results" else documented == parameters


@pytest.mark.parametrize("name", PUBLIC)
def test_it_says_what_it_gives(name):
    docstring = inspect.getdoc(PUBLIC[name])
    if inspect.isclass(PUBLIC[name]):
        assert section(docstring, "Attributes") or name in ("Loss", "FLoss")
    elif inspect.signature(PUBLIC[name]).return_annotation not in (None, "None"):
        assert section(docstring, "Returns")


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    # As if pasted into a new notebook, with nothing imported.
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(example)
    assert runner.tries and not runner.failures


@pytest.mark.parametrize("name", PUBLIC)
def test_its_signature_leaves_room_for_the_explanation(name):
    """Shift-Tab opens with the signature, in which an evaluated ArrayLike takes 400 characters."""
    assert "_SupportsArray" not in str(inspect.signature(PUBLIC[name]))
