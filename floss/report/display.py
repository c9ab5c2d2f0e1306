"""Tables and sentences in each output format. Whatever a user named stays text in all of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

import pandas as pd

from floss.report.tex import spelt


@dataclass(frozen=True, repr=False)
class Text:
    """Paragraphs, of which the first may be a headline."""

    paragraphs: list[str]
    headline: bool = False

    def __repr__(self) -> str:
        return "\n".join(self.paragraphs)

    def _repr_html_(self) -> str:
        parts = [escape(paragraph) for paragraph in self.paragraphs]
        if self.headline:
            parts[0] = f"<strong>{parts[0]}</strong>"
        return _without_maths("".join(f"<p>{part}</p>" for part in parts))


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """A table whose `cells` are text already, and its `caption`."""

    cells: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        if self.cells.empty:
            return self.caption
        return f"{self.cells.to_string(index=False)}\n\n{self.caption}"

    def _repr_html_(self) -> str:
        # Each cell carries its heading, so that on a phone a page can stack a row's cells.
        names = [escape(str(name)) for name in self.cells]
        headings = "".join(f"<th>{name}</th>" for name in names)
        rows = ""
        for row in self.cells.to_numpy():
            pairs = zip(names, map(escape, map(str, row)), strict=True)
            cells = [f'<td data-label="{name}">{text}</td>' for name, text in pairs]
            rows += f"<tr>{''.join(cells)}</tr>\n"
        look = "wide" if len(names) > 3 else "narrow"
        content = f"<thead><tr>{headings}</tr></thead><tbody>{rows}</tbody>"
        table = f'<table class="{look}">{content}</table>' if rows else ""
        return _without_maths(f"{table}<p>{escape(self.caption)}</p>")

    def markdown(self) -> str:
        """A pipe table, with the caption below it."""
        cells = self.cells.map(_markdown).rename(columns=_markdown)
        table = cells.to_markdown(index=False, disable_numparse=True)
        return f"{table}\n\n{_markdown(self.caption)}\n"

    def latex(self) -> str:
        """A table environment that needs no package."""
        alignment = "l" * len(self.cells.columns)
        lines = [
            r"\begin{table}[htbp]",
            r"\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\centerline{%",  # which lets a wide table reach into both margins
            r"\begin{tabular}{" + alignment + "}",
            r"\hline",
            _latex_row(self.cells.columns),
            r"\hline",
            *map(_latex_row, self.cells.to_numpy()),
            r"\hline",
            r"\end{tabular}}",
            r"\caption{" + spelt(_one_line(self.caption)) + "}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def plot_text(text: object) -> str:
    """Text for matplotlib, which would take a pair of dollar signs for mathematics."""
    return str(text).replace("$", r"\$")


def duration(seconds: float) -> str:
    """A time in milliseconds, seconds, minutes or hours, whichever suits it."""
    if seconds < 0.01:
        return f"{1000 * seconds:.1f} ms"
    if seconds < 1:
        return f"{1000 * seconds:.0f} ms"
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def _without_maths(html: str) -> str:
    """HTML in which a notebook will not typeset what lies between dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _markdown(text: object) -> str:
    """Text with its markup escaped. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _latex_row(cells: Iterable[object]) -> str:
    row = " & ".join(spelt(_one_line(cell)) for cell in cells) + r" \\"
    return re.sub(r"^\*", "{*}", row)  # which the \\ above would take for its own


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
