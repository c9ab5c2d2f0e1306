"""What a worksheet's XML says about its cells, beyond their values.

openpyxl tells these things only in the mode that first expands the whole sheet in memory.
"""

from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import Element, iterparse

# A cell's line, from 1, and its position in the line, from 0.
Place = tuple[int, int]
# A range's left column, top line, right column and bottom line, all from 1.
Bounds = tuple[int, int, int, int]


@dataclass
class Markup:
    """The ranges, lines and cells of one sheet that need more than reading."""

    merged_ranges: list[Bounds] = field(default_factory=list)
    hidden_lines: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    errors: list[Place] = field(default_factory=list)
    formulas: dict[Place, str | None] = field(default_factory=dict)  # with their saved values


def read_markup(xml: IO[bytes]) -> Markup:
    from openpyxl.worksheet.cell_range import CellRange

    markup = Markup()
    line = 0
    for _, element in iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        is_hidden = element.get("hidden") in ("1", "true")
        if tag == "mergeCell":
            markup.merged_ranges.append(CellRange(element.attrib["ref"]).bounds)
        elif tag == "col" and is_hidden:
            first, last = int(element.attrib["min"]), int(element.attrib["max"])
            markup.hidden_columns.append(range(first - 1, last))
        elif tag == "row":
            line = int(element.get("r", line + 1))
            if is_hidden:
                markup.hidden_lines.add(line)
            _add_cells(element, line, markup)
            element.clear()
    return markup


def _add_cells(row: Element, line: int, markup: Markup) -> None:
    from openpyxl.utils import coordinate_to_tuple

    namespace = row.tag.removesuffix("row")
    column = 0
    for cell in row:
        column = coordinate_to_tuple(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
        if cell.get("t") == "e":
            markup.errors.append((line, column - 1))
        elif cell.find(f"{namespace}f") is not None:
            value = cell.findtext(f"{namespace}v")
            # Only a formula that gives text can have an empty value.
            markup.formulas[line, column - 1] = value if value or cell.get("t") == "str" else None
