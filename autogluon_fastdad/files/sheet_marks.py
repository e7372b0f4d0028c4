"""What a sheet's XML says that openpyxl's stream of values does not: merged cells, and formulas without values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.utils import coordinate_to_tuple
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS

ROW, MERGE, FORMULA, VALUE, CALCULATION = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "mergeCell", "f", "v", "calcPr")
)


@dataclass(frozen=True)
class SheetMarks:
    """Rows and columns count from 1."""

    merged: list[CellRange]
    unsaved: dict[int, int]
    """From a column to its first row that has a formula with no saved value."""
    last_row: int
    """The rows after this one have formats at most."""


def awaits_calculation(workbook_xml: bytes) -> bool:
    """openpyxl's own ``fullCalcOnLoad`` is also true where the file does not state it."""
    return any(one.get("fullCalcOnLoad") in ("1", "true") for one in fromstring(workbook_xml).iter(CALCULATION))


def read_marks(sheet_xml: IO[bytes], first_row: int, *, zero_is_unsaved: bool) -> SheetMarks:
    """Whatever starts above ``first_row`` is left out."""
    merged, unsaved = [], dict[int, int]()
    row = last_row = 0
    for _, element in iterparse(sheet_xml):
        if element.tag == MERGE:
            merged.append(CellRange(element.get("ref")))
        elif element.tag == ROW:
            row = int(float(element.get("r", row + 1)))
            if any(len(cell) for cell in element):
                last_row = row
            if row >= first_row and element.find(f"*/{FORMULA}") is not None:
                unsaved = dict.fromkeys(_unsaved_columns(element, zero_is_unsaved), row) | unsaved
            element.clear()
    return SheetMarks([cells for cells in merged if cells.min_row >= first_row], unsaved, last_row)


def _unsaved_columns(row: Element, zero_is_unsaved: bool) -> list[int]:
    found, column = list[int](), 0
    for cell in row:
        column = coordinate_to_tuple(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
        formula, value = cell.find(FORMULA), cell.findtext(VALUE)
        is_text = cell.get("t") == "inlineStr" or (cell.get("t") == "str" and value is not None)
        if formula is None or is_text or (value and not (zero_is_unsaved and value == "0")):
            continue
        if formula.get("t") == "array":  # only its first cell holds the formula
            cells = CellRange(formula.get("ref"))
            found.extend(range(cells.min_col, cells.max_col + 1))
        else:
            found.append(column)
    return found
