"""Minimise the dual of smo.py over all its free variables at once, with the others held.

Among the free variables the dual is a plain quadratic. If g is what each gains by rising and H is
their part of K, the best move d is Newton's:

    Hd = g − β·1,    with β chosen so that Σd = 0.

We move along d until a variable meets its bound or kink. It is fixed there and leaves H, and we
solve again, until a whole step fits. Where K is nearly singular and C is large, this goes in one
stride down valleys in which pairs of variables would zigzag for millions of iterations.

H is held as its Cholesky factor, which is edited as variables come and go, and so serves the next
step and the next solve too. Work is counted roughly, in multiplications.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from floss._util.compiled import compiled
from floss._util.products import add_rows
from floss.solvers.dual import Dual, halt, offsets
from floss.solvers.triangular import append, delete, solve, solve_transposed

# The most variables in H. Its factor then takes 72 MB and under half a second.
MAX_FREE = 3000
# Shares of H's diagonal that are added to it, the first with which it can be factored. Equal rows
# make K singular. A ridge only shortens a step, so it does not move the minimum.
RIDGES = (1e-12, 1e-9, 1e-6)
# The most work in one compiled call, which is deaf to Ctrl-C: a few tenths of a second.
BURST = 2 * 10**8


class Factor(NamedTuple):
    """RᵀR = H = K + shift + a ridge, among the first so many `members`. There is room for more.

    The shift, added to every entry, changes nothing while Σd = 0, and makes H better conditioned.
    """

    R: NDArray
    members: NDArray
    shift: float
    ridge: float


NO_FACTOR = Factor(np.empty((0, 0)), np.empty(0, dtype=np.int64), 1.0, 0.0)


class ActiveSet:
    """What the solves on one K (l, l) share: a factor with `count` members, or none yet."""

    def __init__(self, K: NDArray) -> None:
        self.K = K
        self.diagonal = K.diagonal().copy()
        self.factor = NO_FACTOR
        self.count = 0

    def refactor(self, dual: Dual) -> None:
        """Start afresh with the free variables. If K is far from definite, `count` stays 0."""
        free = _free_by_room(dual)
        size = len(free)
        self.factor, self.count = NO_FACTOR, 0  # frees its memory first
        if size < 2:
            return
        H = np.empty((size, size))
        shift = float(self.diagonal.sum()) / len(self.K) or 1.0
        for ridge in RIDGES:
            _fill(H, self.K, free, shift, ridge)
            # LAPACK sees the transpose, so its lower triangle is our upper one.
            L, failed = lapack.dpotrf(H.T, lower=True, clean=False, overwrite_a=True)
            if not failed:
                capacity = min(size + size // 2 + 32, len(self.K), MAX_FREE)
                R, members = np.empty((capacity, capacity)), np.empty(capacity, dtype=np.int64)
                R[:size, :size] = L.T
                members[:size] = free
                self.factor, self.count = Factor(R, members, shift, ridge), size
                return


@compiled
def descend(dual: Dual, factor: Factor, count: int) -> tuple[int, int]:
    """Take Newton steps until one fits whole. Returns how many members are left, and the work.

    With z = R⁻ᵀg and e = R⁻ᵀ1, the move is d = R⁻¹(z − βe), where β = e·z/e·e. A share t of it
    leaves (1 − t) of z − βe, so no step needs K, and the residuals are updated once at the end.
    """
    if count < 2:
        return count, 0
    a, R, members = dual.a, factor.R, factor.members
    solved = np.ones((2, count))
    z, e = solved[0], solved[1]
    for p in range(count):
        z[p] = dual.residual[members[p]] + dual.rise[members[p]]
    z -= z[0]  # only the gains' differences matter, and rounding spares them if they are small
    solve_transposed(R, count, z)
    solve_transposed(R, count, e)
    d = np.empty(count)
    fallen = a.copy()
    work = count * len(a)
    while count > 1 and work < BURST:
        beta = np.dot(e[:count], z[:count]) / np.dot(e[:count], e[:count])
        for p in range(count):
            d[p] = z[p] = z[p] - beta * e[p]
        solve(R, count, d)
        share, blocked = _move(dual, members[:count], d)
        if blocked < 0:
            break
        for p in range(count):
            z[p] *= 1 - share
        _leave(factor, count, blocked, solved)
        count -= 1
        work += count * (count + 60)

    for k in range(len(a)):
        fallen[k] -= a[k]
        if fallen[k]:
            dual.rise[k], dual.fall[k] = offsets(a[k], dual.lower[k], dual.upper[k], dual.epsilon)
    add_rows(dual.residual, fallen, dual.K)
    return count, work


@compiled
def edit(dual: Dual, factor: Factor, count: int) -> int:
    """Make the free variables H's members. Returns their count, or 0 if a new factor is cheaper."""
    R, members, shift, ridge = factor
    is_entering = dual.rise == dual.fall
    free = int(np.count_nonzero(is_entering))
    work = 0
    for p in range(count):
        if not is_entering[members[p]]:
            work += count * (count - p)
        is_entering[members[p]] = False
    entering = np.flatnonzero(is_entering)
    work += len(entering) * free * (free // 2 + 30)
    if free > len(members) or work > factoring_work(free):
        return 0

    for p in range(count - 1, -1, -1):
        if dual.rise[members[p]] != dual.fall[members[p]]:
            _leave(factor, count, p, np.empty((0, 0)))
            count -= 1
    column = np.empty(free)
    for k in entering:
        for p in range(count):
            column[p] = dual.K[k, members[p]] + shift
        corner = dual.K[k, k] + shift
        append(R, count, column, corner, ridge * corner)
        members[count] = k
        count += 1
    return count


@compiled
def factoring_work(free: int) -> float:
    """The work of a new factor. LAPACK multiplies several times faster than our loops do."""
    free = min(free, MAX_FREE)
    return free**3 / 25 + 4 * free**2 + 60_000


def _free_by_room(dual: Dual) -> NDArray:
    """The free variables, with those nearest to a bound last, where leaving H is cheapest."""
    a = dual.a
    free = (dual.rise == dual.fall).nonzero()[0]
    if len(free) > MAX_FREE:  # a sample, and another one each time, since a seeds it
        free = np.random.default_rng(a[free].view(np.uint32)).permutation(free)[:MAX_FREE]
    room = np.minimum(np.minimum(dual.upper - a, a - dual.lower), np.abs(a))
    return free[(-room[free]).argsort(kind="stable")]


@compiled
def _fill(H: NDArray, K: NDArray, free: NDArray, shift: float, ridge: float) -> None:
    """H's upper triangle."""
    for p in range(len(free)):
        row = K[free[p]]
        for q in range(p, len(free)):
            H[p, q] = row[free[q]] + shift
        H[p, p] *= 1 + ridge


@compiled
def _move(dual: Dual, members: NDArray, d: NDArray) -> tuple[float, int]:
    """Add as much of d as fits. Returns that share, and the place that blocked more, or -1."""
    a, lower, upper, epsilon = dual.a, dual.lower, dual.upper, dual.epsilon
    share, blocked = 1.0, -1
    for p, k in enumerate(members):
        room = abs(halt(a[k], d[p], lower[k], upper[k], epsilon) - a[k])
        if room < share * abs(d[p]):
            share, blocked = room / abs(d[p]), p
    for p, k in enumerate(members):
        stop = halt(a[k], d[p], lower[k], upper[k], epsilon)
        is_stopped = p == blocked or abs(stop - a[k]) <= share * abs(d[p])
        a[k] = stop if is_stopped else a[k] + share * d[p]
    return share, blocked


@compiled
def _leave(factor: Factor, count: int, place: int, solved: NDArray) -> None:
    """Take one member out of H."""
    delete(factor.R, count, place, solved)
    for p in range(place, count - 1):
        factor.members[p] = factor.members[p + 1]
