"""Find the table in a text file: its separator, its header and its lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from .files import open_text, refuse_binary

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "-"})

_SEPARATORS = "\t;,| "
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_LETTERS = 500, 30, 2**20
_OPEN_QUOTE = re.compile(r'(?:^|[\t;,| ])"(?:[^"]|"")*$')
_LONGEST_QUOTE = 20  # Lines.
_NOTES = ("!Series_", "!Sample_", "!series_", "```")  # GEO's, and Markdown's fences.
_GROUPED_ID = re.compile(r"[1-9]\d{0,2}(?:[.,'’ \xa0\u202f]\d{3})*")
_DECIMAL = re.compile(r"\d+[.,]\d{3}")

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
        """Yield the lines below the header, once."""
        return (line for line in chain(self.head, self.rest) if not self.is_comment(line))

    def is_comment(self, line: Line) -> bool:
        """Tell a comment from a row whose name begins with #."""
        if not line.text.startswith("#"):
            return False
        fields = split(line.text.rstrip(_SEPARATORS), self.separator)
        return len(fields) < max(2, len(self.header) - 1)

    def fields(self, line: Line) -> list[str]:
        """Split a line, which must fit the header."""
        fields, width = split(line.text, self.separator), len(self.header)
        if any(fields[width:]) or any(self.header[len(fields) :]):
            raise ValueError(
                f"Line {line.number} of {self.name} has {len(fields):,} fields, but the table has {width:,} columns. "
                "Check that the file is complete, and remove any notes in or below the table."
            )
        return (fields + [""] * width)[:width]


@contextmanager
def open_table(path: Path, *, needs_header: bool = True) -> Iterator[TextTable]:
    """Open a table, to read it some lines at a time. If it need not have a header, its first row stands for one."""
    with open_text(path) as file:
        table = _find_table(file, path.name, needs_header=needs_header)
        if not table.head:
            raise ValueError(f"{path.name} has one line. A table needs a header and rows.")
        yield table


def read_fields(path: Path) -> pd.DataFrame:
    """Return a long table of genes as text, with any header as its first row. Short lines are filled up."""
    with open_text(path, "replace") as file:
        table = _find_table(file, path.name, needs_header=False)
        rows = [split(line.text, table.separator) for line in table.head]
        width = max(map(len, [table.header, *rows]))
        file.seek(0)
        with _naming_ragged_lines(table):
            fields = _read_csv(file, table, table.header_line, names=range(width), dtype=object)
    if all(len(row) != width - 1 for row in rows):  # Else a short first line is one of many, and not R's header.
        fields.iloc[0, : len(table.header)] = table.header
    is_comment = np.isin(fields[0].to_numpy().astype("U1"), ["#", "`"])  # Or a closing fence.
    is_comment[0] = False
    if is_comment.any():
        fields = fields[~is_comment].copy()
    for column, sample in enumerate(fields.iloc[1 :: len(fields) // _HEAD_LINES + 1].to_numpy().T):
        if _are_grouped_ids(set(sample) - MISSING):
            fields[column] = [
                re.sub(r"\D", "", text) if _GROUPED_ID.fullmatch(text) else text for text in fields[column]
            ]
    return fields


def read_chunks(path: Path, table: TextTable, first_line: int, n_lines: int) -> Iterator[pd.DataFrame]:
    """Yield a narrow table's rows as categories of text, indexed by their lines. Comments are left out."""
    width = len(table.header)
    # pandas cuts short a chunk's first line if it is too long, so a spare column has to show that.
    options = {"names": range(width + 1), "dtype": object, "skip_blank_lines": False, "low_memory": False}
    with open_text(path) as file, _naming_ragged_lines(table):
        for chunk in _read_csv(file, table, first_line, chunksize=n_lines, **options):
            chunk.index += first_line
            for column in chunk:
                chunk[column] = _as_categories(chunk[column])
            is_note = _begins_with(chunk[0], ("#", "`", "\x1a"))
            is_filled = (chunk != "").any(axis=1)
            rows = chunk[is_filled & ~is_note]
            too_long = rows.index[rows.pop(width) != ""]
            if len(too_long):
                raise ValueError(f"Line {too_long[0]} of {table.name} has more than {width} fields. Correct it.")
            yield rows


def is_blank(text: str) -> bool:
    """Tell an empty line or row."""
    return not text.strip(_SEPARATORS + '"\n\x1a')


def split(text: str, separator: str) -> list[str]:
    """Return the fields of a line, without quotes or space around them."""
    if '"' not in text:
        fields = text.split(None if separator == " " else separator)
    else:
        text = text.strip() if separator == " " else text
        fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, fields))


def _read_csv(file: IO[str], table: TextTable, first_line: int, **options: Any) -> Any:
    for _ in range(first_line - 1):
        file.readline()
    separator = r"\s+" if table.separator == " " else table.separator
    return pd.read_csv(file, sep=separator, index_col=False, na_filter=False, skipinitialspace=True, **options)


@contextmanager
def _naming_ragged_lines(table: TextTable) -> Iterator[None]:
    try:
        yield
    except pd.errors.ParserError as error:
        raise ValueError(f"{table.name} is not a table: {error} Give every line the same columns.") from error


def _as_categories(column: pd.Series) -> pd.Categorical:
    """Keep the text as it is but for space around it. Asked for categories, newer pandas would read 007 as 7."""
    codes, spellings = pd.factorize(column.to_numpy())
    merged, texts = pd.factorize(np.array(list(map(str.strip, spellings)), dtype=object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(texts, dtype=object), validate=False)


def _begins_with(column: pd.Series, marks: tuple[str, ...]) -> np.ndarray:
    beginnings = column.cat.categories.to_numpy().astype("U1")
    return np.isin(beginnings, marks)[column.cat.codes]


def _find_table(file: IO[str], name: str, *, needs_header: bool) -> TextTable:
    """Read the first lines, passing over titles, comments and empty rows."""
    lines = _lines(file, name)
    head = _head(lines)
    if not head:
        raise ValueError(f"{name} has no lines. Check that the file is complete.")
    texts = [line.text.replace("\n", " ") for line in head]
    texts = [text for text in texts if not text.startswith("#")] or texts
    sample = texts[len(texts) // 2 :][-9:]
    separator, width = _find_separator(texts, sample, name)
    rows = [split(text, separator) for text in sample]
    filled = max(sum(map(bool, row)) for row in rows)
    least_filled = max(filled // 2 + (filled > 2), 1) if needs_header else min(filled, 2)

    for start, (line, below) in enumerate(pairwise([*head, Line(0, "")])):
        header = split(line.text, separator)
        is_narrow = len(header) < (width - 1 if needs_header else min(map(len, rows)) - 1)
        is_title = is_narrow or sum(map(bool, header)) < least_filled or _is_short_title(header, width, line, below)
        # Of several comments, only the last can be a header.
        is_comment = line.text.startswith("#") and (len(header) > width or below.text.startswith("#"))
        if not is_title and not is_comment and not (needs_header and any(header[width:])):
            header = _aligned(header, rows, width)
            return TextTable(name, separator, header, line.number, head[start + 1 :], lines)
    raise ValueError(f"{name} has no header with a name for each of its {width:,} columns. Add one.")


def _find_separator(texts: list[str], sample: list[str], name: str) -> tuple[str, int]:
    """Return the mark between the columns, and their number. Other marks may occur within names and numbers."""
    widths, ranks = {}, {}
    for mark in _SEPARATORS:
        counts = Counter(len(split(text, mark)) for text in sample)
        if 2 * counts.pop(1, 0) < len(sample):
            widths[mark], times = counts.most_common(1)[0]
            is_regular = 2 * times > len(sample)
            ranks[mark] = (mark == "\t", is_regular, widths[mark] * (0.4 if mark == " " else 1))
    if not widths:
        raise ValueError(
            f"{name} is no table: its lines need the same two or more columns, between tabs, commas or semicolons."
        )

    def is_within_fields(mark: str) -> bool:
        """Whether a line, such as the header, lacks the mark and yet has the columns of the next by another."""
        pairs = [pair for pair in pairwise(texts) if mark not in pair[0]]
        rivals = [rival for rival in widths if rival not in (mark, " ")]
        return any(all(len(split(text, rival)) == widths[rival] for text in pair) for rival in rivals for pair in pairs)

    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    separator = next((mark for mark in ranked if not is_within_fields(mark)), ranked[0])
    return separator, widths[separator]


def _is_short_title(fields: list[str], width: int, line: Line, below: Line) -> bool:
    """Tell a title from R's header, which also is one name short, but has no prose and no gap below it."""
    names = [field for field in fields if field]
    if len(names) != width - 1 or not fields[0]:
        return False
    has_gap = below.number > line.number + 1
    is_prose = " " in names[0] and not line.text.startswith('"')
    return line.text.startswith(("#", "sep=")) or (has_gap or is_prose if width == 2 else has_gap and is_prose)


def _aligned(header: list[str], rows: list[list[str]], width: int) -> list[str]:
    """Give the header a name for each column. R leaves out the first."""
    last_is_filled = [len(row) == width and bool(row[-1]) for row in rows]
    if len(header) == width - 1:  # Or the rows end in a separator, or their last field is optional.
        is_from_r = any(last_is_filled) and all(len(row) != width - 1 for row in rows)
        return ["", *header] if is_from_r else [*header, ""]
    if width > 2 and len(header) == width and header[0] and not header[-1] and all(last_is_filled):
        return ["", *header[:-1]]  # R's header, after a spreadsheet saved it.
    return header if any(header[width:]) else header[:width]


def _are_grouped_ids(texts: set[str]) -> bool:
    """Tell Entrez IDs that a spreadsheet grouped in thousands. Unlike decimals, they do not all have one mark."""
    are_whole = all(map(_GROUPED_ID.fullmatch, texts))
    return are_whole and not all(map(str.isdecimal, texts)) and not all(map(_DECIMAL.fullmatch, texts))


def _head(lines: Iterator[Line]) -> list[Line]:
    head, letters = [], 0
    for line in lines:
        head.append(line)
        letters += len(line.text)
        if len(head) >= (_HEAD_LINES if letters < _HEAD_LETTERS else _FEWEST_HEAD_LINES):
            break
    return head


def _lines(file: IO[str], name: str) -> Iterator[Line]:
    numbered = enumerate(file, 1)
    for number, text in numbered:
        refuse_binary(text, name)
        if '"' in text and text.count('"') % 2 and _OPEN_QUOTE.search(text):  # A field with a line break.
            for _, more in islice(numbered, _LONGEST_QUOTE):
                text += more
                if more.count('"') % 2:
                    break
            else:
                raise ValueError(f"Line {number} of {name} opens a quotation mark that is not closed. Remove it.")
        if not is_blank(text) and not text.startswith(_NOTES):
            yield Line(number, text.rstrip("\n"))
