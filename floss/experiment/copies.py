"""Find the rows that are copies of one another, so that no fold is tested on what it trained on.

Equal rows are not always copies. In a coarse table they are different people, and keeping them all
in one fold would hide whole kinds of row from training. So equal rows count as copies only if they
are too alike for chance: l·∏ⱼ pⱼ(xⱼ) < 0.01, where pⱼ is the frequency of a value in column j among
the distinct rows. The left side is how many such rows independent columns would give.

Nor are copies always equal, since they may have been rounded, or given IDs. Such a row has a
*twin*: a neighbour that is far nearer than its others. Twins are copies if, over the whole table,
they share their targets far more often than the next nearest rows do.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from floss.experiment.likeness import MIN_PAIRS, Targets, as_points, some_rows, without_identifiers
from floss.experiment.preprocess import Rows

BY_CHANCE = 0.01
# A row of which chance would give more than this many has equals for that reason, and no twins.
TWINS_BY_CHANCE = 0.5
NEIGHBOURS = 30
# A column with more distinct numbers than this is a measurement, and no short scale.
MAX_LEVELS = 20


class Reach(NamedTuple):
    """A twin is nearer than this `share` of the distance to a row's `rank`-th neighbour."""

    share: float
    rank: int


# A row may have a few rough copies or many close ones, so we try several.
REACHES = (Reach(0.3, 5), Reach(0.1, 5), Reach(0.1, 12), Reach(0.01, 30), Reach(0.001, 30))


class Neighbours(NamedTuple):
    """For some `rows` (n,), the k `nearest` (n, k) and their `distances`, which start at 0."""

    rows: NDArray
    nearest: NDArray
    distances: NDArray

    def within(self, reach: Reach, times: float = 1) -> NDArray:
        """Which of the nearest (n, k) lie within this reach, or within some `times` that."""
        rank = min(reach.rank, self.nearest.shape[1] - 1)
        return self.distances < times * reach.share * self.distances[:, [rank]]


def find_copies(rows: Rows, targets: Targets | None = None) -> NDArray | None:
    """Codes (l,), from 0 up, that only copies share. None if there are no copies.

    Without the `targets`, it finds only equal rows.
    """
    views = [rows]
    if 0 < _width(plain := without_identifiers(rows)) < _width(rows):
        views.append(plain)
    codes = np.arange(len(rows.numbers))
    for view in views:
        codes = _joined(codes, *_equal_pairs(view))
    # Copies that are known already must not make other near rows look like copies too.
    originals = np.unique(codes, return_index=True)[1]
    if targets is not None and len(originals) >= 2 * MIN_PAIRS:
        views = [view.take(originals) for view in views]
        if 1 < _width(views[-1]) <= 30:  # among more, no one column could hide a twin
            views.append(_without_odd_column(views[-1]))
        for view in views:
            first, second = _twin_pairs(view, targets.take(originals))
            codes = _joined(codes, originals[first], originals[second])
    return codes if codes.max() + 1 < len(codes) else None


def _width(rows: Rows) -> int:
    return rows.numbers.shape[1] + rows.codes.shape[1]


def _without_odd_column(rows: Rows) -> Rows:
    """Less the column in which neighbours differ most, as copies may in their time or source."""
    points, count = as_points(rows), rows.numbers.shape[1]
    first, second = _search(points, some_rows(np.arange(len(points)))).nearest[:, :2].T
    in_numbers = np.square(points[first, :count] - points[second, :count]).sum(axis=0)
    in_codes = 2 * np.sum(rows.codes[first] != rows.codes[second], axis=0)  # as one-hot columns do
    is_kept = np.arange(_width(rows)) != np.append(in_numbers, in_codes).argmax()
    return Rows(rows.numbers[:, is_kept[:count]], rows.codes[:, is_kept[count:]])


def _joined(codes: NDArray, first: NDArray, second: NDArray) -> NDArray:
    """The codes (l,), once each row in `first` has the code of its partner in `second`."""
    links = sparse.coo_array((np.ones(len(first)), (codes[first], codes[second])), [len(codes)] * 2)
    return pd.factorize(connected_components(links, directed=False)[1][codes])[0]


def _equal_pairs(rows: Rows) -> tuple[NDArray, NDArray]:
    """Each row that is too rare to have equals by chance, and the first row that equals it."""
    first_equal, log_expected = _equals(rows)
    rare = np.flatnonzero(log_expected < np.log(BY_CHANCE))
    return rare, first_equal[rare]


def _equals(rows: Rows) -> tuple[NDArray, NDArray]:
    """For each row (l,), the first that equals it, and the logarithm of l·∏ⱼ pⱼ(xⱼ)."""
    columns = (*rows.numbers.T, *rows.codes.T)
    codes = np.column_stack([pd.factorize(column, use_na_sentinel=False)[0] for column in columns])
    distinct, first, kind_of_row = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    kind_of_row = kind_of_row.ravel()
    log_chance = sum(np.log(np.bincount(column)[column] / len(distinct)) for column in distinct.T)
    return first[kind_of_row], (np.log(len(codes)) + log_chance)[kind_of_row]


def _equals_by_chance(rows: Rows) -> NDArray:
    """How many equals chance would give each row (l,).

    A measurement could have taken many values between those that it did, as its finest step shows.
    """
    log_expected = _equals(rows)[1]
    for column in rows.numbers.T:
        steps = np.diff(np.unique(column[~np.isnan(column)]))
        if len(steps) >= MAX_LEVELS:
            log_expected += np.log(steps.min()) - np.log(np.median(steps))
    return np.exp(log_expected)


def _twin_pairs(rows: Rows, targets: Targets) -> tuple[NDArray, NDArray]:
    """Rows and their twins, within any reach at which twins prove to be copies."""
    by_chance = _equals_by_chance(rows)
    candidates = np.flatnonzero(by_chance < TWINS_BY_CHANCE)
    no_pairs = (candidates[:0], candidates[:0])
    if len(candidates) == 0:
        return no_pairs
    points = as_points(rows)
    sample = _search(points, some_rows(candidates))
    expected = by_chance[sample.rows].sum()
    reaches = [reach for reach in REACHES if _are_copies(sample, reach, targets, expected)]
    if not reaches:
        return no_pairs
    found = _search(points, candidates)
    places, ranks = np.nonzero(np.any([found.within(reach) for reach in reaches], axis=0))
    return found.rows[places], found.nearest[places, ranks]


def _search(points: NDArray, rows: NDArray) -> Neighbours:
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(points))).fit(points)
    distances, nearest = index.kneighbors(points[rows])
    return Neighbours(rows, nearest, distances)


def _are_copies(found: Neighbours, reach: Reach, targets: Targets, expected: float) -> bool:
    """Whether the twins within this reach are many, stand apart, and share their targets.

    Chance would give an equal to the `expected` number of these rows.
    """
    may_part = targets.units[found.nearest] != targets.units[found.rows, None]
    is_twin, is_other = may_part & found.within(reach), may_part & ~found.within(reach)
    # Of each row that has twins, the size of its set. A few large sets are clusters, not copies.
    sizes = 1 + is_twin.sum(axis=1)[is_twin.any(axis=1)]
    if np.sum(1 / sizes) < MIN_PAIRS or len(sizes) < 2 * expected:
        return False
    # If rows were near only by chance, twice the reach would hold at least twice as many.
    if is_twin.sum() <= 0.7 * np.sum(may_part & found.within(reach, times=2)):
        return False
    places, ranks = np.nonzero(is_twin & is_other.any(axis=1, keepdims=True))
    rows, twins = found.rows[places], found.nearest[places, ranks]
    others = found.nearest[places, is_other.argmax(axis=1)[places]]
    if targets.likeness(rows, twins) - targets.likeness(rows, others) > 0.75:
        return True
    # Where any near row has a like target, only an equal one shows a copy.
    return targets.count_unequal(rows, others) >= 10 * max(targets.count_unequal(rows, twins), 1)


def join_groups(groups: NDArray, copies: NDArray) -> NDArray:
    """Codes (l,) in which groups that share a copy have become one.

    A few copies can chain every site of a study together. If that would put over a fifth of the
    rows in one fold for good, the groups stay as they are, and `without_copies` stops the leak.
    """
    holds = sparse.coo_array((np.ones(len(groups)), (groups, copies))).tocsr()
    joined = connected_components(holds @ holds.T, directed=False)[1][groups]
    largest = max(np.bincount(groups).max(), len(groups) / 5)
    return joined if np.bincount(joined).max() <= largest else groups


def without_copies(train: NDArray, test: NDArray, copies: NDArray) -> NDArray:
    """The training indices, less those of any copy of a test row."""
    return train[~np.isin(copies[train], copies[test])]
