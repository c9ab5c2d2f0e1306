import ast
import re
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from importlib.metadata import distributions, packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

import floss

TOP = Path(__file__).parents[1]
SETTINGS = tomllib.loads((TOP / "pyproject.toml").read_text())
TARGETS = re.findall(r"^\.PHONY:(.*)", (TOP / "Makefile").read_text(), re.M)[0].split()
# papermill starts the kernel, and pandas writes Markdown with tabulate.
INDIRECT = {"ipykernel", "tabulate"}


def specifiers(lines):
    parsed = [Requirement(line.partition("#")[0]) for line in lines if not line.startswith("#")]
    return {canonicalize_name(each.name): each.specifier for each in parsed}


REQUIRED = specifiers(SETTINGS["project"]["dependencies"])
EXTRAS = SETTINGS["project"]["optional-dependencies"]
OPTIONAL = specifiers(EXTRAS["dask"] + EXTRAS["study"])
del OPTIONAL["pandas"]  # which the extra only caps
PINS = specifiers((TOP / "constraints.txt").read_text().splitlines())


owners = cache(packages_distributions)


def imported(nodes_of):
    """The distributions that the wheel's modules import, in the nodes that `nodes_of` yields."""
    wheel = SETTINGS["tool"]["hatch"]["build"]["targets"]["wheel"]
    names = []
    for folder in wheel["only-include"]:
        for path in (TOP / folder).rglob("*.py"):
            for node in nodes_of(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    names.append(node.module)
    tops = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"floss"}
    return {canonicalize_name(owners().get(top, [top])[0]) for top in tops}


@pytest.mark.slow
def test_the_dependencies_are_what_is_imported():
    assert (imported(ast.walk) | INDIRECT) - OPTIONAL.keys() == REQUIRED.keys()


@pytest.mark.slow
def test_every_module_imports_without_the_extras():
    assert imported(ast.iter_child_nodes) - REQUIRED.keys() == set()


@pytest.mark.parametrize("name", REQUIRED | OPTIONAL)
def test_a_dependency_has_a_lower_bound_that_admits_its_pin(name):
    (bound,), (pin,) = (REQUIRED | OPTIONAL)[name], PINS[name]
    assert bound.operator in (">=", "==")
    assert pin.version in bound


@pytest.mark.slow
def test_the_pins_install_on_the_oldest_python():
    pythons = SpecifierSet(SETTINGS["project"]["requires-python"])
    (oldest,) = (bound for bound in pythons if bound.operator == ">=")
    needs = {
        each.name: SpecifierSet(each.metadata.get("Requires-Python", ""))
        for each in distributions()
        if (pin := PINS.get(canonicalize_name(each.name))) and each.version in pin
    }
    assert [name for name, python in needs.items() if oldest.version not in python] == []


def test_conda_is_given_the_same_bounds():
    *conda, pip = YAML(typ="safe").load((TOP / "environment.yml").read_text())["dependencies"]
    listed = specifiers(re.sub("-base", "", line) for line in conda if "python=" not in line)
    shared = listed.keys() & REQUIRED.keys()
    assert {name: listed[name] for name in shared} == {name: REQUIRED[name] for name in shared}
    assert f"torch{PINS['torch']}" in pip["pip"]


def make(folder, python, *targets):
    """Run make where the environment's Python is the given line of shell."""
    (folder / ".venv/bin").mkdir(parents=True)
    for name in ["Makefile", "pyproject.toml", "constraints.txt"]:
        shutil.copy(TOP / name, folder)
    for name in ["python", "pip"]:
        (folder / ".venv/bin" / name).write_text(f"#!/bin/sh\n{python}\n")
        (folder / ".venv/bin" / name).chmod(0o755)
    command = ["make", "VENV=.venv", *targets]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_every_target_works_in_an_oddly_named_folder(tmp_path):
    first_on_path = '[ "$(command -v python)" -ef .venv/bin/python ]'
    done = make(tmp_path / "Ann's $5 study", first_on_path, *TARGETS)
    assert done.returncode == 0, done.stderr


def test_make_explains_a_torch_that_cannot_be_installed(tmp_path):
    done = make(tmp_path, 'case "$*" in *torch*) exit 1; esac', "run")
    assert done.returncode != 0
    assert "docs/install.md" in done.stderr


def test_the_citation_names_this_version():
    assert YAML(typ="safe").load(TOP / "CITATION.cff")["version"] == floss.__version__
