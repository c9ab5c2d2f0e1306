"""From scores to a word: better, worse, equivalent or undecided."""
