"""Print pip constraints: each lower bound in pyproject.toml, and the usual pins for the rest."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

TOP = Path(__file__).parents[1]
# Their pins are too new for the oldest numba and jupyter-client, so pip chooses.
FREE = ["llvmlite", "nbclient"]


def by_name(lines: list[str]) -> dict[str, str]:
    return {canonicalize_name(Requirement(line).name): line for line in lines}


project = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]
bounds = by_name(project["dependencies"] + project["optional-dependencies"]["dask"])
del bounds["torch"]  # A second torch is gigabytes, so its bound goes untested.
lines = (line.partition("#")[0] for line in (TOP / "constraints.txt").read_text().splitlines())
pins = by_name([line for line in lines if line])
for name, line in (pins | bounds).items():
    if name not in FREE:
        print(line.replace(">=", "=="))
