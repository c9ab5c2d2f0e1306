"""Open a model.joblib of format version 1, which has no rules for reading new rows."""

import re

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from floss.data.transformer import with_rules


def with_recovered_rules(model: Pipeline) -> Pipeline:
    """`model` with rules made from its encoder, which knows the columns and their categories."""
    encoder = model[0][0]
    _, one_hot, text_columns = encoder.transformers_[1]
    if isinstance(one_hot, Pipeline):
        one_hot = one_hot[-1]
    categories = dict(zip(text_columns, getattr(one_hot, "categories_", []), strict=True))

    # A made-up table, which has every category, stands in for the one that it was trained on.
    names = list(encoder.feature_names_in_)
    rows = max(map(len, categories.values()), default=1)
    stand_in = pd.DataFrame({name: np.resize(categories.get(name, 0.0), rows) for name in names})
    model = with_rules(model, stand_in)

    if all(re.fullmatch(r"column_\d+", name) for name in names):
        # The training file had no header, and its target is taken to follow the last feature.
        target_position = max(int(name.removeprefix("column_")) for name in names) + 1
        layout = [f"column_{position}" for position in range(1, target_position + 1)]
        reader = model[0][0]
        reader.rules = reader.rules._replace(layout=layout, target=layout[-1], has_header=False)
    return model
