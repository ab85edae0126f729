"""Write a CSV whose names stay text in a spreadsheet."""

import csv
import re
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def write_table(table: pd.DataFrame, path: Path, *, index_label: str) -> None:
    """Quote all text, and put an apostrophe before any that a spreadsheet would run as a formula."""
    table = table.rename_axis(None).reset_index(names=index_label, allow_duplicates=True)
    columns = [
        column if pd.api.types.is_numeric_dtype(column) else column.astype(object).map(_as_text)
        for _, column in table.items()
    ]
    safe = pd.concat(columns, axis=1).rename(columns=_as_text)
    safe.to_csv(path, sep="\t" if ".tsv" in path.suffixes else ",", index=False, quoting=csv.QUOTE_NONNUMERIC)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
