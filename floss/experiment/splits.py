"""Outer and inner folds. They derive from (seed, repeat, fold), so every model sees the same."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, StratifiedKFold

from floss._util.checks import counted
from floss.experiment.copies import without_copies
from floss.experiment.dataset import Dataset, Splitter
from floss.experiment.models.model import Grid

# Training and test indices.
TrainTest = tuple[NDArray, NDArray]

# How often to try again for folds that are usable, or that differ from an earlier repeat's.
DRAWS = 20
ADVICE = "Use fewer outer_folds or inner_folds, or more rows."


class Split(NamedTuple):
    """One outer fold. `train` and `test` index the table, and `inner` indexes `train`.

    `y` has the targets of `train`, with any label noise. `seed` seeds the models.
    """

    repeat: int
    fold: int
    train: NDArray
    test: NDArray
    inner: list[TrainTest]
    seed: int
    y: NDArray


def make_splits(data: Dataset, grid: Grid, cv: Splitter | None = None) -> list[Split]:
    """A user's splitter `cv` makes both loops. No two repeats divide the rows in the same way."""
    repeats = _our_repeats(data, grid) if cv is None else _users_repeats(data, cv)
    return [
        make_split(data, grid, pair, derive_seed(grid["seed"], repeat, fold), cv, repeat, fold)
        for repeat, pairs in enumerate(repeats)
        for fold, pair in enumerate(pairs)
    ]


def make_split(
    data: Dataset,
    grid: Grid,
    pair: TrainTest,
    seed: int,
    cv: Splitter | None = None,
    repeat: int = 0,
    fold: int = 0,
) -> Split:
    """Sample the training rows if the grid limits them, add any noise, and make inner folds."""
    train, test = pair
    train = _sample(data, train, grid, seed)
    if share := grid.get("label_noise"):
        data = data.with_targets(_with_noise(data, train, share, seed))
    # A PredefinedSplit can divide nothing but the whole table.
    if cv is None or isinstance(cv, PredefinedSplit):
        inner = _our_folds(data, train, grid["inner_folds"], seed)
    else:
        inner = _users_folds(data, train, cv)
    return Split(repeat, fold, train, test, inner, seed, data.y[train])


def is_partition(tests: Iterable[NDArray], rows: int) -> bool:
    """Whether each row is tested exactly once."""
    return np.array_equal(np.sort(np.concatenate(list(tests))), np.arange(rows))


def derive_seed(seed: int, *path: int) -> int:
    """An independent seed for each path, such as (repeat, fold)."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0])


def _division(pairs: list[TrainTest]) -> frozenset[bytes]:
    """Equal for two repeats whose folds differ only in their order."""
    return frozenset(np.sort(test).tobytes() for _, test in pairs)


def _our_repeats(data: Dataset, grid: Grid) -> list[list[TrainTest]]:
    """A few groups can be divided in only a few ways, so there may be fewer than were asked for."""
    repeats: dict[frozenset[bytes], list[TrainTest]] = {}
    everyone = np.arange(len(data.y))
    for draw in range(grid["repeats"] * DRAWS):
        pairs = _our_folds(data, everyone, grid["outer_folds"], derive_seed(grid["seed"], draw))
        repeats.setdefault(_division(pairs), pairs)
        if len(repeats) == grid["repeats"]:
            break
    return list(repeats.values())


def _our_folds(data: Dataset, rows: NDArray, count: int, seed: int) -> list[TrainTest]:
    """Shuffled folds of `rows`: stratified by class, and keeping groups and copies together."""
    _check_sizes(data, rows, count)
    if data.units is None:
        return _folds_of_rows(data, rows, count, seed)
    if data.groups is None:
        draws: Iterable[list[TrainTest]] = [
            _folds_of_copies(data, rows, data.units[rows], count, seed)
        ]
    else:
        draws = _folds_of_groups(data, rows, data.units[rows], count, seed)
    for pairs in draws:
        if data.copies is not None:
            copies = data.copies[rows]
            pairs = [(without_copies(train, test, copies), test) for train, test in pairs]
        if _are_usable(data, rows, pairs):
            return pairs
    raise ValueError(f"A class lies in too few groups or distinct rows for the folds. {ADVICE}")


def _folds_of_rows(data: Dataset, rows: NDArray, count: int, seed: int) -> list[TrainTest]:
    splitter = KFold if data.regression else StratifiedKFold
    return list(splitter(count, shuffle=True, random_state=seed).split(rows, data.y[rows]))


def _folds_of_copies(
    data: Dataset, rows: NDArray, copies: NDArray, count: int, seed: int
) -> list[TrainTest]:
    """Divide the originals as usual, and let each copy follow its original."""
    _, originals, original_of_row = np.unique(copies, return_index=True, return_inverse=True)
    sizes = [len(originals)]
    if not data.regression:
        sizes = np.bincount(data.y[rows[originals]], minlength=len(data.classes)).tolist()
    if min(sizes) < count:
        where = "The table" if data.regression else f"Class {str(data.classes[np.argmin(sizes)])!r}"
        raise ValueError(
            f"{where} has too few distinct rows for the folds: the others are copies, which must "
            f"stay in one fold. {ADVICE}"
        )
    fold_of_original = np.empty(len(originals), dtype=int)
    for fold, (_, test) in enumerate(_folds_of_rows(data, rows[originals], count, seed)):
        fold_of_original[test] = fold
    return _pairs(fold_of_original[original_of_row], count)


def _folds_of_groups(
    data: Dataset, rows: NDArray, groups: NDArray, count: int, seed: int
) -> Iterator[list[TrainTest]]:
    """One division of the groups after another, in case a class is missing from the first."""
    if len(np.unique(groups)) < count:
        total = counted(len(np.unique(groups)), "group")
        joined = "" if data.copies is None else ", once any that share copies of a row are joined"
        raise ValueError(
            f"The rows to divide have {total}{joined}, too few for the folds. {ADVICE}"
        )
    if data.regression:
        yield list(GroupKFold(count, shuffle=True, random_state=seed).split(rows, groups=groups))
        return
    rng = np.random.default_rng(seed)
    for _ in range(DRAWS):
        yield _deal_groups(data.y[rows], groups, count, rng)


def _deal_groups(
    y: NDArray, groups: NDArray, count: int, rng: np.random.Generator
) -> list[TrainTest]:
    """In random order, give each group to the fold that has the least of its classes.

    `StratifiedGroupKFold` takes the groups in an order that their sizes fix, whatever its seed.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((codes.max() + 1, y.max() + 1))  # of each class, in each group
    np.add.at(shares, (codes, y), 1 / np.bincount(y)[y])
    loads = np.zeros((count, shares.shape[1]))  # of each class, in each fold
    fold_of_group = np.empty(len(shares), dtype=int)
    for group in rng.permutation(len(shares)):
        # The small constant sends a tie to the emptier fold.
        fold = (loads @ (shares[group] + 1e-12)).argmin()
        fold_of_group[group] = fold
        loads[fold] += shares[group]
    return _pairs(fold_of_group[codes], count)


def _pairs(fold_of_row: NDArray, count: int) -> list[TrainTest]:
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(count)
    ]


def _users_repeats(data: Dataset, cv: Splitter) -> list[list[TrainTest]]:
    """A repeat ends once every row has been tested. Splits of any other pattern are one repeat."""
    if not hasattr(cv, "split") or isinstance(cv, str):
        raise ValueError("cv: give a scikit-learn splitter, such as TimeSeriesSplit(5).")
    pairs = _users_folds(data, np.arange(len(data.y)), cv)
    tested = np.cumsum([len(test) for _, test in pairs])
    count = int(np.searchsorted(tested, len(data.y))) + 1
    repeats = [pairs[first : first + count] for first in range(0, len(pairs), count)]
    if not all(is_partition((test for _, test in repeat), len(data.y)) for repeat in repeats):
        return [pairs]
    return list({_division(repeat): repeat for repeat in repeats}.values())


def _users_folds(data: Dataset, rows: NDArray, cv: Splitter) -> list[TrainTest]:
    """The splitter sees the user's own labels and groups, as it would in scikit-learn."""
    units, groups = rows, None
    if data.groups is not None and data.group_names is not None:
        units = data.groups[rows]
        groups = data.group_names[units]
    try:
        splits = cv.split(data.frame.iloc[rows], data.labels(data.y[rows]), groups)
        pairs = [(np.asarray(train), np.asarray(test)) for train, test in splits]
    except ValueError as error:
        raise ValueError(f"cv makes both loops, and fails on {len(rows)} rows: {error}") from None
    if any(np.isin(units[test], units[train]).any() for train, test in pairs):
        raise ValueError("cv puts one row or group on both sides of a split.")
    if not _are_usable(data, rows, pairs):
        raise ValueError("cv makes a split with no test rows, or no training rows of some class.")
    return pairs


def _sample(data: Dataset, rows: NDArray, grid: Grid, seed: int) -> NDArray:
    """About `grid["rows"]` of them, evenly spread over the target, with some of every class."""
    size = grid.get("rows")
    if size is None or len(rows) <= size:
        return rows
    rng = np.random.default_rng(seed)
    rows = rng.permutation(rows)
    rows = rows[np.argsort(data.y[rows], kind="stable")]
    sample = rows[((np.arange(size) + rng.random()) * len(rows) / size).astype(int)]
    least = 2 * grid["inner_folds"]
    for label in range(len(data.classes)):
        if np.sum(data.y[sample] == label) < least:
            sample = np.append(sample[data.y[sample] != label], rows[data.y[rows] == label][:least])
    return np.sort(sample)


def _with_noise(data: Dataset, train: NDArray, share: float, seed: int) -> NDArray:
    """The table's targets (l,), with a `share` of those in `train` made wrong.

    Each of those gets another class, drawn evenly, or in regression another training row's target.
    """
    rng, y = np.random.default_rng(seed), data.y.copy()
    places = rng.permutation(len(train))[: round(share * len(train))]
    rows = train[places]
    if data.regression:
        others = (places + rng.integers(1, len(train), len(rows))) % len(train)
        y[rows] = data.y[train[others]]
    else:
        y[rows] = (y[rows] + rng.integers(1, len(data.classes), len(rows))) % len(data.classes)
    return y


def _check_sizes(data: Dataset, rows: NDArray, count: int) -> None:
    for index, label in enumerate(data.classes):
        if np.sum(data.y[rows] == index) < count:
            total = counted(np.sum(data.y == index), "row")
            raise ValueError(f"Class {str(label)!r} has {total}, too few for the folds. {ADVICE}")
    if len(rows) < 2 * count:
        raise ValueError(f"The table has {len(data.y)} rows, too few for the folds. {ADVICE}")


def _are_usable(data: Dataset, rows: NDArray, pairs: list[TrainTest]) -> bool:
    """Whether each split has test rows, and training rows of every class."""
    needed = max(len(data.classes), 1)
    return bool(pairs) and all(
        len(test) and len(np.unique(data.y[rows[train]])) >= needed for train, test in pairs
    )
