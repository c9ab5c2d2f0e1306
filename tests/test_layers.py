"""Imports point one way: from the shell to the experiment to the method."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "floss"
SHELL = ("data", "report", "command", "cli", "notebook", "studies", "bundled", "__main__")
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
    return 2 if part in ("", *SHELL) else int(part == "experiment")


GRAPH = {module: imports(file) for module, file in FILES.items()}


def test_no_layer_imports_a_later_one():
    assert [(a, b) for a in GRAPH for b in GRAPH[a] if layer(b) > layer(a)] == []


def test_there_is_no_import_circle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(FILES)
