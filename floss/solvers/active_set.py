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

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from floss._util.compiled import compiled
from floss._util.products import add_rows
from floss.solvers.bounds import halt, offsets
from floss.solvers.triangular import append, delete, solve, solve_transposed

# The most variables in H. Its factor then takes 50 MB and about a quarter of a second.
MAX_FREE = 2500
# Shares of H's diagonal that are added to it, the first with which it can be factored. Equal rows
# make K singular. A ridge only shortens a step, so it does not move the minimum.
RIDGES = (1e-12, 1e-9, 1e-6)
# The most work in one compiled call, which is deaf to Ctrl-C: a few tenths of a second.
BURST = 2 * 10**8


class ActiveSet:
    """The factor of H for one K (l, l): its first `count` members are the variables in H."""

    def __init__(self, K: NDArray) -> None:
        self.K = K
        self.diagonal = K.diagonal().copy()
        # A constant added to all of H changes nothing while Σd = 0, and makes H better conditioned.
        self.shift = float(self.diagonal.sum()) / len(K) or 1.0
        self.count = 0
        self.members = np.empty(0, dtype=np.int64)
        self.R = np.empty((0, 0))
        self.ridge = RIDGES[0]

    def step(
        self,
        a: NDArray,
        residual: NDArray,
        rise: NDArray,
        fall: NDArray,
        lower: NDArray,
        upper: NDArray,
        epsilon: float,
    ) -> int:
        """Move a, with its residual and its offsets, in place. Returns the work of the moves."""
        self.count = _edit(
            self.R, self.members, self.count, self.K, self.shift, self.ridge, rise, fall
        )
        if not self.count:
            self._factor(_by_room(a, rise == fall, lower, upper))
        self.count, work = _descend(
            self.R, self.members, self.count, self.K, a, residual, rise, fall, lower, upper, epsilon
        )
        return work

    def _factor(self, free: NDArray) -> None:
        """Start afresh with these variables. If K is not even nearly definite, H stays empty."""
        size = len(free)
        if size > len(self.members):
            capacity = min(size + size // 2 + 32, len(self.K), MAX_FREE)
            del self.R  # frees its memory first
            self.R = np.empty((capacity, capacity))
            self.members = np.empty(capacity, dtype=np.int64)
        H = np.empty((size, size))
        for self.ridge in RIDGES:
            _fill(H, self.K, free, self.shift, self.ridge)
            # LAPACK sees the transpose, so its lower triangle is our upper one.
            factor, failed = lapack.dpotrf(H.T, lower=True, clean=False, overwrite_a=True)
            if not failed:
                self.R[:size, :size] = factor.T
                self.members[:size] = free
                self.count = size
                return


@compiled
def factoring_work(free: int) -> float:
    """The work of a new factor. LAPACK multiplies several times faster than our loops do."""
    free = min(free, MAX_FREE)
    return free**3 / 25 + 4 * free**2 + 30_000


def _by_room(a: NDArray, is_free: NDArray, lower: NDArray, upper: NDArray) -> NDArray:
    """The free variables, with those nearest to a bound last, where leaving H is cheapest."""
    free = is_free.nonzero()[0]
    if len(free) > MAX_FREE:  # another sample each time, since a has changed
        free = np.random.default_rng(a.view(np.uint32)[free]).permutation(free)[:MAX_FREE]
    room = np.minimum(np.minimum(upper - a, a - lower), np.abs(a))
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
def _edit(
    R: NDArray,
    members: NDArray,
    count: int,
    K: NDArray,
    shift: float,
    ridge: float,
    rise: NDArray,
    fall: NDArray,
) -> int:
    """Make the free variables H's members. Returns their count, or 0 if a new factor is cheaper."""
    is_entering = rise == fall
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
        if rise[members[p]] != fall[members[p]]:
            _leave(R, members, count, p, np.empty((0, 0)))
            count -= 1
    column = np.empty(free)
    for k in entering:
        for p in range(count):
            column[p] = K[k, members[p]] + shift
        append(R, count, column, K[k, k] + shift, ridge * (K[k, k] + shift))
        members[count] = k
        count += 1
    return count


@compiled
def _descend(
    R: NDArray,
    members: NDArray,
    count: int,
    K: NDArray,
    a: NDArray,
    residual: NDArray,
    rise: NDArray,
    fall: NDArray,
    lower: NDArray,
    upper: NDArray,
    epsilon: float,
) -> tuple[int, int]:
    """Take Newton steps until one fits whole. Returns how many members are left, and the work.

    With z = R⁻ᵀg and e = R⁻ᵀ1, the move is d = R⁻¹(z − βe), where β = e·z/e·e. A share t of it
    leaves (1 − t) of z − βe, so no step needs K, and the residuals are updated once at the end.
    """
    solved = np.ones((2, count))
    z, e = solved[0], solved[1]
    for p in range(count):
        # Only the gains' differences matter, and rounding spares them if they are small.
        z[p] = residual[members[p]] + rise[members[p]] - (residual[members[0]] + rise[members[0]])
    solve_transposed(R, count, z)
    solve_transposed(R, count, e)
    d = np.empty(count)
    before = a.copy()
    work = count * len(a)
    while count > 1 and work < BURST:
        beta = np.dot(e[:count], z[:count]) / np.dot(e[:count], e[:count])
        for p in range(count):
            d[p] = z[p] = z[p] - beta * e[p]
        solve(R, count, d)
        share, blocked = _move(a, members[:count], d, lower, upper, epsilon)
        if blocked < 0:
            break
        for p in range(count):
            z[p] *= 1 - share
        _leave(R, members, count, blocked, solved)
        count -= 1
        work += count * (count + 60)

    fallen = before - a
    add_rows(residual, fallen, K)
    for k in np.flatnonzero(fallen):
        rise[k], fall[k] = offsets(a[k], lower[k], upper[k], epsilon)
    return count, work


@compiled
def _move(
    a: NDArray, members: NDArray, d: NDArray, lower: NDArray, upper: NDArray, epsilon: float
) -> tuple[float, int]:
    """Add as much of d as fits. Returns that share, and the place that blocked more, or -1."""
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
def _leave(R: NDArray, members: NDArray, count: int, place: int, solved: NDArray) -> None:
    """Take one member out of H."""
    delete(R, count, place, solved)
    for p in range(place, count - 1):
        members[p] = members[p + 1]
