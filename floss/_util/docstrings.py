"""The text that several estimators share, written once.

`@with_shared_text` replaces each `$name` in a docstring with the block of that name, so that
`help()` and Shift-Tab show every option.
"""

import inspect
from string import Template
from typing import TypeVar

Documented = TypeVar("Documented")

BLOCKS = {
    "f_kind": """\
f_kind : {"R", "Q", "M", "L", "same", "I"} or function, default="R"
    How similarity falls with distance: RBF, inverse quadratic, inverse distance, Manhattan,
    equal rows only, or the identity. See `f_matrix` for the formulas and for functions.""",
    "f_options": """\
f_gamma : float or "scale", default="scale"
    The width γ of F: a larger one couples fewer rows. "scale" gives a broad F, so tune it.
f_normalize : bool or "mean", default=True
    True gives F the identity's Frobenius norm, as in the paper, which makes the loss larger
    than the standard one. "mean" scales the loss to the standard one's size, so that C or the
    learning rate keeps its meaning.
f_nearest : int, optional
    Couple each row only with this many nearest rows, in a sparse F.
control : {"shuffled", "row_sums", "sqrt"}, optional
    Take similarity away, to see whether a gain is due to it: permute F within each class, keep
    only the weight that it gives each row, or charge √e with no F, whatever `loss` is.""",
    "svm_options": """\
f_strength : float, default=1.0
    ρ of the convex losses. They charge rᵀSr for signed corrections r, where S is I for
    "squared", I + ρF for "surcharge" and (I + ρF)⁻¹ for "discount".
C : float, default=1.0
    The weight of the loss against ½‖w‖².
kernel : {"rbf", "linear", "poly"}, default="rbf"
    The kernel, as in scikit-learn.
gamma : float, "scale" or "auto", default="scale"
    The kernel's width. As in scikit-learn, "scale" is 1/(d·X.var()) and "auto" is 1/d.
degree : int, default=3
    The degree of the "poly" kernel.
coef0 : float, default=0.0
    The constant in the "poly" kernel.
solver : {"mm", "pso", "gradient"} or function, default="mm"
    Majorise-minimise for a concave loss, the paper's particle swarm, or Newton's method for any
    loss, on up to 3,000 rows. All start from the standard SVM. "L0" and the convex losses need
    none. Your own `solver(objective, start)` returns a position, which is the signed a and then
    b. `objective` maps positions (n, l + 1) to their J (n,), and `start` is the standard SVM's.
tol : float, default=1e-4
    The tolerance of each solve by SMO. In regression it is in standard deviations of y.
max_iter : int, default=1000000
    The most iterations of each solve by SMO, or -1 for no limit.
max_steps : int, default=200
    The most steps of MM, each of which is one solve, or of the gradient solver at each width.
restarts : bool, default=False
    Whether MM also starts from two constant models, and keeps the lowest J.
n_particles : int, default=20
    The size of the swarm.
n_updates : int, default=10
    How often each particle moves.
inertia : float, default=0.7
    The share of its velocity that a particle keeps.
phi_p : float, default=1.0
    The pull towards a particle's own best place.
phi_g : float, default=1.0
    The pull towards the swarm's best place.
scatter : float or (float, float), optional
    By default the particles start as standard SVMs, from C/4 to 4C. Give a distance, or the
    least and greatest, as multiples of C, to scatter them at random round the one at C.""",
    "network_options": """\
hidden_layer_sizes : tuple of int, default=(32, 16)
    The number of units in each hidden layer.
epochs : int, default=100
    The number of passes over the rows.
learning_rate : float, default=0.01
    Adam's step size.
dropout : float, default=0.2
    The chance that a hidden unit is dropped in a step.
weight_decay : float, default=0.0
    As in torch's Adam, this times each parameter is added to its gradient.
batch_norm : bool, default=True
    Whether the hidden layers have BatchNorm, as the paper's do.
batch_size : int, optional
    The rows in each step, which get their own F. By default every step takes all the rows, and
    one (l, l) F.
device : str, default="cpu"
    Where to train: "cpu", "cuda" or "cuda:N".
dtype : {"float32", "float64"}, default="float32"
    The precision of training.""",
    "class_weight": """\
class_weight : dict or "balanced", optional
    A weight for each label, which multiplies its rows' weights. "balanced" is inversely
    proportional to each class's number of rows.""",
    "random_state": """\
random_state : int or RandomState, optional
    The seed of all that is random in a fit. None draws a fresh one.""",
    "svm_attributes": """\
objective_ : float
    J of the fitted model, summed over the pairs of classes if there are several.
objective_history_ : ndarray
    J at the start and after each step, and with `restarts` one run after another. The model is
    the lowest, which need not be the last.
n_iter_ : int
    The number of values in that history after the first, and at least 1.
converged_ : bool
    Whether a fixed point was reached, which the swarm never claims.
stopped_early_ : bool
    Whether MM stopped by design, once a step lowered J by under 0.1%. It does so, without a
    warning, where a fit of over 3,000 rows works in linear memory, as with `f_nearest`.
support_, support_vectors_, dual_coef_, intercept_, n_features_in_
    As in scikit-learn. So is `coef_`, for a linear kernel.""",
    "fit_options": """\
sample_weight : array-like of shape (l,), optional
    Weights w that enter the errors as e ← w·e. Zero leaves a row out. A weight of 2 is not a
    repeated row, since two equal rows would also couple with each other.
side : array-like of shape (l,) or (l, k), optional
    The columns from which F is built, in place of X, such as a site or a time. They are never
    features, and are not needed to predict. They may have no gaps. Dates count in days, and
    text needs `f_kind="same"`. With metadata routing, call `set_fit_request(side=True)`.""",
}


def with_shared_text(documented: Documented) -> Documented:
    if documented.__doc__:  # python -OO drops docstrings
        documented.__doc__ = Template(inspect.cleandoc(documented.__doc__)).substitute(BLOCKS)
    return documented
