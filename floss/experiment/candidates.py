"""Expand a resolved grid into candidates, in the order that breaks ties.

The standard loss comes first. Then come F kinds, widths and losses as the grid lists them, and
within each the model's settings in the order of scikit-learn's `ParameterGrid`.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from floss.experiment.families import Candidate
from floss.experiment.models import model_named
from floss.experiment.task import Variant

STANDARD: Variant = ("L0", "I")
AUTO: Variant = ("auto", "auto")
SQRT: Variant = ("L3", "I:sqrt")
CONTROLS = ("shuffled", "row_sums", "sqrt")
MAX_CANDIDATES = 20_000


def name_of(option: Any) -> str:
    return option if isinstance(option, str) else getattr(option, "__name__", type(option).__name__)


def expand(grid: dict[str, Any], name: str) -> tuple[list[Candidate], dict[Variant, list[int]]]:
    """A model's candidates, and the indices that each row of the results may choose from."""
    model, settings = model_named(name), dict(grid["models"][name])
    fixed = model.fixed | {key: settings.pop(key) for key in ["estimator"] if key in settings}
    standard = _standard_settings(grid, name, settings)
    settings.pop("C_l0", None)
    extra = {"loss": "L0"} if model.coupled else {}
    candidates = [fixed | point | extra for point in ParameterGrid(standard)]
    variants = defaultdict(list, {STANDARD: list(range(len(candidates)))})
    if not model.coupled:
        return candidates, dict(variants)

    variants[AUTO] = list(variants[STANDARD])
    for rows, coupling in _couplings(grid["coupling"]):
        # √e alone is rescaled by nothing, so like L0 it gets the wide range of C.
        points = ParameterGrid(standard if rows == [SQRT] else settings)
        for row in rows:
            variants[row] += range(len(candidates), len(candidates) + len(points))
        candidates += [fixed | point | coupling for point in points]
    return candidates, dict(variants)


def check_size(grid: dict[str, Any]) -> None:
    """Count without expanding, so that a huge grid is refused at once."""
    coupling = grid["coupling"]
    widths = coupling.get("neighbours") or coupling["gamma"]
    variants = len(coupling["losses"]) * len(coupling["kinds"]) * len(widths)
    variants *= 1 + len(coupling.get("controls", []))
    for name, settings in grid["models"].items():
        searched = {key: values for key, values in settings.items() if key != "estimator"}
        count = math.prod(map(len, _standard_settings(grid, name, searched).values()))
        if model_named(name).coupled:
            count += variants * math.prod(len(searched[key]) for key in searched if key != "C_l0")
        if count > MAX_CANDIDATES:
            raise ValueError(
                f"grid.models.{name}: {count:,} candidates, and the limit is {MAX_CANDIDATES:,}. "
                "List fewer values."
            )


def _standard_settings(grid: dict[str, Any], name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Coupling rescales C, so a coupled SVM's L0 row gets a C grid that spans that too.

    It has four values a decade, from a third of the least C to the greatest C times the largest
    row sum that F can be expected to have.
    """
    model, standard = model_named(name), dict(settings)
    if not model.coupled or "C" not in settings:
        return standard
    reach = max(32, 1 + max(grid["coupling"].get("neighbours", [0])))
    low, high = min(settings["C"]) / 3, max(settings["C"]) * reach
    quarters = np.arange(np.floor(4 * np.log10(low)), np.ceil(4 * np.log10(high)) + 1)
    dense = sorted({*settings["C"], *(float(f"{10 ** (q / 4):.3g}") for q in quarters)})
    standard["C"] = standard.pop("C_l0", dense)
    return standard


def _couplings(section: dict[str, Any]) -> Iterator[tuple[list[Variant], Candidate]]:
    """Each distinct coupling, with the rows that it serves. L2 and L5 are one function."""
    names = defaultdict(list)
    for loss in section["losses"]:
        if loss != "L0":
            names["L5" if loss == "L2" and "L5" in section["losses"] else loss].append(loss)
    width = "neighbours" if "neighbours" in section else "f_gamma"
    widths = [{width: value} for value in section.get("neighbours") or section["gamma"]]
    controls = section.get("controls", [])
    for kind in section["kinds"]:
        for scale, loss in product([{}] if kind == "I" else widths, names):
            coupling = {"loss": loss, "f_kind": kind, **scale, "f_normalize": section["normalize"]}
            yield [*((name_of(alias), name_of(kind)) for alias in names[loss]), AUTO], coupling
            for control in controls:
                if control != "sqrt" and kind != "I":
                    row = (name_of(loss), f"{name_of(kind)}:{control}")
                    yield [row], coupling | {"control": control}
    if "sqrt" in controls:
        yield [SQRT], {"loss": "L3", "f_kind": "I", "control": "sqrt"}
