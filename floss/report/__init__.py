"""What a notebook shows: tables, sentences computed from the results, and plots."""

from floss.report.about import describe, kept_model, method
from floss.report.board import leaderboard, plot_leaderboard
from floss.report.f_plots import f_table, plot_f
from floss.report.forest import plot_differences, plot_forest, plot_verdict
from floss.report.names import key
from floss.report.paper import paper_table, tuned_table
from floss.report.plots import plot_predictions, plot_scores
from floss.report.tables import comparison_table, metric_table, own_loss_table, variant_table
from floss.report.trust import cautions
from floss.report.words import verdict

__all__ = [
    "cautions",
    "comparison_table",
    "describe",
    "f_table",
    "kept_model",
    "key",
    "leaderboard",
    "method",
    "metric_table",
    "own_loss_table",
    "paper_table",
    "plot_differences",
    "plot_f",
    "plot_forest",
    "plot_leaderboard",
    "plot_predictions",
    "plot_scores",
    "plot_verdict",
    "tuned_table",
    "variant_table",
    "verdict",
]
