"""One rounding for one number, so that a reader's own subtraction comes out right."""

import numpy as np
import pandas as pd

from floss.experiment.results import Results
from floss.experiment.statistics import compare_variants, primary_model
from floss.experiment.summary import ROW, against_standard, units_of
from floss.experiment.variants import AUTO, PLACEBO, Variant


def means(results: Results, column: str) -> pd.Series:
    """Summed as the tables sum them. A mean such as 75.25 may round either way in another order."""
    return results.folds.groupby(ROW, sort=False)[column].mean()


def shown_comparisons(results: Results) -> pd.DataFrame:
    """`compare_variants`, in which an `auto` row's difference is that of its two printed scores."""
    compared, units = compare_variants(results), units_of(results)
    tabled = means(results, results.metric).to_dict()

    def printed(paired: float, row: tuple[str, str, str]) -> float:
        # Where some folds failed, the paired mean is another number than the table's.
        mean = tabled[row] if np.isclose(paired, tabled[row], rtol=1e-9, atol=0) else paired
        return float(units.show(float(mean)) or "nan") / units.factor

    for index, row in compared.iterrows():
        rival = PLACEBO if row["against"] == PLACEBO.control else Variant(row["against"])
        if row["loss"] == AUTO.loss and (row["model"], *rival.columns) in tabled:
            baseline = printed(row["baseline"], (row["model"], *rival.columns))
            score = printed(row["score"], (row["model"], *AUTO.columns))
            change = score - baseline
            # A very narrow interval must still hold the difference.
            span = np.minimum(row["low"], change), np.maximum(row["high"], change)
            columns = ["baseline", "score", "difference", "low", "high"]
            compared.loc[index, columns] = [baseline, score, change, *span]
    return compared


def auto_rows(results: Results) -> pd.DataFrame:
    """Each coupled family against its standard loss, with the verdict's family first."""
    compared = against_standard(shown_comparisons(results))
    rows = compared[compared["loss"] == AUTO.loss]
    is_primary = rows["model"] == primary_model(results)
    return pd.concat([rows[is_primary], rows[~is_primary]])
