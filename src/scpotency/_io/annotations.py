"""Turn columns of text into annotations, and join a table of them to the cells."""

import re
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import Protocol

import pandas as pd
from anndata import AnnData

from .._text.numbers import ambiguous, decimal_mark, is_doubtful, is_number, plain_number
from .._text.tables import MISSING, open_table
from .._utils import logger, some_positions, warn
from .merge import put
from .sample_names import SAMPLE, in_sample

_PUNCTUATION = re.compile(r"\W")
_CODE = re.compile(r"\+|0\d")


class Source(Protocol):
    """The file that columns come from."""

    name: str
    separator: str


def add_metadata(adata: AnnData, path: Path, decimal: str | None = None) -> None:
    """Join a table to the cells, on the column that holds most of their names, or else those of their samples."""
    with open_table(path) as table:
        fields = pd.DataFrame(map(table.fields, table.lines()), columns=range(len(table.header)), dtype=object)
    cells, names, name_columns = _join_keys(adata, fields)
    fields = fields.drop(columns=name_columns)
    used = names.isin(cells)
    if not used.any():
        raise ValueError(f"No column of {path.name} holds the cells' names, such as {adata.obs_names[0]!r}. Add one.")
    repeats = names[used & names.duplicated()]
    if len(repeats):
        raise ValueError(f"{path.name} has several rows for {repeats.iloc[0]!r}. Keep one.")
    if n_missing := (~cells.isin(names)).sum():
        warn(f"{n_missing:,} of {adata.n_obs:,} cells are not in {path.name}.")

    joined = fields[used].set_axis(names[used]).reindex(cells, fill_value="")
    titles = [title for number, title in enumerate(table.header) if number not in name_columns]
    if not any(titles) and not used.iloc[0]:  # That line only headed the real header.
        titles = fields.iloc[0].tolist()
    columns = zip(titles, joined.to_numpy().T, strict=True)
    added = annotation_table(adata.obs_names, [column for column in columns if any(column[1])], table, decimal)
    for title, values in added.items():
        _warn_of_stray_text(values, path.name)
        put(adata.obs, str(title), values)
    logger.info("Added from %s: %s.", path.name, ", ".join(added.columns))


def _join_keys(adata: AnnData, fields: pd.DataFrame) -> tuple[pd.Series, pd.Series, list[Hashable]]:
    """Return a key for each cell and one for each row, and the columns that hold them."""
    cells = pd.Series(adata.obs_names, dtype=object)
    column = _column_holding(cells, fields)
    keys = _spelled_alike(cells, fields[column])
    if keys[0].isin(keys[1]).any() or SAMPLE not in adata.obs:
        return *keys, [column]
    samples = pd.Series(adata.obs[SAMPLE].astype(str).to_numpy(), dtype=object)
    sample_column = _column_holding(samples, fields)
    if fields[sample_column].duplicated().any():  # Samples that share barcodes have put their names before them.
        prefixed = fields.apply(lambda barcodes: in_sample(fields[sample_column], barcodes))
        column = _column_holding(cells, prefixed)
        keys = _spelled_alike(cells, prefixed[column])
        if keys[0].isin(keys[1]).any():
            return *keys, [sample_column, column]
    return samples, fields[sample_column], [sample_column]


def _column_holding(names: pd.Series, fields: pd.DataFrame) -> Hashable:
    dotted = names.map(_as_r_name)
    some = fields.iloc[some_positions(len(fields), 10_000)]
    return max(fields, key=lambda column: dotted.isin(some[column].map(_as_r_name)).sum())


def _spelled_alike(cells: pd.Series, names: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return both lists as R would spell them, if more of them then agree."""
    if cells.isin(names).all():
        return cells, names
    dotted_cells, dotted = cells.map(_as_r_name), names.map(_as_r_name)
    is_better = dotted.is_unique and dotted_cells.isin(dotted).sum() > cells.isin(names).sum()
    return (dotted_cells, dotted) if is_better else (cells, names)


def annotation_table(
    names: Collection[str], columns: Iterable[tuple[str, Collection[str]]], source: Source, decimal: str | None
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
