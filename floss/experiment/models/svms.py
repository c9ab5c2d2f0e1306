"""Every SVM and SVR: standard, coupled or convex."""

from collections import defaultdict
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floss._util.decisions import classify, vote
from floss._util.distances import pieces
from floss.experiment.models.model import Candidate, Fold, Grid, Model, Prediction
from floss.experiment.variants import Variant
from floss.losses import coupled_loss_names
from floss.solvers.fit import Fit, check_rows, fit_machines, kernel_of, memory_bound
from floss.solvers.settings import MMOptions, SVMOptions, SwarmOptions
from floss.svm import FlossSVC, FlossSVR

# Candidates share the held-out kernel, up to about this many pairs of classes at a time.
OUTPUTS_AT_ONCE = 256
LESS_MEMORY = (
    "Set f_nearest (nearest in a grid's coupling) to 10, say, with the paper's losses, or use mlp "
    "with a batch_size, which are both linear in the rows, or use a sample of them"
)
# At their ends the model is nearly a constant or has a hard margin, the kernel is nearly linear or
# the identity, and S is nearly the standard loss's or F itself.
LIMITS = {"C": (0.01, 1e7), "gamma_scale": (0.005, 100.0), "f_strength": (1.0, 100.0)}


class Machines(Model):
    """The candidates of a fold share their kernels, their F and their starting points.

    So the estimators here only hold options: they all go to `fit_machines` at once.
    """

    def estimator(self, params: dict[str, Any]) -> FlossSVC | FlossSVR:
        return FlossSVR(**params) if self.regression else FlossSVC(**params)

    def fit_and_predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        settings = [fold.params_of(candidate) for candidate in candidates]
        machines = [self.estimator(params) for params in settings]
        fits = _fit_all(fold, machines)
        outputs = _held_out_outputs(fold, machines, fits)
        predictions = []
        for index, params in enumerate(settings):
            if self.regression:
                decisions, predicted = None, fold.in_target_units(outputs[index][:, 0])
            else:
                decisions = vote(outputs[index], len(fold.classes))
                predicted = classify(decisions)
            fit = fits[index]
            predictions.append(
                Prediction(
                    predicted, params, decisions, converged=fit.converged, cut_short=fit.cut_short
                )
            )
        return predictions

    def offers(self, method: str, candidates: list[Candidate]) -> bool:
        return method == "decision_function"

    def memory(self, class_sizes: list[int], candidates: list[Candidate]) -> tuple[float, str]:
        machines = [self.sketch(candidate) for candidate in candidates]
        largest_pair = sum(sorted(class_sizes)[-2:])  # each pair of classes is fitted alone
        check_rows(largest_pair, machines)
        return memory_bound(largest_pair, machines), LESS_MEMORY

    def warm_up(self, grid: Grid) -> None:
        super().warm_up(grid)
        _compile_solvers()


def _fit_all(fold: Fold, machines: list[FlossSVC | FlossSVR]) -> dict[int, Fit]:
    """Each machine's fit, by its index. Those with equal class weights are fitted together."""
    class_weights = [getattr(machine, "class_weight", None) for machine in machines]
    with_equal_weights = defaultdict(list)
    for index, class_weight in enumerate(class_weights):
        with_equal_weights[repr(class_weight)].append(index)
    fits: dict[int, Fit] = {}
    for indices in with_equal_weights.values():
        train = fold.weighted(class_weights[indices[0]])
        together = fit_machines(train, [machines[index] for index in indices], fold.seed)
        fits.update(zip(indices, together, strict=True))
    return fits


def _held_out_outputs(
    fold: Fold, machines: list[FlossSVC | FlossSVR], fits: dict[int, Fit]
) -> dict[int, NDArray]:
    """Each machine's f(x), (m, pairs of classes), by its index."""
    by_kernel = defaultdict(list)
    for index, machine in enumerate(machines):
        by_kernel[kernel_of(machine)].append(index)
    pairs = len(fits[0].intercept)
    outputs = {}
    for kernel, indices in by_kernel.items():
        for piece in pieces(len(indices), 1 + OUTPUTS_AT_ONCE // pairs):
            coef = np.vstack([fits[index].coef for index in indices[piece]])
            sums = kernel.outputs(fold.held_out, fold.train.X, coef)
            for place, index in enumerate(indices[piece]):
                outputs[index] = (
                    sums[:, place * pairs : (place + 1) * pairs] + fits[index].intercept
                )
    return outputs


@cache
def _compile_solvers() -> None:
    FlossSVC(random_state=0).fit([[0.0], [1.0]], [0, 1])
    FlossSVR(random_state=0).fit([[0.0], [1.0]], [0, 1])


def _names(options: type) -> tuple[str, ...]:
    return tuple(option.name for option in fields(options) if option.init)


def _model(
    regression: bool,
    defaults: dict[str, list[Any]],
    fixed: dict[str, Any],
    solver_options: tuple[str, ...] = (),
    **rest: Any,
) -> Machines:
    """A grid may set the SVM's own options, and those of its solver, unless they are `fixed`."""
    optional = [name for name in _names(SVMOptions) if name not in fixed] + list(solver_options)
    if regression:
        defaults = defaults | {"epsilon": [0.1]}
    else:
        optional.append("class_weight")
    return Machines(defaults, tuple(optional), fixed, regression, limits=LIMITS, **rest)


def _standard(kernel: str, shape: dict[str, list[Any]], regression: bool = False) -> Machines:
    # The cap on iterations is the paper's.
    defaults: Grid = {"C": [0.1, 1.0, 10.0, 100.0], "max_iter": [100_000], **shape}
    return _model(regression, defaults, {"kernel": kernel, "loss": "L0"})


def _coupled(solver: str, options: tuple[str, ...], regression: bool = False) -> Machines:
    losses = coupled_loss_names(regression, solver)
    rest = {"losses": tuple(losses), "solver": solver, "leads": solver != "pso"}
    return _model(regression, COUPLED, {"solver": solver}, options, **rest)


def _convex(regression: bool = False) -> Machines:
    losses = coupled_loss_names(regression, "convex")
    defaults = COUPLED | {"f_strength": [1.0, 10.0]}
    rest: dict[str, Any] = {"standard": Variant("squared"), "losses": tuple(losses), "leads": True}
    return _model(regression, defaults, {}, solver="convex", **rest)


# A user's own solver takes the swarm's place.
SWARM = (*_names(SwarmOptions), "solver")
WIDTHS = {"gamma_scale": [0.1, 0.4, 1.6]}
COUPLED: dict[str, list[Any]] = {"C": [0.1, 1.0, 10.0], "kernel": ["rbf"], **WIDTHS}
MODELS: dict[str, Model] = {
    "svm_linear": _standard("linear", {}),
    "svm_poly": _standard("poly", {"gamma_scale": [1.0], "degree": [2, 3], "coef0": [1.0]}),
    "svm_rbf": _standard("rbf", WIDTHS),
    "svm_pso": _coupled("pso", SWARM),
    "svm_mm": _coupled("mm", _names(MMOptions)),
    "svm_gradient": _coupled("gradient", ("max_steps",)),
    "svm_convex": _convex(),
    "svr_rbf": _standard("rbf", WIDTHS, regression=True),
    "svr_pso": _coupled("pso", SWARM, regression=True),
    "svr_mm": _coupled("mm", _names(MMOptions), regression=True),
    "svr_gradient": _coupled("gradient", ("max_steps",), regression=True),
    "svr_convex": _convex(regression=True),
}
