"""Whether a run's fits can be trusted: did they finish, and was the grid wide enough?"""

import pandas as pd

from floss._util.checks import counted
from floss._util.display import Text
from floss.experiment.scores import ROW, Scores
from floss.experiment.summary import main_rows
from floss.report.names import full_name, setting_name


def cautions(results: Scores) -> Text:
    """Warn of fits that failed or did not converge, and of choices on the grid's edge.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Text
        A line for each warning, or one that says that there is none.

    Examples
    --------
    >>> from floss.report import cautions, example
    >>> cautions(example.results())
    Every fit converged, and no choice kept to the grid's edge.
    """
    lines = [f"Warning: {failure}" for failure in results.failures()]
    lines += _unconverged(results.folds)
    lines += _on_the_edge(results.folds)
    return Text(lines or ["Every fit converged, and no choice kept to the grid's edge."])


def _unconverged(folds: pd.DataFrame) -> list[str]:
    counts = main_rows(folds).groupby(ROW, sort=False)["stalled"].sum()
    return [
        f"Warning: {counted(count, 'fit')} of {full_name(*row)} did not converge."
        for row, count in counts[counts > 0].items()
    ]


def _on_the_edge(folds: pd.DataFrame) -> list[str]:
    """A warning about the settings whose lowest or highest value was chosen in most folds."""
    lines = []
    for row, its_folds in main_rows(folds).groupby(ROW, sort=False):
        shares = its_folds["edges"].str.split().explode().value_counts() / len(its_folds)
        edges = []
        for edge, share in shares[shares > 0.5].items():
            setting, end = edge.split(":")
            if end in ("low", "high"):  # past a "floor" or a "ceiling" there is nothing new to try
                edges.append(f"{end}est {setting_name(setting)} in {share:.0%} of folds")
        if edges:
            lines.append(f"{full_name(*row)} chose the {' and the '.join(edges)}.")
    if not lines:
        return []
    return ["Warning: a better setting may lie past the grid's edge.", *lines]
