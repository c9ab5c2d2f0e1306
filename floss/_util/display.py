"""Tables and sentences in each output format. Whatever a user named stays text in all of them."""

import re
from dataclasses import dataclass
from html import escape

import pandas as pd

LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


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
    """`cells` are formatted already."""

    cells: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        return "\n\n".join(
            [self.cells.to_string(index=False)] * len(self.cells[:1]) + [self.caption]
        )

    def _repr_html_(self) -> str:
        table = self.cells.to_html(index=False, border=0) if len(self.cells) else ""
        return _without_maths(f"{table}<p>{escape(self.caption)}</p>")

    def markdown(self) -> str:
        cells = self.cells.map(_markdown).rename(columns=_markdown)
        table = cells.to_markdown(index=False, disable_numparse=True)
        return f"{table}\n\n{_markdown(self.caption)}\n"

    def latex(self) -> str:
        """A table environment that needs no package."""
        head, *body = (
            " & ".join(map(_latex, row)) + r" \\"
            for row in [self.cells.columns, *self.cells.values]
        )
        opening = rf"\begin{{tabular}}{{{'l' * self.cells.shape[1]}}}"
        tabular = [opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
        caption = rf"\caption{{{_latex(self.caption)}}}"
        return "\n".join([r"\begin{table}", r"\centering", *tabular, caption, r"\end{table}", ""])


def plot_text(text: object) -> str:
    return str(text).replace("$", r"\$")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _without_maths(html: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _markdown(text: object) -> str:
    """An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _latex(text: object) -> str:
    return _one_line(text).translate(str.maketrans(LATEX))


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
