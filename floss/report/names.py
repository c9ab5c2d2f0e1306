"""Plain names for the models, losses and kinds of F, and a key to those in a run."""

import pandas as pd

from floss._util.display import Table
from floss.experiment.results import Results
from floss.experiment.summary import MAIN
from floss.experiment.variants import AUTO, Variant

SVM, SVR = "a support vector machine", "support vector regression"
MM = "solved by a series of standard fits, each with new weights on the rows"
PSO = "solved by the paper's random search"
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
    "svm_mm": ("SVM, majorise-minimise", f"{SVM}, {MM}"),
    "svm_pso": ("SVM, particle swarm", f"{SVM}, {PSO}"),
    "svm_convex": ("SVM, convex losses", f"{SVM} {CONVEX}"),
    "svr_rbf": ("SVR, Gaussian", f"{SVR} with a smooth curve"),
    "svr_mm": ("SVR, majorise-minimise", f"{SVR}, {MM}"),
    "svr_pso": ("SVR, particle swarm", f"{SVR}, {PSO}"),
    "svr_convex": ("SVR, convex losses", f"{SVR} {CONVEX}"),
    "mlp": ("network", "a shallow neural network"),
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
    "R": ("R", "similarity fades quickly with distance, as a bell curve"),
    "Q": ("Q", "similarity fades slowly, as one over the squared distance"),
    "M": ("M", "similarity fades very slowly, as one over the distance"),
    "L": ("Manhattan", "similarity fades with the sum of the columns' absolute differences"),
    "same": ("equal values", "two rows are similar only if their values are equal"),
}
CONTROLS = {
    "shuffled": ("shuffled F", "a control in which F ties the wrong rows together"),
    "row_sums": ("weights alone", "a control that keeps only the weight which F gives each row"),
    "sqrt": ("roots alone", "a control that adds up the roots of the errors, with no F"),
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
    return MODELS[code][0] if code in MODELS else code


def loss_name(code: str) -> str:
    """Also the name of a control, which stands where a loss does in a comparison."""
    return (LOSSES | CONTROLS).get("L5" if code == "L2=L5" else code, (code,))[0]


def kind_name(code: str) -> str:
    return KINDS.get(code, (code,))[0]


def setting_name(code: str) -> str:
    """With the code, since that is what a reader would edit in the grid."""
    return f"{SETTINGS[code]} ({code})" if code in SETTINGS else code


def variant_name(loss: str, f_kind: str) -> str:
    variant = Variant.from_columns(loss, f_kind)
    if variant in MAIN:
        return loss_name(loss)
    if variant.kind == AUTO.kind:
        return f"{loss}, {loss_name(variant.control)}" if variant.control else f"tuned as {loss}"
    return f"{loss_name(loss)}, F: {kind_name(f_kind)}"


def full_name(model: str, loss: str, f_kind: str) -> str:
    return f"{model_name(model)} ({variant_name(loss, f_kind)})"


def key(results: Results) -> Table:
    """The models, losses, kinds and controls that occur, with their codes in grids and files."""
    rows = results.folds[["loss", "f_kind"]].drop_duplicates().to_numpy()
    variants = [Variant.from_columns(*row) for row in rows]
    used = {
        "model": (MODELS, set(results.folds["model"])),
        "loss": (LOSSES, {v.loss for v in variants if not v.control or v.kind == AUTO.kind}),
        "kind of F": (KINDS, {v.kind for v in variants}),
        "control": (CONTROLS, {v.control for v in variants}),
    }
    entries = [
        (what, name, code, meaning)
        for what, (known, codes) in used.items()
        for code, (name, meaning) in known.items()
        if code in codes
    ]
    cells = pd.DataFrame(entries, columns=["what", "name", "code", "meaning"])
    cells = cells.groupby(["what", "name", "meaning"], sort=False)["code"].agg(", ".join)
    caption = "The codes are those of the grid and the result files."
    return Table(cells.reset_index()[["what", "name", "code", "meaning"]], caption)
