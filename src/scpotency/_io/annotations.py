"""Turn columns of text into annotations, and join a table of them to the cells."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd
from anndata import AnnData

from .._text.numbers import ambiguous, decimal_mark, is_doubtful, is_number, plain_number
from .._text.tables import MISSING, TextTable, open_table
from .._utils import logger, warn
from .merge import put

_PUNCTUATION = re.compile(r"\W")
_CODE = re.compile(r"\+|0\d")


def add_metadata(adata: AnnData, path: Path, decimal: str | None = None) -> None:
    """Join a table to the cells, on the column that holds most of their names."""
    with open_table(path) as table:
        fields = pd.DataFrame(map(table.fields, table.lines()), columns=range(len(table.header)), dtype=object)
    cells = pd.Series(adata.obs_names, dtype=object)
    dotted_cells = cells.map(_as_r_name)
    sample = fields[:: len(fields) // 10_000 + 1]
    name_column = max(fields, key=lambda column: dotted_cells.isin(sample[column].map(_as_r_name)).sum())
    names = fields.pop(name_column)
    if not cells.isin(names).all():
        dotted = names.map(_as_r_name)
        if dotted.is_unique and dotted_cells.isin(dotted).sum() > cells.isin(names).sum():
            cells, names = dotted_cells, dotted
    used = names.isin(cells)
    if not used.any():
        raise ValueError(f"No column of {path.name} holds the cells' names, such as {adata.obs_names[0]!r}. Add one.")
    repeats = names[used & names.duplicated()]
    if len(repeats):
        raise ValueError(f"{path.name} has several rows for the cell {repeats.iloc[0]!r}. Keep one.")
    if n_missing := (~cells.isin(names)).sum():
        warn(f"{n_missing:,} of {adata.n_obs:,} cells are not in {path.name}.")

    joined = fields[used].set_axis(names[used]).reindex(cells, fill_value="")
    titles = [title for number, title in enumerate(table.header) if number != name_column]
    if not any(titles) and not used.iloc[0]:  # That line only headed the real header.
        titles = fields.iloc[0].tolist()
    columns = zip(titles, joined.to_numpy().T, strict=True)
    added = annotation_table(adata.obs_names, [column for column in columns if any(column[1])], table, decimal)
    for title, values in added.items():
        _warn_of_stray_text(values, path.name)
        put(adata.obs, str(title), values)
    logger.info("Added from %s: %s.", path.name, ", ".join(added.columns))


def annotation_table(
    names: Collection[str], columns: Iterable[tuple[str, Collection[str]]], source: TextTable, decimal: str | None
) -> pd.DataFrame:
    """Return titled columns as numbers where nothing is lost by that, and otherwise as categories."""
    table = pd.DataFrame(index=pd.Index(list(names), dtype=object))
    texts = [(title, pd.Series(list(values), dtype=object)) for title, values in columns]
    spellings = [_spellings_of_numbers(text) for _, text in texts]
    marks = [decimal_mark(spelled) for spelled in spellings]
    usual_mark = decimal or next(filter(None, marks), None)
    for (title, text), spelled, own_mark in zip(texts, spellings, marks, strict=True):
        mark = own_mark or usual_mark
        doubtful = None if mark else next((value for value in spelled if is_doubtful(value, source.separator)), None)
        if doubtful:
            warn(ambiguous(f"The column {title!r} of {source.name} is kept as text: it", doubtful))
        numbers = None if doubtful or not spelled else _as_numbers(text, spelled, mark)
        table[_free_title(title, table)] = (
            pd.Categorical(text.mask(text == "")) if numbers is None else numbers.to_numpy()
        )
    return table


def _spellings_of_numbers(text: pd.Series) -> list[str]:
    """Return a column's distinct values if all are numbers. Codes such as 007 and +1 are none."""
    known = [value for value in text.unique() if value not in MISSING]
    is_numeric = all(is_number(value) or value.lstrip("-").lower() == "inf" for value in known)
    return known if is_numeric and not any(map(_CODE.match, known)) else []


def _as_numbers(text: pd.Series, spelled: list[str], mark: str | None) -> pd.Series | None:
    """Convert a column, unless that would merge labels such as 1.1 and 1.10."""
    spellings = pd.Series(spelled, index=spelled, dtype=object)
    numbers = pd.to_numeric(spellings, errors="coerce")
    if mark == "," or numbers.hasnans:
        numbers = pd.to_numeric(spellings.map(lambda value: plain_number(value, mark)), errors="coerce")
    return text.map(numbers) if numbers.nunique() == len(spelled) else None


def _warn_of_stray_text(column: pd.Series, file: str) -> None:
    """Name what keeps a column of measurements from being numbers. Whole numbers may well be labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = set(column.cat.categories) - MISSING
        strays = sorted(label for label in labels if not is_number(label))
        if 0 < 2 * len(strays) <= len(labels) and decimal_mark(labels):
            warn(f"The column {column.name!r} of {file} is kept as text, as {strays[0]!r} is no number. Correct it.")


def _free_title(title: str, table: pd.DataFrame) -> str:
    """Return a name that no column has, and that HDF5 allows."""
    title = title.replace("/", "_").strip("._") or "annotation"
    while title in table.columns:
        title += "_"
    return title


def _as_r_name(name: str) -> str:
    """Undo the difference that R makes to a header: dots for dashes, and an X before a digit."""
    dotted = _PUNCTUATION.sub(".", name)
    return dotted.removeprefix("X") if dotted[1:2].isdecimal() else dotted
