"""Read a delimited text file whose separator and header are not known."""

import bz2
import csv
import gzip
import lzma
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_LINES = 200


def open_text(path: Path) -> IO[str]:
    """Open a file of UTF-8 text, compressed or not."""
    return _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", errors="replace")


def read_fields(path: Path) -> pd.DataFrame:
    """Return every line's fields as text, any header included. Titles and comments above the table are left out."""
    with open_text(path) as file:
        head = list(islice(file, _HEAD_LINES))
    if any("\0" in line for line in head):
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8 CSV or TSV, or pass a DataFrame.")
    lines = [line for line in head if line.strip() and not line.startswith("#")]
    separator = next((mark for mark in "\t;,| " if 2 * sum(mark in line.strip() for line in lines) > len(lines)), None)
    if separator is None:
        raise ValueError(f"{path.name} needs two or more columns, separated by tabs, commas, semicolons or spaces.")
    if separator == " ":
        head = [line.strip() for line in head]
    widths = [len(next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])) for line in head]
    width = Counter(n for n in widths if n > 1).most_common(1)[0][0]
    # A header may be one field short, as R writes it, or begin with #. Any other line with # is a comment.
    comments = [line.startswith("#") for line in head]
    skip = next(
        i
        for i, n in enumerate(widths)
        if n >= max(2, width - 1) and not (comments[i] and (n != width or comments[i + 1 : i + 2] == [True]))
    )
    try:
        with open_text(path) as file:
            for _ in range(skip):
                file.readline()
            fields = pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(max(widths[skip:])),
                index_col=False,
                dtype=object,
                na_filter=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        raise ValueError(f"{path.name} is not a table: {error} Give every line the same columns.") from error
    if width > 2 and widths[skip] == width - 1 and widths[skip:].count(width - 1) == 1:
        fields.iloc[0] = ["", *fields.iloc[0, :-1]]
    return fields
