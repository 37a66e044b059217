"""Tables of numbers in text files, as editors, spreadsheets, NumPy, pandas, R and ImageJ save them."""

import csv
import json
import os
import re
import unicodedata
from pathlib import Path

import numpy as np

from ..errors import DeblurError
from .faults import reading

MAX_BYTES = 128 << 20
Rows = dict[int, list[str]]  # cells, by line number
_NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|\.\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# A spreadsheet's errors, such as #N/A and #DIV/0!, stand where a value should be, and are not comments.
_COMMENT = re.compile(r"(?<!\S)(#(?!N/A|NV\b|[A-Z/0]+[!?])|```)[^\r\n]*")
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "[": " ", "]": " "})


def read_table(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a matrix. Titles, comments, column names, row numbers and empty rows or columns are left out."""
    path = Path(path)
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise DeblurError(f"a table may have {MAX_BYTES >> 20} MiB at most; save it as .npy or TIFF")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), errors="replace")
        text = _COMMENT.sub("", unicodedata.normalize("NFKC", text).translate(_PLAIN))
        if "\0" in text:
            raise DeblurError("it is neither a text table nor an image in a known format")
        lines = {n: line for n, line in enumerate(text.splitlines(), 1) if line.strip()}
        last = dict(list(lines.items())[-20:])
        separator = max(";\t|, ", key=lambda separator: _count_numbers(_split(last, separator)))
        return _values(_body(_split(lines, separator)), separator)


def _split(lines: dict[int, str], separator: str) -> Rows:
    rows = {}
    for n, line in lines.items():
        line = " ".join(line.split()) if separator == " " else line
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[n] = cells
    return rows


def _is_numeric(cells: list[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in cells if cell)


def _numbers_in(cells: list[str]) -> int:
    return sum(1 for cell in cells if _NUMBER.fullmatch(cell))


def _is_data(cells: list[str], width: int) -> bool:
    """Whether a row is data, even with a typing error in it, and not a title or column names."""
    numbers = _numbers_in(cells)
    if len(cells) == width + 1:  # A stray word is one more cell where spaces part them.
        return numbers == width > 1 or _is_numeric(cells)
    return _is_numeric(cells) or (len(cells) == width and 2 * numbers >= width)


def _count_numbers(rows: Rows) -> tuple[int, int]:
    """How well a separator fits: the numbers in rows that hold nothing else, then those in any row."""
    counts = [(_numbers_in(row), _is_numeric(row)) for row in rows.values()]
    return sum(count for count, clean in counts if clean), sum(count for count, _ in counts)


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 1 and any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _body(rows: Rows) -> Rows:
    """The rows from the first with data, less their labels."""
    if not any(_numbers_in(cells) for cells in rows.values()):
        raise DeblurError("it holds no numbers; give a table of numbers or an image")
    clean = next((cells for cells in rows.values() if _is_numeric(cells)), None)
    width = len(clean or max(rows.values(), key=_numbers_in))
    first = next((n for n, cells in rows.items() if _is_data(cells, width)), min(rows))
    names = next((rows[n] for n in reversed(rows) if n < first), None)
    body = {n: cells for n, cells in rows.items() if n >= first}
    margin = min(next(i for i, cell in enumerate(cells) if cell) for cells in body.values())
    top, *rest = body = {n: cells[margin:] for n, cells in body.items()}
    if rest and not body[top][0] and _counts_up(body[top][1:]):
        names = [""] * margin + body.pop(top)
    elif rest and width > 2 and _counts_up(body[top]):
        if all(cell.isdigit() for n in rest for cell in body[n]):
            raise _numbers_or_labels(f"line {top}", "column")
        del body[top]
    if _counts_up([cells[0] for cells in body.values()]):
        if names and (len(names) == width - 1 or (len(names) == width + margin and not names[margin])):
            return {n: cells[1:] for n, cells in body.items()}
        if len(body) > 2:
            raise _numbers_or_labels("the first column", "row")
    return body


def _numbers_or_labels(place: str, kind: str) -> DeblurError:
    return DeblurError(
        f"{place} counts up like {kind} numbers; remove it or, if it is data, write its first value as 0.0 or 1.0"
    )


def _values(rows: Rows, separator: str) -> np.ndarray:
    top = next(iter(rows))
    for n, cells in rows.items():
        if bad := [cell for cell in cells if not _NUMBER.fullmatch(cell)]:
            what = repr(bad[0][:30]) if bad[0] else "an empty cell"
            raise DeblurError(f"line {n} has {what} where a number should be; correct or remove it")
        if len(cells) != len(rows[top]):
            sizes = f"{len(cells)} values and line {top} has {len(rows[top])}"
            raise DeblurError(f"line {n} has {sizes}; make all rows the same length")
    # A point is in doubt too where semicolons part the cells, or beside large whole numbers.
    whole = any(cell.isdigit() and len(cell) > 1 for cells in rows.values() for cell in cells)
    for mark in ",." if separator == ";" or whole else ",":
        marked = [(n, cell) for n, cells in rows.items() for cell in cells if mark in cell]
        if marked and all(_GROUPED.fullmatch(cell) for _, cell in marked):
            n, cell = marked[0]
            raise DeblurError(
                f"{cell!r} on line {n} could be a decimal or thousands; "
                "save the table with no digit grouping, or with four decimals"
            )
    return np.array([[float(cell.replace(",", ".")) for cell in cells] for cells in rows.values()])
