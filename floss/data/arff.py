"""Read Weka's ARFF and KEEL's dialect of it.

liac-arff and SciPy each refuse or alter valid files: dates, ranges, comments, strings, tabs.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from floss.data.sheet import MAX_COLUMNS, Cell, Sheet, check_limit, check_shape

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|%.*|[{}]|[^\s,{}%]+""")
JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z", "z": "%Z"},
}


class Attribute(NamedTuple):
    """`omitted` is the value of a cell that a sparse row leaves out."""

    name: str
    kind: str
    read: Callable[[str], Cell]
    omitted: Cell = None


def read_arff(text: str) -> Sheet:
    attributes: list[Attribute] = []
    roles: dict[str, list[str]] = {}
    lines = enumerate(text.split("\n"), start=1)
    for n, line in lines:
        keyword, *rest = _tokens(line) or [""]
        keyword = keyword.lower()
        if keyword == "@data":
            break
        if keyword == "@attribute" and len(rest) > 1:
            attributes.append(_attribute(rest, n))
            check_shape(0, len(attributes))
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            roles[keyword.rstrip("s")] = [_unquoted(name) for name in rest]
        elif keyword not in ("", "@relation"):
            raise ValueError(f"The file is not valid ARFF: line {n} starts with {keyword[:40]!r}.")
    body = {n: line for n, line in lines if line.strip()[:1] not in ("", "%")}
    check_shape(len(body), len(attributes))
    rows = {n: _row(_tokens(line), attributes, n) for n, line in body.items()}
    names, outputs = [attribute.name for attribute in attributes], roles.get("@output", [])
    used = {*roles.get("@input", names), *outputs}
    return Sheet(
        rows,
        "KEEL" if roles else "ARFF",
        names=names,
        kinds={attribute.name: attribute.kind for attribute in attributes},
        target=outputs[-1] if outputs else None,
        unused=(*(name for name in names if name not in used), *outputs[:-1]),
    )


def _tokens(line: str) -> list[str]:
    check_limit(line.count(",") // 20, MAX_COLUMNS, "columns")
    tokens = TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    is_quoted = len(token) > 1 and token[0] == token[-1] and token[0] in "'\""
    return re.sub(r"\\([\\'\"%])", r"\1", token[1:-1]) if is_quoted else token


def _attribute(tokens: list[str], line: int) -> Attribute:
    name, kind, *rest = map(_unquoted, tokens)
    kind = kind.lower().partition("[")[0]
    if kind == "{":
        values = {value: value for value in rest[:-1]}
        return Attribute(name, "text", values.__getitem__, next(iter(values), None))
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, "number", float, 0.0)
    if kind == "string":
        return Attribute(name, "text", str)
    if kind != "date":
        raise ValueError(f"Attribute {name!r} on line {line} has the unreadable type {kind!r}.")
    pattern = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda field: field[1] or JAVA_FIELDS.get(field[0], field[0]),
        " ".join(rest) or "yyyy-MM-dd'T'HH:mm:ss",
    )
    return Attribute(name, "date", lambda value: datetime.strptime(value, pattern))


def _row(tokens: list[str], attributes: list[Attribute], line: int) -> list[Cell]:
    if "{" in tokens[1:]:
        raise ValueError(f"The row on line {line} has a weight in braces. Remove the weights.")
    given = dict(enumerate(tokens))
    if tokens[:1] == ["{"]:
        pairs = zip(tokens[1:-1:2], tokens[2:-1:2], strict=False)
        given = {int(index) if index.isdecimal() else -1: value for index, value in pairs}
        fits = len(tokens) == 2 * len(given) + 2 and all(0 <= i < len(attributes) for i in given)
    else:
        fits = len(tokens) == len(attributes)
    if not fits:
        raise ValueError(f"The row on line {line} does not fit the {len(attributes)} attributes.")
    row = [attribute.omitted for attribute in attributes]
    for index, token in given.items():
        name, _, read, _ = attributes[index]
        try:
            row[index] = None if token in ("?", "<null>") else read(_unquoted(token))
        except (KeyError, ValueError, re.error):
            raise ValueError(
                f"{token[:40]!r} on line {line} is not what attribute {name!r} declares."
            ) from None
    return row
