"""Plain names for the models, losses and kinds of F, and a key to those in a run."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from floss.experiment.scores import Scores
from floss.experiment.variants import AUTO, BASELINES, NO_F, PLACEBO, Variant
from floss.report.display import Table

SVM = "a support vector machine"
SVR = "support vector regression"
MM = "solved by majorise-minimise: a series of standard fits, each with new weights on the rows"
PSO = "solved by the paper's particle swarm, a random search"
GRADIENT = "solved by following the gradient, which suits any loss"
CONVEX = "with squared errors, solved exactly"

# Each code has a name and a meaning. Any other code is a user's, and is shown as it is.
MODELS = {
    "majority": ("majority class", "ignores the features, and always answers the commonest class"),
    "mean": ("mean", "ignores the features, and always answers the mean"),
    "logistic": ("logistic regression", "a linear classifier"),
    "adaboost": ("AdaBoost", "a weighted vote of small decision trees"),
    "svm_linear": ("SVM, linear", f"{SVM} with a flat boundary"),
    "svm_poly": ("SVM, polynomial", f"{SVM} with a polynomial boundary"),
    "svm_rbf": ("SVM, Gaussian", f"{SVM} with a smooth, curved boundary"),
    "svm_mm": ("SVM, our solver", f"{SVM}, {MM}"),
    "svm_pso": ("SVM, paper's swarm", f"{SVM}, {PSO}"),
    "svm_convex": ("SVM, convex losses", f"{SVM} {CONVEX}"),
    "svm_gradient": ("SVM, gradient solver", f"{SVM}, {GRADIENT}"),
    "svr_rbf": ("SVR, Gaussian", f"{SVR} with a smooth curve"),
    "svr_mm": ("SVR, our solver", f"{SVR}, {MM}"),
    "svr_pso": ("SVR, paper's swarm", f"{SVR}, {PSO}"),
    "svr_convex": ("SVR, convex losses", f"{SVR} {CONVEX}"),
    "svr_gradient": ("SVR, gradient solver", f"{SVR}, {GRADIENT}"),
    "mlp": ("network", "a shallow neural network"),
    "mlp_regressor": ("regression network", "a shallow neural network that predicts a quantity"),
}
LOSSES = {
    "L0": ("standard", "couples nothing: each row's error counts by itself"),
    "squared": ("standard, squared", "couples nothing: adds up the squared errors"),
    "auto": ("free to couple", "tuning chose the loss and F, and could keep the standard loss"),
    "placebo": (
        "placebo",
        "the same tuning with a control for F, to show what searching alone gains",
    ),
    "own": ("its own", "whatever loss the estimator has"),
    "L1": ("within classes", "errors on similar rows of one class cost extra"),
    "L2": ("all pairs", "errors on similar rows cost extra, whatever their classes"),
    "L5": ("all pairs", "errors on similar rows cost extra, whatever their classes"),
    "L3": ("weighted roots", "the root of each error, weighted by its row's total similarity"),
    "L4": ("half across classes", "errors on similar rows cost extra, by half across classes"),
    "L6": ("across classes", "errors on similar rows of different classes cost extra"),
    "same_side": ("same side", "errors on similar rows cost extra if both are high, or both low"),
    "both_sides": ("both sides", "errors on similar rows cost extra, whether high or low"),
    "surcharge": ("surcharge", "squared errors cost more when similar rows share them"),
    "discount": ("discount", "squared errors cost less when similar rows share them"),
}
KINDS = {
    "R": ("Gaussian", "similarity fades quickly with distance, as a bell curve"),
    "Q": ("inverse square", "similarity fades slowly, as one over the squared distance"),
    "M": ("inverse distance", "similarity fades very slowly, as one over the distance"),
    "L": ("Manhattan", "similarity fades with the sum of the columns' absolute differences"),
    "same": ("equal values", "two rows are similar only if their values are equal"),
}
PAPERS_LOSSES = ("L0", "L1", "L2", "L3", "L4", "L5", "L6")
PAPERS_KINDS = ("R", "Q", "M", "L")
CONTROLS = {
    "shuffled": ("shuffled F", "a control in which F ties the wrong rows together"),
    "row_sums": ("weights alone", "a control that keeps only the weight which F gives each row"),
    "sqrt": ("roots alone", "a control that adds up the roots of the errors, with no F"),
    "identity": ("F = I", "a control in which your loss gets an F that ties no rows together"),
}
SETTINGS = {
    "gamma": "kernel γ",
    "gamma_scale": "kernel γ",
    "f_gamma": "γ of F",
    "f_strength": "strength of coupling",
    "n_estimators": "number of trees",
    "max_depth": "depth of tree",
}


def model_name(code: str) -> str:
    return _name(MODELS, code)


def loss_name(code: str) -> str:
    """The name of a loss, or of a control, which stands where a loss does in a comparison."""
    return _name(LOSSES | CONTROLS, "L5" if code == "L2=L5" else code)


def kind_name(code: str) -> str:
    return _name(KINDS, code)


def coded_loss_name(code: str) -> str:
    """The name of a loss, with the paper's code for it if it has one."""
    if code == "L2=L5":
        return f"{loss_name(code)} (L2, L5)"
    return f"{loss_name(code)} ({code})" if code in PAPERS_LOSSES else loss_name(code)


def coded_kind_name(code: str) -> str:
    """The name of a kind of F, with the paper's code for it if it has one."""
    return f"{kind_name(code)} ({code})" if code in PAPERS_KINDS else kind_name(code)


def guess_name(results: Scores) -> str:
    """What a model that ignores the features answers."""
    return "the mean" if results.run["data"]["task"] == "regression" else "the majority class"


def setting_name(code: str) -> str:
    """A setting's name with its code, which is what a reader would edit in the grid."""
    return f"{SETTINGS[code]} ({code})" if code in SETTINGS else code


def settings_in_words(values: Mapping[str, object]) -> str:
    """Such as "gamma = 2, alpha = 0.5"."""
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def rival_name(against: str | None) -> str:
    """What `pool` sets its rows against, in words."""
    if against is None:
        return "the standard loss"
    if against == "shuffled":
        return "the placebo"
    return f"the control “{loss_name(against)}”" if against in CONTROLS else model_name(against)


def auto_name(couples: bool) -> str:
    """The name of the `auto` row. It is not said to couple if no loss of its run uses F."""
    return loss_name(AUTO.loss) if couples else "free to choose"


def variant_name(loss: str, f_kind: str, *, couples: bool = True) -> str:
    """The name of a row of the results, without its model."""
    variant = Variant.from_columns(loss, f_kind)
    if variant == AUTO:
        return auto_name(couples)
    if variant in (*BASELINES, PLACEBO) or variant.kind == NO_F:
        return loss_name(loss)
    if variant.kind == AUTO.kind and variant.control:
        return f"{loss}, {loss_name(variant.control)}"
    if variant.kind == AUTO.kind:
        return f"tuned as {loss}"
    return f"{loss_name(loss)}, F: {kind_name(f_kind)}"


def full_name(model: str, loss: str, f_kind: str, *, couples: bool = True) -> str:
    """The name of a row of the results."""
    return f"{model_name(model)} ({variant_name(loss, f_kind, couples=couples)})"


def key(results: Scores) -> Table:
    """Explain the models, losses, kinds of F and controls that occur in a run.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Table
        The plain name of each, its code in grids and result files, and its meaning.

    Examples
    --------
    >>> from floss.report import example, key
    >>> list(key(example.results()).cells["code"])
    ['majority', 'svm_mm', 'L0', 'auto', 'placebo', 'L1', 'R', 'shuffled']
    """
    variants = {variant for listed in results.variants().values() for variant in listed}
    # The loss of a single control is that of the variant which it controls, or L3 for √e alone.
    losses = {v.loss for v in variants if not v.control or v.kind == AUTO.kind}
    meanings = LOSSES
    if not results.couples:
        meanings = LOSSES | {
            "L0": ("standard", "adds up the rows' errors"),
            "auto": (auto_name(False), "tuning chose the loss, and could keep the standard one"),
        }
    used = {
        "model": (MODELS, set(results.folds["model"])),
        "loss": (meanings, losses),
        "kind of F": (KINDS, {variant.kind for variant in variants}),
        "control": (CONTROLS, {variant.control for variant in variants}),
    }
    entries = [
        (what, name, code, meaning)
        for what, (known, codes) in used.items()
        for code, (name, meaning) in known.items()
        if code in codes
    ]
    cells = pd.DataFrame(entries, columns=["what", "name", "code", "meaning"])
    # L2 and L5 have one name, so they share a line.
    cells = cells.groupby(["what", "name", "meaning"], sort=False)["code"].agg(", ".join)
    caption = "The codes are those of the grid and the result files."
    return Table(cells.reset_index()[["what", "name", "code", "meaning"]], caption)


def _name(known: dict[str, tuple[str, str]], code: str) -> str:
    return known[code][0] if code in known else code
