"""Imports point one way: from the shell to the experiment, the method and the plumbing."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import floss

PACKAGE = Path(__file__).parents[1] / "floss"
SHELL = ("data", "suite", "report", "command", "cli", "notebook", "__main__")
FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports(file):
    """The package's modules that a file imports, inside its functions too."""
    found = set()
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in FILES else node.module for name in names}
    return found & set(FILES)


def layer(module):
    part = f"{module}.".split(".")[1]
    if part in ("", *SHELL):
        return 3
    return {"_util": 0, "experiment": 2, "ncv": 2}.get(part, 1)


GRAPH = {module: imports(file) for module, file in FILES.items()}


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
