"""Find the genes and cells of a Matrix Market file among the files beside it, by their lengths and contents."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from .._text.files import bare_name, format_suffix, open_text, refuse_binary
from .._text.tables import is_blank, split
from .._utils import Message, some_positions
from .annotations import annotation_table
from .matrix_folders import files_in, matrices_in, words_of
from .options import ReadOptions
from .orientation import STATE_THE_GENES, Axis, axis_of_names, axis_of_pattern, axis_of_title, is_counter

_SUFFIXES = (".tsv", ".txt", ".csv", ".tab", "")
_LONGEST_LINE = 10_000  # Letters. Longer lines are those of a table of counts.
_SAMPLE = 1000
_USUAL_WORDS = {"features": "genes", "genes": "genes", "barcodes": "cells"}
_NAME_TITLE = r"|(?:cell|barcode|bc|gene|feature)s?[._ ]?(?:ids?|names?|index|barcodes?|wells)?"
_ID_TITLES = {"gene_id", "gene_ids", "id", "ensembl_id", "feature_id"}
_SYMBOL_TITLES = {
    "gene_name",
    "gene_names",
    "name",
    "names",
    "symbol",
    "gene_symbol",
    "gene_short_name",
    "feature_name",
}


@dataclass
class _Lines:
    """A text file beside the matrix."""

    path: Path
    lines: list[str]
    own_words: list[str]  # Of its name, without those of the matrix.
    n_shared_words: int

    @property
    def usual_axis(self) -> str | None:
        """The axis that Cell Ranger's name for the file stands for."""
        return _USUAL_WORDS.get(" ".join(self.own_words))


class NameList:
    """A file that has a line for each row or column of the matrix, and perhaps a header."""

    def __init__(self, file: _Lines, length: int) -> None:
        self.file, self.name, self.length = file, file.path.name, length
        self.has_header = len(file.lines) > length
        self.separator = _separator(file.lines[-length], file.lines[-1])
        self.extras: list[NameList] = []

    @cached_property
    def columns(self) -> list[tuple[str, list[str]]]:
        """The titles and fields, beginning with the column that names the rows. Empty if none can."""
        lines = self.file.lines[-self.length :]
        text = "".join(lines)
        if self.separator in text or '"' in text:
            table = pd.DataFrame([split(line, self.separator) for line in lines], dtype=object).fillna("")
            fields = [table[column].tolist() for column in table]
        else:
            fields = [list(map(str.strip, lines))]
        header = split(self.file.lines[0], self.separator) if self.has_header else []
        if len(header) != len(fields):  # R leaves out the first title. With fewer still, the line is no header.
            header = ["", *header] if len(header) == len(fields) - 1 else [""] * len(fields)
        columns = [column for column in zip(header, fields, strict=True) if any(column[1])]
        if len(columns) > 1 and not columns[0][0] and is_counter(columns[0][1]):  # R numbers the rows.
            del columns[0]
        first = max((column for column in columns if _are_names(column[1])), key=_fitness, default=None)
        return [first, *(column for column in columns if column is not first)] if first else []

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index(self.columns[0][1], dtype=object)

    @cached_property
    def axis(self) -> Axis | None:
        """What the file lists: by its names, or else by its title or that of its first column."""
        return axis_of_names(self.names) or self.titled_axis or axis_of_title(self.columns[0][0])

    @property
    def titled_axis(self) -> Axis | None:
        return axis_of_title(" ".join(self.file.own_words))

    @property
    def is_usable(self) -> bool:
        """Whether it has names, and its line too many is not one more of them."""
        first_line = pd.Index(split(self.file.lines[0], self.separator)[:1])
        return bool(self.columns) and not (self.has_header and axis_of_pattern(first_line))

    def rank(self, axis: Axis) -> tuple[int, ...]:
        """Pipelines write bare lists that are named after the matrix; tables that users add have headers."""
        return self.axis == axis, not self.has_header, self.file.n_shared_words, self.titled_axis == axis

    def as_cells(self, decimal: str | None) -> pd.DataFrame:
        return annotation_table(self.names, self._all_columns()[1:], self, decimal)

    def as_genes(self, decimal: str | None) -> pd.DataFrame:
        """Name the genes by their symbols, and call the other columns as scanpy does."""
        columns = self._all_columns()
        titles = [title for title, _ in columns]
        plain = [re.sub("[. ]", "_", title.lower()) for title in titles]
        symbols = next((number for number, title in enumerate(plain) if title in _SYMBOL_TITLES), None)
        if symbols is None and not all(titles):  # Cell Ranger's order.
            has_both = len(columns) > 1 and _are_names(columns[1][1])
            symbols = int(has_both)
            titles = ["gene_ids"] * (1 + has_both) + ["feature_types"]
            titles += [f"column_{number + 1}" for number in range(len(titles), len(columns))]
        else:
            titles = [
                "gene_ids" if word in _ID_TITLES or not word else title
                for word, title in zip(plain, titles, strict=True)
            ]
        others = [(title, values) for title, (_, values) in zip(titles, columns, strict=False)]
        _, names = others.pop(symbols or 0)
        names = [name or first for name, first in zip(names, self.names, strict=True)]
        return annotation_table(names, others, self, decimal)

    def _all_columns(self) -> list[tuple[str, list[str]]]:
        return self.columns + [(words_of(bare_name(extra.file.path))[-1], extra.columns[0][1]) for extra in self.extras]


def find_names(matrix: Path, shape: tuple[int, int], options: ReadOptions) -> tuple[NameList, NameList, bool]:
    """Return the lists of genes and of cells, and whether the genes are the rows."""
    files = _files_beside(matrix, max(shape) + 1)
    lists = {length: _lists_of_length(files, length) for length in set(shape)}
    readings = {}
    for by_rows in (True, False) if options.genes_in is None else (options.genes_in == "rows",):
        n_genes, n_cells = shape if by_rows else shape[::-1]
        genes = _best(lists[n_genes], "genes", files)
        cells = _best([other for other in lists[n_cells] if not genes or other.file is not genes.file], "cells", files)
        if genes and cells:
            readings[by_rows] = genes, cells
    if not readings:
        raise ValueError(_no_fit(matrix, shape, files))
    by_rows = next(iter(readings)) if len(readings) == 1 else _settle(matrix, readings)
    return *readings[by_rows], by_rows


def _files_beside(matrix: Path, most_lines: int) -> list[_Lines]:
    """Read the text files, except those that are named after another matrix, as on GEO."""
    matrix_words = Counter(words_of(bare_name(matrix)))
    rivals = [Counter(words_of(bare_name(other))) for other in matrices_in(matrix.parent)]
    found = []
    for path in files_in(matrix.parent):
        words = Counter(words_of(bare_name(path)))
        n_shared = (words & matrix_words).total()
        if format_suffix(path) not in _SUFFIXES or any((words & rival).total() > n_shared for rival in rivals):
            continue
        file = _Lines(path, [], list((words - matrix_words).elements()), n_shared)
        try:
            file.lines = _read_lines(path, most_lines)
        except (ValueError, OSError):
            if axis_of_title(" ".join(file.own_words)):  # Else it is none of our business.
                raise
        found.append(file)
    return found


def _read_lines(path: Path, most_lines: int) -> list[str]:
    with open_text(path) as file:
        first = file.readline(_LONGEST_LINE)
        if len(first) == _LONGEST_LINE:
            return []
        refuse_binary(first, path.name)
        filled = (line for line in chain([first], file) if line[:1] != "#" and not is_blank(line))
        return list(islice(filled, most_lines + 1))


def _lists_of_length(files: list[_Lines], length: int) -> list[NameList]:
    fitting = [NameList(file, length) for file in files if len(file.lines) - length in (0, 1)]
    # kallisto puts further columns in files of their own: genes.names.txt beside genes.txt.
    for main in fitting:
        stem = bare_name(main.file.path) + "."
        main.extras = [other for other in fitting if bare_name(other.file.path).startswith(stem) and other.columns]
    extras = [extra for main in fitting for extra in main.extras]
    return [found for found in fitting if found not in extras and found.is_usable]


def _best(lists: list[NameList], axis: Axis, files: list[_Lines]) -> NameList | None:
    """Choose the list of an axis. Two equally good ones must agree, as the order of the names is everything."""
    suitable = [found for found in lists if found.axis in (axis, None)]
    if not suitable:
        return None
    best = max(suitable, key=lambda found: found.rank(axis))
    usual = [file for file in files if file.usual_axis == axis]
    if best.has_header and usual and not any(found.file in usual for found in lists):
        return None  # The pipeline's own list is damaged, and a table of annotations may be in any order.
    for other in suitable:
        if other.axis and other.rank(axis) == best.rank(axis) and not other.names.equals(best.names):
            raise ValueError(
                f"Both {best.name} and {other.name} could name the {axis}, and they differ. "
                f"Move the one that the pipeline did not write out of {best.file.path.parent}."
            )
    return best


def _settle(matrix: Path, readings: dict[bool, tuple[NameList, NameList]]) -> bool:
    """Choose between two ways round that both fit: by the evidence for each, and then by the names of the files."""

    def evidence(by_rows: bool) -> tuple[int, ...]:
        genes, cells = readings[by_rows]
        n_told = bool(genes.axis) + bool(cells.axis)
        n_bare = (not genes.has_header) + (not cells.has_header)
        is_stated = ("rows" if by_rows else "cols") in genes.file.own_words
        is_like_10x = (
            n_bare == 2 and genes.file.usual_axis == "genes" and words_of(bare_name(matrix))[-1:] == ["matrix"]
        )
        return n_told, n_bare, is_stated, by_rows and is_like_10x

    if evidence(True) == evidence(False):
        cause = f"Cannot tell whether the genes of {matrix.name} are its rows or its columns."
        raise ValueError(Message(cause, *STATE_THE_GENES))
    return max(readings, key=evidence)


def _no_fit(matrix: Path, shape: tuple[int, int], files: list[_Lines]) -> str:
    lengths = [
        f"{file.path.name} has {'more' if len(file.lines) > max(shape) + 1 else format(len(file.lines), ',')} lines"
        for file in files
        if file.lines
    ]
    return (
        f"{matrix} is {shape[0]:,} × {shape[1]:,}, and needs a list of its genes and one of its cells beside it, "
        f"such as features.tsv and barcodes.tsv. There, {', '.join(lengths[:6]) or 'no file is a list'}. "
        "Use the files of one sample."
    )


def _separator(first: str, last: str) -> str:
    if '" "' in last and "\t" not in last:
        return " "
    return next((mark for mark in "\t;," if mark in first and mark in last), "\t")


def _fitness(column: tuple[str, list[str]]) -> tuple[bool, bool]:
    """Prefer barcodes and identifiers, and then a title that speaks of cells or genes, to a column of measurements."""
    title, fields = column
    is_titled = bool(re.fullmatch(_NAME_TITLE, title, re.IGNORECASE))
    return bool(axis_of_pattern(pd.Index(fields[:_SAMPLE]))), is_titled


def _are_names(fields: list[str]) -> bool:
    some = [fields[i] for i in some_positions(len(fields), _SAMPLE)]
    return 2 * len(set(some)) > len(some)
