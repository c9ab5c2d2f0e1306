"""Imports point one way: each layer imports only from those before it."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import floss

PACKAGE = Path(__file__).parents[1] / "floss"
LAYERS = [
    "_util",
    "similarity losses coupling pso svm network solvers nets",
    "experiment ncv",
    "verdicts data",
    "report",
    "runs",
    "suite command cli notebook __main__ __init__",
]
LAYER_OF = {part: place for place, parts in enumerate(LAYERS) for part in parts.split()}
# Pickles pin Results in experiment/, so its methods import what saves and shows it when called.
RESULTS = "floss.experiment.results"
FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports(module, file):
    """The package's modules that a file imports, inside its functions too."""
    tree = ast.parse(file.read_text("utf-8"))
    found = set()
    for node in tree.body if module == RESULTS else ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in FILES else node.module for name in names}
    return found & set(FILES)


def layer(module):
    return LAYER_OF[f"{module}.__init__".split(".")[1]]


GRAPH = {module: imports(module, file) for module, file in FILES.items()}


def test_no_layer_imports_a_later_one():
    assert [(a, b) for a in GRAPH for b in GRAPH[a] if layer(b) > layer(a)] == []


def test_there_is_no_import_circle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(FILES)


def test_no_two_files_share_a_name():
    names = Counter(file.name for file in FILES.values() if file.name != "__init__.py")
    assert [name for name, count in names.items() if count > 1] == []


def test_the_map_in_the_package_names_its_whole_top_level():
    top = {module.split(".")[1] for module in FILES if "." in module} - {"__main__"}
    assert [name for name in top if not re.search(rf"\b{name}(\.py|/)", floss.__doc__)] == []
