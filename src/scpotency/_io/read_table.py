"""Read a table of expression, some lines at a time."""

import re
import warnings
from collections.abc import Collection, Iterator
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._text.numbers import SHORT_TEXT, Numbers, is_number
from .._text.tables import MISSING, Line, TextTable, open_table
from .._utils import Message, Remedy, logger
from .annotations import annotation_table
from .options import ReadOptions
from .orientation import genes_are_rows, is_counter, tell_genes
from .titles import is_annotation, may_be_sample, rough_numbers, samples_among
from .workspace import Matrix, Workspace, row_blocks

_BATCH_VALUES = 2**19

_NAMES = re.compile(
    r"(?:(?:gene|feature|transcript|probe|ensembl|entrez|symbol|cell|barcode|sample|name|id|ref)[ ._]?)*", re.IGNORECASE
)


def read_table(path: Path, workspace: Workspace, options: ReadOptions) -> AnnData:
    """Return cells × genes. Columns and rows that are not expression become annotations."""
    with open_table(path) as table:
        samples = _samples_among_columns(table, options)
        reader = _Reader(table, options, samples)
        matrix = workspace.stack(reader.blocks())
    rows, columns = reader.axes()
    options.refuse_unknown_titles({*table.header, *reader.label_rows, *rows.index}, path.name)
    corner = "" if reader.is_value[0] else table.header[0]
    by_rows = options.genes_in == "rows" if options.genes_in else genes_are_rows(rows, columns, corner, path.name)

    # Only now is it known which side has the samples. On the other, such words are no genes.
    true_samples = samples if by_rows else reader.samples_among_rows(matrix, rows.index)
    if not by_rows and (samples or true_samples):
        workspace.discard(matrix)
        del matrix
        with open_table(path) as table:
            reader = _Reader(table, options, rows=true_samples)
            matrix = workspace.stack(reader.blocks())
        rows, columns = reader.axes()
    if true_samples:
        cause = f"Read as expression, despite the name: {', '.join(true_samples)}."
        logger.info(Message(cause, Remedy("If that is wrong, name it with {annotations}.")))
    if extra := [*rows.columns, *columns.columns]:
        cause = f"Read as annotation, not expression: {', '.join(extra)}."
        logger.info(Message(cause, Remedy("If that is wrong, name it with {expression}.")))
    logger.info("%s has genes in %s.", path.name, "rows" if by_rows else "columns")
    if not by_rows:
        return AnnData(matrix, obs=rows, var=columns)
    transposed = workspace.transposed(matrix)
    workspace.discard(matrix)
    return AnnData(transposed, obs=columns, var=rows)


def _samples_among_columns(table: TextTable, options: ReadOptions) -> list[str]:
    """Find columns that have an annotation's title and yet are samples, by the first lines."""
    header = table.header
    if options.genes_in == "columns" or not any(map(may_be_sample, header)):
        return []
    rows = [table.fields(line) for line in table.head if not table.is_comment(line)]
    if not rows:
        return []
    # The first column of text names the rows, or else the first of all.
    name_column = next((number for number, text in enumerate(rows[-1]) if text and not is_number(text)), 0)
    rows = [row for row in rows if not is_annotation(row[name_column])] or rows
    fields = np.array(rows, dtype=object)
    titles = header[:name_column] + header[name_column + 1 :]
    doubtful = [title for title in titles if may_be_sample(title) and title not in options.annotations]
    if not doubtful:
        return []
    row_names, column_names = pd.DataFrame(index=fields[:, name_column]), pd.DataFrame(index=titles)
    if options.genes_in is None and tell_genes(row_names, column_names, header[name_column]) is False:
        return []
    values = rough_numbers(np.delete(fields, name_column, axis=1))
    is_sample = np.array(
        [title != "" and not is_annotation(title) and title not in options.annotations for title in titles]
    )
    is_sample &= np.isfinite(values).mean(axis=0) > 0.5
    totals = np.nansum(values[:, is_sample], axis=1)
    candidates = {title: values[:, titles.index(title)] for title in doubtful}
    return samples_among(candidates, header, totals, int(is_sample.sum()))


class _Reader:
    """Sorts a table's columns into labels and values, then collects the labels while it yields the values."""

    def __init__(
        self, table: TextTable, options: ReadOptions, columns: Collection[str] = (), rows: Collection[str] = ()
    ) -> None:
        """`columns` and `rows` are expression, whatever their titles."""
        self.table, self.annotations = table, options.annotations
        self.value_columns, self.value_rows = {*options.expression, *columns}, {*options.expression, *rows}
        self.labels: list[list[str]] = []
        self.label_rows: dict[str, list[str]] = {}
        # Rows of labels lie at the top, so the later lines tell what a column holds.
        lines = [line for line in table.head if not table.is_comment(line)]
        if not lines:
            raise ValueError(f"{table.name} has no rows below its header.")
        sample = np.array([table.fields(line) for line in lines[len(lines) // 2 :][-15:]], dtype=object)
        self.is_value = np.array([self._holds_values(*column) for column in zip(table.header, sample.T, strict=True)])
        if self.is_value.all() and len(sample) > 3 and len(set(sample[:, 0])) == len(sample):
            self._refuse_unknown_corner(sample[:, 0])
        self._refuse_unnamed(sample)
        self.names = np.array(table.header, dtype=object)[self.is_value]
        self._check_header()
        self.numbers = Numbers.of(table, lines, self.is_value, options.decimal)
        self._runs = [(is_value, len(list(run))) for is_value, run in groupby(self.is_value)]

    def blocks(self) -> Iterator[sparse.csr_matrix]:
        lines = self.table.lines()
        while batch := list(islice(lines, max(1, _BATCH_VALUES // len(self.is_value)))):
            labels, values = self._parse_quickly(batch) or self._parse(batch)
            self.labels += labels
            filled = np.flatnonzero(values != 0)
            indptr = np.searchsorted(filled, np.arange(len(values) + 1) * values.shape[1])
            yield sparse.csr_matrix((values.ravel()[filled], filled % values.shape[1], indptr), values.shape)

    def axes(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the annotations of the rows and of the columns, once all blocks are read."""
        rows = self._row_table()
        return rows, annotation_table(self.names, self.label_rows.items(), self.table, self.numbers.decimal)

    def samples_among_rows(self, matrix: Matrix, names: pd.Index) -> list[str]:
        """Find rows that were set aside for their titles, and yet are samples."""
        doubtful = [title for title in self.label_rows if may_be_sample(title) and title not in self.annotations]
        if not doubtful:
            return []
        candidates = {title: rough_numbers(np.array(self.label_rows[title], dtype=object)) for title in doubtful}
        for row in np.flatnonzero(names.isin(list(filter(may_be_sample, self.value_rows)))):  # Still evidence.
            candidates[names[row]] = matrix[row : row + 1].toarray()[0]
        totals = sum(np.ravel(block.sum(axis=0, dtype=np.float64)) for block in row_blocks(matrix))
        found = samples_among(candidates, self.label_rows, np.asarray(totals), matrix.shape[0])
        return [title for title in found if title in doubtful]

    def _row_table(self) -> pd.DataFrame:
        """Name the rows by one column of labels, and keep the others."""
        if not self.labels:
            raise ValueError(f"{self.table.name} has no row of numbers. Name the file with the expression values.")
        titles = [title for title, is_value in zip(self.table.header, self.is_value, strict=True) if not is_value]
        found = [column for column in zip(titles, zip(*self.labels, strict=True), strict=True) if any(column[1])]
        found = found or [("", tuple(str(row + 1) for row in range(len(self.labels))))]
        best = max(found, key=lambda column: _fitness_as_names(*column))
        others = [column for column in found if column is not best and (column[0] or not is_counter(column[1]))]
        return annotation_table(best[1], others, self.table, self.numbers.decimal)

    def _is_annotation(self, name: str) -> bool:
        return name in self.annotations or is_annotation(name)

    def _names_annotation(self, labels: list[str]) -> bool:
        """Tell a row such as "Total" from a gene that has "exon" among its labels."""
        first, *others = [label for label in labels if label] or [""]
        if first in self.value_rows:
            return False
        return first in self.annotations or (self._is_annotation(first) and all(map(is_number, others)))

    def _holds_values(self, name: str, sample: np.ndarray) -> bool:
        if name in self.value_columns:
            return True
        if not name or self._is_annotation(name):
            return False
        filled = [text for text in set(sample) if text not in MISSING]
        # One stray word must not turn a cell into an annotation.
        return bool(filled) and (all(map(is_number, filled)) or 2 * sum(map(is_number, sample)) > len(sample))

    def _refuse_unknown_corner(self, first: np.ndarray) -> None:
        if all(text.isdecimal() for text in first) and not is_number(self.table.header[0]):
            cause = f"The first column of {self.table.name}, {self.table.header[0]!r}, may hold identifiers or counts."
            remedy = Remedy("Or name this one with {annotations}.")
            raise ValueError(Message(cause, "Add a first column with the names of the rows.", remedy))

    def _refuse_unnamed(self, sample: np.ndarray) -> None:
        for column in np.flatnonzero(np.array(self.table.header[1:], dtype=object) == "") + 1:
            if all(map(is_number, sample[:, column])) and len(set(sample[:, column])) < len(sample):
                raise ValueError(f"Column {column + 1} of {self.table.name} has numbers but no name. Give it one.")

    def _check_header(self) -> None:
        name, header = self.table.name, self.table.header
        if len(self.names) < 2:
            raise ValueError(
                f"{name} has {'one column' if len(self.names) else 'no columns'} of numbers. Give a matrix with a "
                "column for each cell or for each gene, or a folder with a file for each cell. If it has a line for "
                "each gene and cell, title those columns 'gene' and 'cell'."
            )
        has_corner = not header[0] or self._is_annotation(header[0])
        if all(map(is_number, self.names)) and not has_corner and not is_counter(self.names):
            cause = f"{name} seems to have no header: line {self.table.header_line} holds numbers."
            remedy = Remedy("If this is it, pass {annotations}.", annotations=header[0])
            raise ValueError(Message(cause, "Add a line that names the columns.", remedy))

    def _parse_quickly(self, lines: list[Line]) -> tuple[list[list[str]], np.ndarray] | None:
        """Parse a batch of regular lines in C, or return `None`."""
        try:
            parts, values = self._load(lines, "i4")  # Counts: eight times as fast as NumPy's decimals.
        except ValueError:
            try:
                parts, texts = self._load(lines, SHORT_TEXT)
                values = self.numbers.convert(texts)
            except ValueError:
                return None
        labels = [[text.strip() for text in row] for row in parts.tolist()]
        is_odd = any(self._names_annotation(row) or '"' in "".join(row) for row in labels)
        return None if is_odd else (labels, values.astype(np.float32))

    def _load(self, lines: list[Line], dtype: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels, and the values as `dtype`."""
        fields = [(f"f{i}", dtype if is_value else "O", (n,)) for i, (is_value, n) in enumerate(self._runs)]
        separator = None if self.table.separator == " " else self.table.separator
        with warnings.catch_warnings(action="error"):  # Older NumPy only warns that it reads 1.5 as 1.
            texts = [line.text for line in lines]
            parsed = np.loadtxt(texts, fields, comments=None, delimiter=separator, quotechar='"', ndmin=1)
        labels = [np.empty((len(parsed), 0), object), *(parsed[name] for name, kind, _ in fields if kind == "O")]
        return np.hstack(labels), np.hstack([parsed[name] for name, kind, _ in fields if kind != "O"])

    def _parse(self, lines: list[Line]) -> tuple[list[list[str]], np.ndarray]:
        if len(lines) > 1:  # Find the odd lines by halving.
            halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
            (top, above), (bottom, below) = (self._parse_quickly(half) or self._parse(half) for half in halves)
            return top + bottom, np.vstack([above, below])
        (line,) = lines
        fields = np.array(self.table.fields(line), dtype=object)
        labels, texts = fields[~self.is_value].tolist(), fields[self.is_value].tolist()
        if texts != self.names.tolist():  # Else it is the header again.
            is_text = not any(map(is_number, texts)) and not MISSING.issuperset(texts)
            is_near_top = line.number <= self.table.head[-1].number
            if not self._names_annotation(labels) and not (is_text and is_near_top):
                return [labels], self.numbers.parse(texts, line.number)[None]
            title = next(filter(None, labels), "")
            self.label_rows[f"{title} ({line.number})" if title in self.label_rows else title] = texts
        return [], np.empty((0, len(self.names)), np.float32)


def _fitness_as_names(title: str, labels: Collection[str]) -> tuple[bool, ...]:
    """Names tell the rows apart, are not their numbers, are titled as names, and are best single words."""
    some = list(islice(labels, 100))
    return (
        2 * len(set(labels)) > len(labels),
        not is_counter(labels),
        bool(_NAMES.fullmatch(title)),
        not all(map(is_number, some)),
        not all(" " in label for label in some),
    )
