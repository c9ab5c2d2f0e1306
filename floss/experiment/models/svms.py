"""Every SVM and SVR: standard, coupled or convex."""

from collections import defaultdict
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floss._util.decisions import classify, vote
from floss._util.distances import pieces
from floss.experiment.models.model import Candidate, Fold, Model, Prediction
from floss.experiment.variants import Variant
from floss.losses import ConvexLoss, RootLoss, loss_names
from floss.solvers.fit import Fit, fit_machines, kernel_of, memory_bound
from floss.solvers.settings import MMOptions, SVMOptions, SwarmOptions
from floss.svm import FlossSVC, FlossSVR

# Candidates share the held-out kernel, up to about this many pairs of classes at a time.
OUTPUTS_AT_ONCE = 256
LESS_MEMORY = (
    "Set f_nearest (nearest in a grid's coupling) to 10, say, with the paper's losses, or use mlp "
    "with a batch_size, which are both linear in the rows, or use a sample of them"
)


class Machines(Model):
    def estimator(self, params: dict[str, Any]) -> Any:
        return (FlossSVR if self.regression else FlossSVC)(**params)

    def predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        settings = [fold.absolute(candidate) for candidate in candidates]
        machines = [self.estimator(params) for params in settings]
        by_weight, by_kernel = defaultdict(list), defaultdict(list)
        for index, params in enumerate(settings):
            by_weight[repr(params.get("class_weight"))].append(index)
            by_kernel[kernel_of(machines[index])].append(index)

        fits: dict[int, Fit] = {}
        for indices in by_weight.values():
            train = fold.weighted(settings[indices[0]].get("class_weight"))
            found = fit_machines(train, [machines[index] for index in indices], fold.seed)
            fits |= dict(zip(indices, found, strict=True))

        predictions = {}
        for kernel, indices in by_kernel.items():
            for piece in pieces(len(indices), 1 + OUTPUTS_AT_ONCE // len(fits[0].solutions)):
                coef = np.vstack([fits[index].coef for index in indices[piece]])
                sums = kernel.outputs(fold.held_out, fold.train.X, coef).T
                parts = sums.reshape(len(indices[piece]), -1, sums.shape[1])
                for index, part in zip(indices[piece], parts, strict=True):
                    predictions[index] = self._decide(fold, part.T, fits[index], settings[index])
        return [predictions[index] for index in range(len(candidates))]

    def _decide(self, fold: Fold, sums: NDArray, fit: Fit, params: dict[str, Any]) -> Prediction:
        outputs = sums + fit.intercept
        scores = outputs[:, 0] if self.regression else vote(outputs, len(fold.classes))
        predicted = scores if self.regression else classify(scores)
        return Prediction(predicted, scores, params, fit.converged)

    def memory(self, sizes: list[int], candidates: list[Candidate]) -> tuple[float, str]:
        """Each pair of classes is fitted alone."""
        return memory_bound(sum(sorted(sizes)[-2:]), self._outlines(candidates)), LESS_MEMORY

    def _outlines(self, candidates: list[Candidate]) -> list[Any]:
        """Without data the widths are relative, which still tells different ones apart."""
        names = {"gamma_scale": "gamma", "neighbours": "f_gamma"}
        return [self.estimator({names.get(k, k): v for k, v in c.items()}) for c in candidates]

    def growth(self, candidates: list[Candidate]) -> float:
        return 2.0

    def warm_up(self) -> None:
        _compile_solvers()


@cache
def _compile_solvers() -> None:
    FlossSVC(random_state=0).fit([[0.0], [1.0]], [0, 1])
    FlossSVR(random_state=0).fit([[0.0], [1.0]], [0, 1])


# The cap on iterations is the paper's.
STANDARD: dict[str, list[Any]] = {"C": [0.1, 1.0, 10.0, 100.0], "max_iter": [100_000]}
WIDTHS = {"gamma_scale": [0.1, 0.4, 1.6]}
COUPLED = {"C": [0.1, 1.0, 10.0], "kernel": ["rbf"]} | WIDTHS
POLY = {"gamma_scale": [1.0], "degree": [2, 3], "coef0": [1.0]}
STRENGTHS = {"f_strength": [1.0, 10.0]}
# At their ends the model is nearly a constant or has a hard margin, the kernel is nearly linear or
# the identity, and S is nearly the standard loss's or F itself.
LIMITS = {"C": (0.01, 1e4), "gamma_scale": (0.005, 100.0), "f_strength": (1.0, 100.0)}


def _machines(
    regression: bool, defaults: dict[str, Any], fixed: dict[str, Any], *options: Any, **rest: Any
) -> Model:
    """A grid may set the fields of each of the `options` classes."""
    names = [f.name for group in (SVMOptions, *options) for f in fields(group) if f.init]
    names += ["class_weight"] * (not regression)
    optional = tuple(name for name in names if name not in fixed)
    tube = {"epsilon": [0.1]} if regression else {}
    return Machines(defaults | tube, optional, fixed, regression, limits=LIMITS, **rest)


def _standard(kernel: str, shape: dict[str, Any], regression: bool = False) -> Model:
    return _machines(regression, STANDARD | shape, {"kernel": kernel, "loss": "L0"})


def _coupled(solver: str, options: Any, regression: bool = False) -> Model:
    losses, leads = tuple(loss_names(regression, RootLoss)[1:]), solver == "mm"
    return _machines(regression, COUPLED, {"solver": solver}, options, losses=losses, leads=leads)


def _convex(regression: bool = False) -> Model:
    standard, *losses = loss_names(regression, ConvexLoss)
    rows = {"standard": Variant(standard), "losses": tuple(losses), "leads": True}
    return _machines(regression, COUPLED | STRENGTHS, {}, **rows)


MODELS = {
    "svm_linear": _standard("linear", {}),
    "svm_poly": _standard("poly", POLY),
    "svm_rbf": _standard("rbf", WIDTHS),
    "svm_pso": _coupled("pso", SwarmOptions),
    "svm_mm": _coupled("mm", MMOptions),
    "svm_convex": _convex(),
    "svr_rbf": _standard("rbf", WIDTHS, regression=True),
    "svr_pso": _coupled("pso", SwarmOptions, regression=True),
    "svr_mm": _coupled("mm", MMOptions, regression=True),
    "svr_convex": _convex(regression=True),
}
