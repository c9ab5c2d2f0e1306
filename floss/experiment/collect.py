"""Score the tasks' predictions against the held-out labels, and gather them as `Results`."""

import json
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from floss.experiment.dataset import Dataset, Splitter
from floss.experiment.execute import PlannedTask
from floss.experiment.failures import describe_error
from floss.experiment.metrics import (
    CLASSIFICATION_METRICS,
    OF_PROBABILITIES,
    REGRESSION_METRICS,
    Metric,
)
from floss.experiment.models.model import Prediction
from floss.experiment.record import describe_run, jsonable
from floss.experiment.results import Results
from floss.experiment.row_errors import METRICS, row_error
from floss.experiment.scorers import constant_answer, make_metric, perfect_answer
from floss.experiment.scores import DETAILS, KEYS
from floss.experiment.splits import Split
from floss.experiment.task import Choice, Outcome
from floss.experiment.variants import AUTO, PLACEBO

Finished = list[tuple[PlannedTask, Outcome]]


def collect_results(
    plan: list[PlannedTask],
    outcomes: list[Outcome],
    cv: Splitter | None,
    name: str | None,
    device: str,
) -> Results:
    """Failed candidates give a warning, or an error if there were no others."""
    first = plan[0].search
    data, grid, metric = first.data, first.grid, first.metric
    models = list(grid["models"])
    finished = list(zip(plan, outcomes, strict=True))
    finished.sort(key=lambda pair: models.index(pair[0].search.name))

    folds = _fold_table(data, metric, finished)
    splits = [planned.split for planned in plan if planned.search is first]
    run = describe_run(data, grid, splits, cv, name, device)
    run["lower_is_better"] = metric.lower_is_better
    if metric.scorer is not None:
        run["perfect_score"] = _perfect_score(data, splits, metric)
    run["row_errors"] = _row_errors(data, finished) if run["partitions"] else []

    failures = Results(folds, pd.DataFrame(), run).failures()
    if (folds["params"] == "").all():
        raise ValueError(f"Nothing could be fitted. {' '.join(failures)}")
    for failure in failures:
        warnings.warn(failure, stacklevel=3)
    return Results(folds, _prediction_table(data, finished, folds), run)


def _fold_table(data: Dataset, tuned_by: Metric, finished: Finished) -> pd.DataFrame:
    """A row for each variant of each task."""
    names = REGRESSION_METRICS if data.regression else CLASSIFICATION_METRICS
    metrics = {name: make_metric(name, data) for name in names} | {tuned_by.name: tuned_by}
    records = []
    for (search, split), outcome in finished:
        guess = _guess(data, split, tuned_by)
        standard = outcome.choices[search.model.standard]
        for variant, choice in outcome.choices.items():
            keys = (search.name, *variant.columns, split.repeat, split.fold)
            record: dict[str, Any] = dict(zip(KEYS, keys, strict=True)) | _details(choice)
            record |= {"seconds": outcome.seconds, "guess": guess}
            record["as_standard"] = _predict_alike(choice, standard)
            if choice.prediction is not None:
                for name, metric in metrics.items():
                    try:
                        record[name] = metric(data.y[split.test], choice.prediction)
                    except ValueError as error:  # a user's metric refuses these predictions
                        record |= {"failed": record["failed"] + 1, "error": describe_error(error)}
            records.append(record)
    table = pd.DataFrame(records, columns=[*KEYS, *metrics, *DETAILS])
    unused = [name for name in OF_PROBABILITIES if name in table and table[name].isna().all()]
    table = table.drop(columns=[name for name in unused if name != tuned_by.name])
    return table.astype({"converged": "boolean"})


def _details(choice: Choice) -> dict[str, Any]:
    """What was chosen, and how the fits went. With no winner, `params` is empty."""
    details = {
        "params": "",
        "edges": " ".join(f"{setting}:{end}" for setting, end in choice.edges),
        "stalled": choice.stalled,
        "failed": len(choice.errors),
        "error": choice.errors[0] if choice.errors else "",
        "fit_seconds": choice.fit_seconds,
        "candidates": choice.candidates,
        "loss_params": "",
    }
    if choice.candidate is not None and choice.prediction is not None:
        details["params"] = json.dumps(choice.prediction.params, default=jsonable)
        details["converged"] = choice.prediction.converged
        details["neighbours"] = choice.candidate.get("neighbours", np.nan)
        if "loss_params" in choice.candidate:
            details["loss_params"] = json.dumps(choice.candidate["loss_params"], default=jsonable)
    return details


def _predict_alike(one: Choice, other: Choice) -> bool:
    """Whether two winners give every held-out row the same class, or value but for rounding."""
    if one.prediction is None or other.prediction is None:
        return False
    ours, theirs = one.prediction.predicted, other.prediction.predicted
    return bool(np.abs(ours - theirs).max() <= 1e-9 * np.ptp(theirs))


def _guess(data: Dataset, split: Split, metric: Metric) -> float:
    """The score of always answering with the training rows' mean, or their commonest class."""
    answer = constant_answer(split.y, len(data.classes), len(split.test))
    try:
        return metric(data.y[split.test], answer)
    except ValueError:
        return np.nan


def _perfect_score(data: Dataset, splits: list[Split], metric: Metric) -> float | None:
    """A user's metric on right answers, which tells its scale and whether it is an error."""
    held_out = [data.y[split.test] for split in splits]
    try:
        with np.errstate(all="ignore"):
            score = np.mean([metric(y, perfect_answer(y, len(data.classes))) for y in held_out])
    except (ArithmeticError, ValueError):  # such as a ratio with the error below the line
        return None
    return float(score) if np.isfinite(score) else None


def _row_errors(data: Dataset, finished: Finished) -> list[dict[str, Any]]:
    """What the interval by rows needs, for `auto` against its standard loss and its placebo."""
    comparisons: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for (search, split), outcome in finished:
        if AUTO in outcome.choices:
            ours = outcome.choices[AUTO].prediction
            for rival in (search.model.standard, PLACEBO):
                if rival not in outcome.choices:
                    continue
                theirs = outcome.choices[rival].prediction
                against = rival.control or rival.loss
                comparisons[search.name, against].append((split.test, ours, theirs))

    metrics = [name for name in METRICS if (name in REGRESSION_METRICS) == data.regression]
    records = []
    for (model, against), folds in comparisons.items():
        if any(ours is None or theirs is None for _, ours, theirs in folds):
            continue
        for metric in metrics:
            spread = row_error(metric, data, folds)
            if np.isfinite(spread["error"]):
                records.append({"model": model, "against": against, "metric": metric} | spread)
    return records


def _prediction_table(data: Dataset, finished: Finished, folds: pd.DataFrame) -> pd.DataFrame:
    """A row for each held-out row of each row of `folds` that was fitted."""
    tests, predictions = [], list[Prediction]()
    for planned, outcome in finished:
        for choice in outcome.choices.values():
            if choice.prediction is not None:
                tests.append(planned.split.test)
                predictions.append(choice.prediction)
    fitted = folds.index[folds["params"] != ""]
    table = folds[KEYS].take(np.repeat(fitted, [len(test) for test in tests]))

    rows = np.concatenate(tests)
    predicted = np.concatenate([prediction.predicted for prediction in predictions])
    columns = {
        "row": rows,
        "actual": data.labels(data.y[rows]),
        "predicted": data.labels(predicted),
    }
    if not data.regression:
        scores = np.concatenate([prediction.scores for prediction in predictions])
        if scores.ndim == 1:
            columns["score"] = scores if data.positive else -scores
        else:
            columns |= {f"score_{index}": column for index, column in enumerate(scores.T)}
    return table.reset_index(drop=True).assign(**columns)
