"""Expand a resolved grid into candidates, in the order that breaks ties.

The standard loss comes first. Then come kinds of F, widths and losses as the grid lists them, and
within each the model's settings in the order of scikit-learn's `ParameterGrid`.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from sklearn.model_selection import ParameterGrid

from floss.experiment.models import model_named
from floss.experiment.models.model import Candidate, Grid, Model
from floss.experiment.variants import AUTO, PLACEBO, SQRT, Variant
from floss.losses import name_of
from floss.similarity import WITHOUT_WIDTH


def expand(grid: Grid, name: str) -> tuple[list[Candidate], dict[Variant, list[int]]]:
    """A model's candidates, and for each of its variants the indices that it may choose from."""
    model = model_named(name)
    settings = dict(grid["models"][name])
    if "estimator" in settings:
        settings["estimator"] = [settings["estimator"]]
    points = [model.fixed | point for point in ParameterGrid(settings)]
    if not model.losses:
        return points, {model.standard: list(range(len(points)))}

    settings.pop("f_strength", None)  # which means nothing without F
    standard = {"loss": model.standard.loss}
    candidates = [model.fixed | point | standard for point in ParameterGrid(settings)]
    variants = defaultdict(list)
    # A variant that tunes its loss is free to keep the standard one.
    for variant in (model.standard, *_tuned_variants(grid)):
        variants[variant] = list(range(len(candidates)))
    for coupling, choosers in _couplings_and_choosers(grid, model):
        for variant in choosers:
            variants[variant] += range(len(candidates), len(candidates) + len(points))
        candidates += [point | coupling for point in points]
    return candidates, dict(variants)


def _tuned_variants(grid: Grid) -> list[Variant]:
    """`auto`, its placebo and any other control of it, and the grid's extra rows."""
    variants = [AUTO, PLACEBO]
    if "row_sums" in grid["coupling"].get("controls", []):
        variants.append(PLACEBO._replace(control="row_sums"))
    return variants + [Variant(name, AUTO.kind) for name in grid.get("extra", {})]


def _couplings_and_choosers(grid: Grid, model: Model) -> Iterator[tuple[Candidate, list[Variant]]]:
    """Each coupling, with the variants that may choose it. Those that share an F are adjacent."""
    section = grid["coupling"]
    controls = section.get("controls", [])
    for coupling in _couplings(section, model):
        yield coupling, _variants(coupling, section)
        for control in ("shuffled", "row_sums"):
            choosers = _controls(coupling, control, controls) + _placebo(control, controls)
            if choosers:
                yield coupling | {"control": control}, choosers
    if SQRT.control in controls and model.suits(SQRT.loss):
        yield {"loss": SQRT.loss, "f_kind": SQRT.kind, "control": SQRT.control}, [SQRT]
    for name, extra in grid.get("extra", {}).items():
        for coupling in _couplings(extra, model):
            yield coupling, [Variant(name, AUTO.kind)]


def _variants(coupling: Candidate, section: Grid) -> list[Variant]:
    """A coupling serves the variant of its own loss and kind, and `auto`."""
    names = [name_of(coupling["loss"])]
    if coupling["loss"] == "L5":  # which is fitted for L2 too
        names = [loss for loss in section["losses"] if loss in ("L2", "L5")] or ["L2", "L5"]
    return [*(Variant(name, name_of(coupling["f_kind"])) for name in names), AUTO]


def _controls(coupling: Candidate, control: str, listed: list[str]) -> list[Variant]:
    """Under a control that the grid lists, it serves that control of its own loss and kind."""
    if control not in listed or coupling["f_kind"] == "I":
        return []
    return [Variant(name_of(coupling["loss"]), name_of(coupling["f_kind"]), control)]


def _placebo(control: str, listed: list[str]) -> list[Variant]:
    """It serves that control of `auto` too. The shuffled one, the placebo, is always run."""
    if control == PLACEBO.control or control in listed:
        return [PLACEBO._replace(control=control)]
    return []


def _couplings(section: Grid, model: Model) -> Iterator[Candidate]:
    """Each distinct choice of a loss and an F in a grid's `coupling`, or in an extra row."""
    losses = model.coupled_losses(section["losses"])
    if "L5" in losses:  # L2 is the same function
        losses = list(dict.fromkeys("L5" if loss == "L2" else loss for loss in losses))
    if "neighbours" in section:
        widths = [{"neighbours": count} for count in section["neighbours"]]
    else:
        widths = [{"f_gamma": gamma} for gamma in section["gamma"]]
    cuts = [{"f_nearest": count} if count else {} for count in section.get("nearest", [None])]
    for kind in section["kinds"]:
        for width, cut, loss in product([{}] if kind in WITHOUT_WIDTH else widths, cuts, losses):
            yield {
                "loss": loss,
                "f_kind": kind,
                **width,
                "f_normalize": section["normalize"],
                **cut,
            }
