"""What `nested_cv` calls, in the order of use.

Plan the work:

    grid.py           checks a grid and fills in its defaults; it opens with an example
    dataset.py        checks and encodes the table, with preprocess.py and copies.py
    splits.py         divides the rows into outer and inner folds
    candidates.py     lists a model's candidates, and which of the variants.py may choose each
    plan.py           refuses what cannot run, and makes a task of each model and outer fold

Fit:

    execute.py        runs the tasks in parallel, but for those in the cache.py
    task.py           what a task holds, and how it preprocesses a fold
    tuning.py         the inner loop's bookkeeping, with widening.py and failures.py
    models/           fits many candidates at once, with a file for each family of models
    metrics.py        scores a prediction; scorers.py and metric_names.py do a user's own metric

Keep the results:

    collect.py        scores the held-out predictions, with row_errors.py and record.py
    scores.py         what a run measured
    results.py        loads that, with folder.py and csv_files.py
    migration.py      opens what earlier releases stored
"""
