"""Minimise ½aᵀKa − tᵀa + ε‖a‖₁ subject to Σa = 0 and lower ≤ a ≤ upper.

With ε = 0, t = y and bounds on the side of each label, this is the SVM dual in aᵢ = yᵢαᵢ.
With bounds on both sides it is the SVR dual in aᵢ = αᵢ − αᵢ*. K is (l, l), and all else is (l,).

Sequential minimal optimisation (SMO) raises one variable and lowers another by as much. Pairs are
chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005). They soon find which variables
should leave their bounds, but can be very slow to settle them. So a solve that drags on alternates
a few pair steps with one step of active_set.py, which moves all the free variables at once.
"""

import sys

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss._util.products import add_rows
from floss.solvers.active_set import (
    BURST,
    MAX_FREE,
    NO_FACTOR,
    ActiveSet,
    Factor,
    descend,
    edit,
    factoring_work,
)
from floss.solvers.dual import Dual, halt, make_feasible, offsets, set_offsets

SIGN_BIT_OFF = np.int64(2**63 - 1)
ROUNDING = float(np.finfo(np.float64).eps)


def smo(
    K: NDArray,
    targets: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    start: NDArray,
    tol: float,
    max_iter: int,
    active: ActiveSet | None = None,
) -> tuple[NDArray, float, NDArray, int, bool]:
    """Solve from `start`, which need not be feasible. Solves on one K may share `active`.

    Returns a, the intercept b, the outputs Ka + b, the iterations used, and whether the largest
    violation of the KKT conditions fell to `tol` within `max_iter` iterations (-1 for no limit).
    """
    a, residual = start.copy(), targets.copy()
    _begin(K, a, residual, lower, upper)
    active = active or ActiveSet(K)
    b, iterations, converged = improve(active, a, residual, epsilon, lower, upper, tol, max_iter)
    return a, b, targets - residual + b, iterations, converged


def improve(
    active: ActiveSet,
    a: NDArray,
    residual: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    tol: float,
    max_iter: int,
) -> tuple[float, int, bool]:
    """Move a and its residual t − Ka in place, keeping Σa. Returns b, iterations and success.

    A pair step and an active-set step each count as one iteration.
    """
    size = len(a)
    rise, fall = np.empty(size), np.empty(size)
    dual = Dual(active.K, active.diagonal, float(epsilon), lower, upper, a, residual, rise, fall)
    most = max_iter if max_iter >= 0 else sys.maxsize
    iterations = last_factored = 0
    pairs = 0 if active.count else size
    while True:
        used, active.count, gap, b, is_sound = _alternate(
            dual, active.factor, active.count, pairs, tol, most - iterations
        )
        iterations += used
        if not is_sound or gap <= tol or iterations == most:
            return b, iterations, is_sound and gap <= tol
        if active.count:  # it only paused
            pairs = _pairs_between(active.count, 0, size)
            continue

        free = np.count_nonzero(rise == fall)
        if active.factor is NO_FACTOR or free > MAX_FREE:
            # Pairs alone finish most easy problems, so they first get twice a factor's work.
            allowance = min(int(2 * factoring_work(free) / _pair_work(size)), 3 * size)
            pairs = last_factored + allowance - iterations
            if pairs > 0:
                continue
        active.refactor(dual)
        active.count, work = descend(dual, active.factor, active.count)
        iterations += 1
        last_factored = iterations
        pairs = _pairs_between(active.count, work, size)


@compiled
def _begin(K: NDArray, a: NDArray, residual: NDArray, lower: NDArray, upper: NDArray) -> None:
    make_feasible(a, lower, upper)
    add_rows(residual, -a, K)


@compiled
def _alternate(
    dual: Dual, factor: Factor, count: int, pairs: int, tol: float, most: int
) -> tuple[int, int, float, float, bool]:
    """Take so many `pairs` steps, and then active-set steps and pair steps in turn.

    It ends at the minimum, after `most` iterations or a burst of work, or for want of a factor.
    Returns the iterations, the factor's count, the largest violation, b, and whether rounding
    lets us trust them.
    """
    size = len(dual.a)
    set_offsets(dual.rise, dual.fall, dual.a, dual.lower, dual.upper, dual.epsilon)
    iterations = work = 0
    while True:
        pairs = min(pairs, most - iterations, BURST // _pair_work(size))
        taken, top, gap = _pair_steps(dual, tol, pairs)
        iterations += taken
        work += taken * _pair_work(size)
        if not gap > tol or iterations == most or work > BURST or count == 0:
            break
        count = edit(dual, factor, count)
        if count == 0:
            break
        count, step_work = descend(dual, factor, count)
        iterations += 1
        work += step_work + count**3 // 25  # an edit may cost as much as a new factor
        pairs = _pairs_between(count, step_work, size)

    b = intercept(top, np.min(dual.residual + dual.fall))
    # On the way a may be larger than at the end, so only hopeless rounding ends a solve early.
    is_sound = is_precise(dual.a, dual.diagonal, 1000 * tol if gap > tol else tol)
    return iterations, count, gap, b, is_sound and np.isfinite(b)


@compiled
def _pair_work(size: int) -> int:
    """The work of one pair step, in active_set.py's units."""
    return 5 * size + 300


@compiled
def _pairs_between(count: int, step_work: int, size: int) -> int:
    """Enough pair steps to free a few new variables. The shares were tuned on many tables."""
    return 20 + count // 5 + step_work // (20 * _pair_work(size))


@compiled
def _pair_steps(dual: Dual, tol: float, most: int) -> tuple[int, float, float]:
    """Returns the steps taken, the most that a rise gains, and the largest violation."""
    K, diagonal, epsilon, lower, upper, a, residual, rise, fall = dual
    taken = 0
    while True:
        i = _steepest(residual, rise)
        top = residual[i] + rise[i]
        j, gap = _partner(residual, fall, top, K[i], diagonal, diagonal[i])
        if not gap > tol or taken == most:
            return taken, top, gap
        taken += 1
        curvature = max(diagonal[i] + diagonal[j] - 2 * K[i, j], 1e-12)
        stop_i = halt(a[i], 1.0, lower[i], upper[i], epsilon)
        stop_j = halt(a[j], -1.0, lower[j], upper[j], epsilon)
        step = min((top - residual[j] - fall[j]) / curvature, stop_i - a[i], a[j] - stop_j)
        a[i] = stop_i if step == stop_i - a[i] else a[i] + step
        a[j] = stop_j if step == a[j] - stop_j else a[j] - step
        rise[i], fall[i] = offsets(a[i], lower[i], upper[i], epsilon)
        rise[j], fall[j] = offsets(a[j], lower[j], upper[j], epsilon)
        for k in range(len(a)):
            residual[k] -= step * (K[i, k] - K[j, k])


@compiled
def intercept(top: float, bottom: float) -> float:
    """b lies between the most that a rise gains and the least that a fall costs."""
    return bottom if np.isinf(top) else top if np.isinf(bottom) else (top + bottom) / 2


@compiled
def is_precise(a: NDArray, diagonal: NDArray, tol: float) -> bool:
    """Whether rounding in Ka is below `tol`. With unscaled features it can exceed the outputs."""
    squares = largest = 0.0
    for k in range(len(a)):
        squares += a[k] ** 2 * diagonal[k]
        largest = max(largest, diagonal[k])
    return ROUNDING * np.sqrt(squares * largest) <= max(tol, 1e-6)


@compiled
def _rank(value: float) -> np.int64:
    """An integer that sorts as `value` does: LLVM vectorises integer maxima, not float argmax."""
    bits = np.float64(value).view(np.int64)
    return bits ^ SIGN_BIT_OFF if bits < 0 else bits


@compiled
def _index_mask(size: int) -> int:
    """The low bits of a rank that make way for an index."""
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    return mask


@compiled
def _steepest(residual: NDArray, rise: NDArray) -> int:
    """The variable that gains most from rising."""
    mask, best = _index_mask(len(residual)), -SIGN_BIT_OFF
    for k in range(len(residual)):
        best = max(best, _rank(residual[k] + rise[k]) & ~mask | k)
    return int(best & mask)


@compiled
def _partner(
    residual: NDArray, fall: NDArray, top: float, row: NDArray, diagonal: NDArray, own: float
) -> tuple[int, float]:
    """The variable whose fall gains most in exchange, and the largest KKT violation."""
    mask, best, widest = _index_mask(len(residual)), np.int64(0), np.int64(0)
    for k in range(len(residual)):
        gap = top - residual[k] - fall[k]
        gap = gap if gap > 0 else 0.0
        curvature = own + diagonal[k] - 2 * row[k]
        gain = gap * gap / (curvature if curvature > 1e-12 else 1e-12)
        best = max(best, np.float64(gain).view(np.int64) & ~mask | k)
        widest = max(widest, np.float64(gap).view(np.int64))
    return int(best & mask), float(np.int64(widest).view(np.float64))
