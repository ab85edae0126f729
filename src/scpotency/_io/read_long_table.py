"""Read a table that has a line for each gene and cell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._text.numbers import Numbers, is_number
from .._text.tables import MISSING, TextTable, open_table, read_chunks
from .._utils import Message, Remedy, logger
from .annotations import annotation_table
from .options import ReadOptions
from .orientation import tell_genes
from .titles import is_annotation
from .workspace import Workspace, indptr_of

_CHUNK_LINES = 2**20
_MOST_COLUMNS = 20
# Each list has the best title first.
_GENE_TITLES = [
    "(gene|feature|ensembl)(gene)?ids?",
    "(gene|feature|bioproduct)s?",
    "(gene|feature|hgnc|mgi)?symbol|(gene|feature|externalgene)name|entrez(gene)?(id)?",
]
_CELL_TITLES = ["cell(id|name|index)?s?", "(cell)?barcodes?|cb|bc", "(sample|well)(id|name)?"]
_VALUE_TITLES = [
    "rsecadjustedmolecules",  # BD's pipeline puts these in its matrices.
    "(n|num)?(umi|molecule)s?(counts?)?",
    "(raw)?counts?",
    "(n|num)?reads?(counts?)?|values?|expr(ession)?|n|x|freq",
]


@dataclass
class Layout:
    """The roles of a long table's columns."""

    table: TextTable
    gene: int
    cell: int
    value: int
    is_titled: bool  # Else the genes and cells may be the other way round.


def long_layout(path: Path, options: ReadOptions) -> Layout | None:
    """Return the roles of the columns, or `None` if this is not a long table."""
    with open_table(path) as table:
        if len(table.header) > _MOST_COLUMNS:
            return None
        rows = [table.fields(line) for line in table.head if not table.is_comment(line)]
    columns = {
        number: fields
        for number, fields in enumerate(zip(*rows, strict=True))
        if any(fields) and table.header[number] not in options.annotations
        if table.header[number] or not _are_row_numbers(fields)
    }
    numeric = [number for number, fields in columns.items() if _are_numbers(fields)]
    titles = {number: re.sub(r"[\W_]", "", table.header[number].lower()) for number in columns}
    gene, cell = _titled(titles, _GENE_TITLES), _titled(titles, _CELL_TITLES)
    values = [number for number in numeric if number not in (gene, cell)]
    named = [number for number in values if table.header[number] in options.expression]
    titled = _titled({number: titles[number] for number in values}, _VALUE_TITLES)
    value = named[0] if named else values[0] if len(values) == 1 else titled
    if gene is not None and cell is not None and values:
        # A matrix may have a sample called Cell beside its genes, or a knocked-out gene beside its cells.
        repeats = {number: len(set(columns[number])) < len(rows) for number in (gene, cell)}
        is_matrix = not any(repeats.values()) or (cell in numeric and titled is None and not repeats[gene])
        if value is not None and not is_matrix:
            return Layout(table, gene, cell, value, is_titled=True)
        if repeats[gene] and repeats[cell]:
            cause = f"{path.name} has a line for each gene and cell, and several columns of numbers."
            raise ValueError(
                Message(cause, Remedy("Name the counts, as with {expression}.", expression=table.header[values[0]]))
            )
    labels = [number for number in columns if number not in numeric]
    if len(numeric) == 1 and len(labels) == 2 and any(len(set(columns[number])) < len(rows) for number in labels):
        return Layout(table, labels[0], labels[1], numeric[0], is_titled=False)

    # One axis and the counts have their titles, and one column is left for the other axis.
    if (gene is None) == (cell is None) or titled is None or value is None:
        return None
    (axis,) = (number for number in (gene, cell) if number is not None)
    left = [number for number in columns if number not in (axis, value)]
    measures = [number for number in left if number in numeric and _is_measure(table.header[number], titles[number])]
    others = [number for number in left if number not in measures]
    if len(others) == 1 and (_is_sorted_by(columns[axis]) or _is_sorted_by(columns[others[0]])):
        return Layout(table, *((axis, others[0]) if cell is None else (others[0], axis)), value, is_titled=False)
    return None


def read_long_table(path: Path, layout: Layout, workspace: Workspace, options: ReadOptions) -> AnnData:
    """Return cells × genes, in the order of their first lines. Columns that describe either become annotations."""
    table = layout.table
    options.refuse_unknown_titles(table.header, path.name)
    has_header = not is_number(table.header[layout.value])
    titles = table.header if has_header else [""] * len(table.header)
    is_value = np.arange(len(titles)) == layout.value
    numbers = Numbers.of(table, [line for line in table.head if not table.is_comment(line)], is_value, options.decimal)
    others = [
        number
        for number, title in enumerate(titles)
        if title and number not in (layout.gene, layout.cell, layout.value)
    ]
    genes, cells = _Axis(layout.gene, others), _Axis(layout.cell, others)
    n_values = 0

    def pieces() -> Iterator[sparse.coo_matrix]:
        nonlocal n_values
        for chunk in read_chunks(path, table, table.header_line + has_header, _CHUNK_LINES):
            chunk = chunk[chunk[layout.value] != titles[layout.value]] if has_header else chunk  # The header again.
            values = numbers.column(chunk[layout.value])
            rows, columns = cells.places(chunk, path.name), genes.places(chunk, path.name)
            filled = values != 0
            n_values += int(filled.sum())
            yield sparse.coo_matrix(
                (values[filled], (rows[filled], columns[filled])), (len(cells.names), len(genes.names))
            )

    matrix = workspace.add_up(pieces())
    if n_repeats := n_values - indptr_of(matrix)[-1]:
        raise ValueError(
            f"{n_repeats:,} lines of {path.name} repeat the gene and cell of another. "
            "If it holds several samples, give each its own file; otherwise add such lines up."
        )
    obs, var = (
        annotation_table(
            axis.names, [(titles[number], labels) for number, labels in axis.labels.items()], table, numbers.decimal
        )
        for axis in (cells, genes)
    )
    logger.info(
        "%s has a line for each gene and cell%s.", path.name, f", with values in {titles[layout.value]!r}" * has_header
    )
    is_right_way = layout.is_titled or tell_genes(var, obs, titles[layout.gene])
    if is_right_way is None:
        raise ValueError(f"Cannot tell which column of {path.name} has the genes. Title them 'gene' and 'cell'.")
    if not layout.is_titled and n_values <= max(matrix.shape):  # No gene has a second line.
        raise ValueError(
            f"{path.name} has one column of numbers, for one sample. Give a matrix, or a file for each cell."
        )
    if is_right_way:
        return AnnData(matrix, obs=obs, var=var)
    transposed = workspace.transposed(matrix)
    workspace.discard(matrix)
    return AnnData(transposed, obs=var, var=obs)


class _Axis:
    """The genes or cells that have been seen, and the other columns that so far have one label for each."""

    def __init__(self, column: int, others: list[int]) -> None:
        self.column = column
        self.names = pd.Index([], dtype=object)
        self.labels = {number: np.empty(0, dtype=object) for number in others}

    def places(self, chunk: pd.DataFrame, file: str) -> np.ndarray:
        """Return the number of each line's name."""
        codes, names = pd.factorize(chunk[self.column])
        names = pd.Index(np.asarray(names), dtype=object)
        if "" in names:
            line = chunk.index[chunk[self.column] == ""][0]
            raise ValueError(f"Line {line} of {file} lacks its gene or cell. Correct or remove it.")
        is_new = self.names.get_indexer(names) < 0
        self.names = self.names.append(names[is_new])
        places = self.names.get_indexer(names).astype(np.int32)[codes]
        for number in list(self.labels):
            texts = chunk[number].to_numpy(dtype=object)
            own = np.empty(len(names), dtype=object)
            own[codes] = texts
            self.labels[number] = np.concatenate([self.labels[number], own[is_new]])
            if (self.labels[number][places] != texts).any():
                del self.labels[number]
        return places


def _are_numbers(fields: tuple[str, ...]) -> bool:
    filled = [text for text in fields if text not in MISSING]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _are_row_numbers(fields: tuple[str, ...]) -> bool:
    """Tell those of R and pandas, which have gaps once the zeros are dropped."""
    return all(map(str.isdecimal, fields)) and len(set(fields)) == len(fields)


def _is_measure(title: str, plain_title: str) -> bool:
    return is_annotation(title) or any(re.fullmatch(pattern, plain_title) for pattern in _VALUE_TITLES)


def _is_sorted_by(fields: tuple[str, ...]) -> bool:
    """Tell names that each stand on a run of lines, as a sample's counts do not."""
    runs = [name for name, _ in groupby(fields)]
    return len(runs) == len(set(runs)) <= len(fields) / 2


def _titled(titles: dict[int, str], patterns: list[str]) -> int | None:
    matches = (number for pattern in patterns for number, title in titles.items() if re.fullmatch(pattern, title))
    return next(matches, None)
