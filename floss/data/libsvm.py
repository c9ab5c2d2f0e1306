"""Read libsvm's sparse text, in which a row is `label index:value ...`."""

import io
import re

import numpy as np

from floss.data.sheet import Form, Sheet, check_shape

LINE = re.compile(r"\s*[-+.\deE]+([ \t]+qid:\d+)?([ \t]+\d+:[-+.\deE]+)+\s*(#.*)?")


def looks_like_libsvm(text: str) -> bool:
    return any(map(LINE.fullmatch, text[:100_000].splitlines()[:10]))


def read_libsvm(text: str, trained_indices: tuple[int, int] | None) -> Sheet:
    """The features `column_1`, ..., any `qid` as the groups, and the target `label`.

    New rows come with the `trained_indices`, since they alone cannot show where those start.
    """
    from sklearn.datasets import load_svmlight_file

    try:
        X, y, queries = load_svmlight_file(
            io.BytesIO(text.encode()), zero_based=True, query_id=True
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"The file is not valid libsvm: {error}") from None
    if len(queries) not in (0, len(y)):
        raise ValueError("The file is not valid libsvm: only some of its rows have a qid.")
    numbered = enumerate(text.split("\n"), start=1)
    line_numbers = [n for n, line in numbered if line.partition("#")[0].strip(" \t\f\v")]

    start, stop = trained_indices or (0 if 0 in X.indices else 1, X.shape[1])
    unknown = np.flatnonzero((X.indices < start) | (X.indices >= stop))
    if len(unknown):
        row = np.searchsorted(X.indptr, unknown[0], side="right") - 1
        raise ValueError(
            f"Line {line_numbers[row]} has the index {X.indices[unknown[0]]}, and the training "
            f"file had the indices {start} to {stop - 1}. Number the features as that file does, "
            "and remove any that it lacks."
        )
    check_shape(len(y), stop - start + 1, f"Its largest index is {stop - 1:,}.")
    X.resize(len(y), stop)

    columns = {f"column_{j + 1}": column for j, column in enumerate(X[:, start:].toarray().T)}
    if len(queries):
        columns["qid"] = queries
    columns["label"] = y
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return Sheet(
        dict(zip(line_numbers, map(list, rows), strict=True)),
        "libsvm",
        Form(libsvm_indices=(start, stop)),
        names=list(columns),
        kinds=dict.fromkeys(columns, "number"),
        groups="qid" if len(queries) else None,
    )
