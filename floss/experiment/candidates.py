"""Expand a resolved grid into candidates, in the order that breaks ties.

The standard loss comes first. Then come F kinds, widths and losses as the grid lists them, and
within each the model's settings in the order of scikit-learn's `ParameterGrid`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from sklearn.model_selection import ParameterGrid

from floss.experiment.models import model_named
from floss.experiment.models.model import Candidate, Model
from floss.experiment.variants import AUTO, PLACEBO, SQRT, Variant
from floss.losses import name_of
from floss.similarity import WITHOUT_WIDTH

MAX_CANDIDATES = 20_000
# A coupling's settings, after the variants that may choose it.
Served = tuple[list[Variant], Candidate]


def expand(grid: dict[str, Any], name: str) -> tuple[list[Candidate], dict[Variant, list[int]]]:
    """A model's candidates, and the indices that each of its variants may choose from."""
    model, (standard, coupled) = model_named(name), _settings(grid, name)
    extra = {"loss": model.standard.loss} if model.losses else {}
    candidates = [model.fixed | point | extra for point in ParameterGrid(standard)]
    variants = defaultdict(list, {model.standard: list(range(len(candidates)))})
    if not model.losses:
        return candidates, dict(variants)

    for row in (AUTO, *_auto_controls(grid).values(), *_extra_rows(grid)):
        variants[row] = list(variants[model.standard])
    for rows, coupling in _all_couplings(grid, model):
        # √e alone is rescaled by nothing, so like L0 it gets the wide range of C.
        points = ParameterGrid(standard if rows == [SQRT] else coupled)
        for row in rows:
            variants[row] += range(len(candidates), len(candidates) + len(points))
        candidates += [model.fixed | point | coupling for point in points]
    return candidates, dict(variants)


def check_size(grid: dict[str, Any]) -> None:
    """Count without expanding, so that a huge grid is refused at once."""

    def couplings(section: dict[str, Any], model: Model, controls: Iterable[str] = ()) -> int:
        count = len(section["kinds"]) * len(section.get("neighbours") or section["gamma"])
        count *= len(section.get("nearest", [None])) * len(_losses(section, model))
        return count * (1 + len({*section.get("controls", []), *controls}))

    for name in grid["models"]:
        model = model_named(name)
        standard, coupled = (math.prod(map(len, s.values())) for s in _settings(grid, name))
        count = standard + coupled * couplings(grid["coupling"], model, _auto_controls(grid))
        count += coupled * sum(couplings(extra, model) for extra in _extra_rows(grid).values())
        if count > MAX_CANDIDATES:
            raise ValueError(
                f"grid.models.{name}: {count:,} candidates, and the limit is {MAX_CANDIDATES:,}. "
                "List fewer values."
            )


def _settings(grid: dict[str, Any], name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values that the standard row searches, and those that each coupling does.

    Coupling rescales C, so a coupled SVM's standard row gets a C grid that spans that too. It has
    four values a decade, from a third of the least C to the greatest C times the largest row sum
    that F can be expected to have. In a matched grid G is scaled instead, and the rows share one C.
    """
    listed = grid["models"][name]
    coupled = {k: [v] if k == "estimator" else v for k, v in listed.items() if k != "C_l0"}
    if not model_named(name).losses or "C" not in listed:
        return coupled, coupled
    standard = {key: values for key, values in coupled.items() if key != "f_strength"}
    return standard, coupled


def _losses(section: dict[str, Any], model: Model) -> list[Any]:
    """The coupled losses that a model tries."""
    listed = [loss for loss in section["losses"] if model.suits(loss)] or model.losses
    return [loss for loss in listed if loss != model.standard.loss]


def _auto_controls(grid: dict[str, Any]) -> dict[str, Variant]:
    """In a matched grid, `auto` is searched again with F shuffled, and under any other control."""
    names: list[Any] = [PLACEBO.control, *grid["coupling"].get("controls", [])]
    rows = {name: PLACEBO._replace(control=name) for name in names if name != SQRT.control}
    return rows


def _extra_rows(grid: dict[str, Any]) -> dict[Variant, dict[str, Any]]:
    return {Variant(name, AUTO.kind): section for name, section in grid.get("extra", {}).items()}


def _all_couplings(grid: dict[str, Any], model: Model) -> Iterator[Served]:
    """The grid's own couplings, with the placebo's, and then those of its extra rows."""
    yield from _couplings(grid["coupling"], model, _auto_controls(grid))
    for row, extra in _extra_rows(grid).items():
        yield from (([row], coupling) for _, coupling in _couplings(extra, model, {}))


def _couplings(
    section: dict[str, Any], model: Model, tuned: dict[str, Variant]
) -> Iterator[Served]:
    """Each distinct coupling. `tuned` has the controls of `auto`. L2 and L5 are one function."""
    losses, names = _losses(section, model), defaultdict(list)
    for loss in losses:
        names["L5" if loss == "L2" and "L5" in losses else loss].append(name_of(loss))
    width = "neighbours" if "neighbours" in section else "f_gamma"
    widths = [{width: value} for value in section.get("neighbours") or section["gamma"]]
    cuts = [{} if n is None else {"f_nearest": n} for n in section.get("nearest", [None])]
    controls = section.get("controls", [])
    for kind in section["kinds"]:
        for scale, cut, loss in product([{}] if kind in WITHOUT_WIDTH else widths, cuts, names):
            coupling = {"loss": loss, "f_kind": kind, **scale, "f_normalize": section["normalize"]}
            coupling |= cut
            yield [*(Variant(name, name_of(kind)) for name in names[loss]), AUTO], coupling
            for control in dict.fromkeys([*controls, *tuned]):
                is_listed = control in controls and control != SQRT.control and kind != "I"
                rows = [Variant(name_of(loss), name_of(kind), control)] * is_listed
                rows += [tuned[control]] if control in tuned else []
                if rows:
                    yield rows, coupling | {"control": control}
    if SQRT.control in controls and model.suits(SQRT.loss):
        yield [SQRT], {"loss": SQRT.loss, "f_kind": SQRT.kind, "control": SQRT.control}
