"""Write a CSV whose names stay text in a spreadsheet."""

import csv
import re
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def write_table(table: pd.DataFrame, path: Path, *, index_label: str) -> None:
    """Write a CSV or TSV with all text quoted."""
    table = as_plain_text(table.rename_axis(None).reset_index(names=index_label, allow_duplicates=True))
    table.to_csv(path, sep="\t" if ".tsv" in path.suffixes else ",", index=False, quoting=csv.QUOTE_NONNUMERIC)


def as_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    columns = [
        column if pd.api.types.is_numeric_dtype(column) else column.astype(object).map(_as_text)
        for _, column in table.items()
    ]
    return pd.concat(columns, axis=1).rename(columns=_as_text)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
