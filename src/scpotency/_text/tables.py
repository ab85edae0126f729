"""Find the table in a text file: its separator, its header and its lines."""

import bz2
import csv
import gzip
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "-"}

_SEPARATORS = "\t;,| "
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_LETTERS = 500, 30, 2**20
_OPEN_QUOTE = re.compile(r'(?:^|[\t;,| ])"(?:[^"]|"")*$')
_LONGEST_QUOTE = 20  # Lines.

csv.field_size_limit(2**31 - 1)


class Line(NamedTuple):
    """A record, and where it begins."""

    number: int
    text: str


@dataclass
class TextTable:
    """A table, of which the first lines have been read."""

    name: str
    separator: str
    header: list[str]  # As wide as the lines.
    header_line: int
    head: list[Line]
    rest: Iterator[Line]

    def lines(self) -> Iterator[Line]:
        return chain(self.head, self.rest)

    def fields(self, line: Line) -> list[str]:
        """Split a line, which must fit the header."""
        fields, width = split(line.text, self.separator), len(self.header)
        if any(fields[width:]) or any(self.header[len(fields) :]):
            raise ValueError(
                f"Line {line.number} of {self.name} has {len(fields):,} fields, but the table has {width:,} columns. "
                "Check that the file is complete, and remove any notes in or below the table."
            )
        return (fields + [""] * width)[:width]


def open_file(path: Path, mode: str = "rt") -> IO[Any]:
    """Open a file, compressed or not. Text is UTF-8."""
    return COMPRESSED.get(path.suffix.lower(), open)(path, mode, encoding="utf-8-sig" if "t" in mode else None)


def find_table(file: IO[str], name: str) -> TextTable:
    """Read the first lines, passing over titles, comments and empty rows."""
    lines, head, letters = _lines(file, name), [], 0
    for line in lines:
        head.append(line)
        letters += len(line.text)
        if len(head) >= (_HEAD_LINES if letters < _HEAD_LETTERS else _FEWEST_HEAD_LINES):
            break
    if len(head) < 2:
        raise ValueError(f"{name} has {'one line' if head else 'no lines'}. A table needs a header and rows.")
    sample = [line.text.replace("\n", " ") for line in head[len(head) // 2 :][-9:]]
    shapes = {mark: Counter(len(split(text, mark)) for text in sample).most_common(1)[0] for mark in _SEPARATORS}
    fitting = [mark for mark, (width, times) in shapes.items() if width > 1 and 2 * times > len(sample)]
    if not fitting:
        raise ValueError(f"{name} is no table: its lines need the same columns, between tabs, commas or semicolons.")
    # Names may hold other marks, and numbers a comma, but fewer than there are columns.
    separator = max(fitting, key=lambda mark: shapes[mark][0] * (2 if mark in "\t;" else 0.4 if mark == " " else 1))
    width = shapes[separator][0]
    filled = max(sum(map(bool, split(text, separator))) for text in sample)

    for start, line in enumerate(head):
        header = split(line.text, separator)
        is_title = sum(map(bool, header)) < max(filled // 2 + (filled > 2), 1) or len(header) < width - 1
        # Of several comments, only the last can be a header.
        is_comment = line.text.startswith("#") and (len(header) > width or _is_comment(head[start + 1 : start + 2]))
        if not is_title and not is_comment and not any(header[width:]):
            break
    else:
        raise ValueError(f"{name} has no header with a name for each of its {width:,} columns. Add one.")
    if len(header) == width - 1:  # R leaves out the name of the first column. Or only the rows end in a separator.
        header = ["", *header] if any(split(text, separator)[-1] for text in sample) else [*header, ""]
    elif width > 2 and header[0] and not header[-1] and all(split(text, separator)[-1] for text in sample):
        header = ["", *header[:-1]]  # The same, after a spreadsheet saved it.
    return TextTable(name, separator, header[:width], line.number, head[start + 1 :], lines)


def split(text: str, separator: str) -> list[str]:
    """Return the fields of a line, without quotes or space around them."""
    if '"' not in text:
        fields = text.split(None if separator == " " else separator)
    else:
        text = text.strip() if separator == " " else text
        fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, fields))


def typed(values: Any) -> Any:
    """Return a column of text as numbers if nothing is lost by that, and otherwise as categories."""
    text = pd.Series(values, dtype=object)
    numbers = pd.to_numeric(text.mask(text.isin(MISSING)), errors="coerce")
    known = text[~text.isin(MISSING)]
    if (
        0 < numbers.count() == len(known)
        and numbers.nunique() == known.nunique()
        and not known.str.match(r"\+|0\d").any()
    ):
        return numbers.to_numpy()
    return pd.Categorical(text.mask(text == ""))


def add_column(table: pd.DataFrame, title: str, values: object) -> None:
    """Add a column under a name that is free, and that HDF5 allows."""
    title = title.replace("/", "_").strip("._") or "annotation"
    while title in table.columns:
        title += "_"
    table[title] = values


def _is_comment(lines: list[Line]) -> bool:
    return any(line.text.startswith("#") for line in lines)


def _lines(file: IO[str], name: str) -> Iterator[Line]:
    numbered = enumerate(file, 1)
    for number, text in numbered:
        if "\0" in text:
            raise ValueError(f"{name} is not UTF-8 text. Save it as UTF-8 CSV or TSV.")
        if '"' in text and text.count('"') % 2 and _OPEN_QUOTE.search(text):  # A field with a line break.
            for _, more in islice(numbered, _LONGEST_QUOTE):
                text += more
                if more.count('"') % 2:
                    break
            else:
                raise ValueError(f"Line {number} of {name} opens a quotation mark that is not closed. Remove it.")
        is_geo_note = text.startswith(("!Series_", "!Sample_", "!series_"))
        if text.strip(_SEPARATORS + '"\n\x1a') and not is_geo_note:
            yield Line(number, text.rstrip("\n"))
