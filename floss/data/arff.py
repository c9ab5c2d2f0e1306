"""Read Weka's ARFF and KEEL's dialect of it.

liac-arff and SciPy each refuse or alter valid files: dates, ranges, comments, strings, tabs.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from floss.data.sheet import MAX_COLUMNS, Cell, Sheet, check_limit, check_shape

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|%.*|[{}]|[^\s,{}%]+""")
# The fields of Java's date patterns, and Python's for them. The first that fits is taken.
JAVA_FIELDS = {
    "yy": "%y",
    "y+": "%Y",
    "MM?": "%m",
    "MMM": "%b",
    "M+": "%B",
    "d+": "%d",
    "D+": "%j",
    "E{1,3}": "%a",
    "E+": "%A",
    "H+": "%H",
    "h+": "%I",
    "a+": "%p",
    "m+": "%M",
    "s+": "%S",
    "SSS": "%f",
    "Z+|X+": "%z",
    "z+": "%Z",
}
ZONE_LIMIT = (
    ", or floss does not know its zone: in the field 'z' or 'zzz' it reads only UTC and GMT. "
    "Write other zones as offsets, with the field 'Z'"
)


class Attribute(NamedTuple):
    """A declared column: how to read its cells, and the value of one that a sparse row omits."""

    name: str
    kind: str
    read: Callable[[str], Cell]
    omitted: Cell = None
    limit: str = ""  # ends the error about a cell, where floss reads less than ARFF allows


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
    names = [attribute.name for attribute in attributes]
    outputs = roles.get("@output", [])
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
    pattern = _python_pattern(" ".join(rest) or "yyyy-MM-dd'T'HH:mm:ss", name, line)
    limit = ZONE_LIMIT if "%Z" in pattern else ""
    return Attribute(name, "date", lambda text: _date(text, pattern), limit=limit)


def _python_pattern(java_pattern: str, name: str, line: int) -> str:
    def translate(part: re.Match[str]) -> str:
        if part["quoted"] is not None:
            return part["quoted"] or "'"
        for java, python in JAVA_FIELDS.items():
            if re.fullmatch(java, part[0]):
                return python
        raise ValueError(
            f"floss does not know the field {part[0]!r} in the date pattern of attribute {name!r}, "
            f"on line {line}. Write the dates in another pattern, such as yyyy-MM-dd HH:mm:ss, or "
            "declare the attribute as a string and leave it out with --drop."
        )

    return re.sub(r"'(?P<quoted>[^']*)'|(?P<letter>[A-Za-z])(?P=letter)*", translate, java_pattern)


def _date(text: str, pattern: str) -> Cell:
    moment = datetime.strptime(text, pattern)
    # A year of two digits stays so, for `dates` to give it the century that other formats get.
    return moment.strftime("%d.%m.%y %H:%M:%S.%f%z") if "%y" in pattern else moment


def _row(tokens: list[str], attributes: list[Attribute], line: int) -> list[Cell]:
    """A row's cells, from a list of values or from a sparse row: {index value, ...}."""
    if "{" in tokens[1:]:
        raise ValueError(f"The row on line {line} has a weight in braces. Remove the weights.")
    given = dict(enumerate(tokens))
    if tokens[:1] == ["{"]:
        pairs = zip(tokens[1:-1:2], tokens[2:-1:2], strict=False)
        given = {int(index) if index.isdecimal() else -1: value for index, value in pairs}
        are_known = all(0 <= index < len(attributes) for index in given)
        fits = are_known and len(tokens) == 2 * len(given) + 2
    else:
        fits = len(tokens) == len(attributes)
    if not fits:
        raise ValueError(f"The row on line {line} does not fit the {len(attributes)} attributes.")
    row = [attribute.omitted for attribute in attributes]
    for index, token in given.items():
        attribute = attributes[index]
        try:
            row[index] = None if token in ("?", "<null>") else attribute.read(_unquoted(token))
        except (KeyError, ValueError, re.error):
            raise ValueError(
                f"{token[:40]!r} on line {line} is not what attribute {attribute.name!r} "
                f"declares{attribute.limit}."
            ) from None
    return row
