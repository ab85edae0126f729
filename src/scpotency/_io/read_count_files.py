"""Read a file for each cell, as htseq-count writes them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._text.files import bare_name
from .._text.numbers import Numbers, is_number
from .._text.tables import open_table, read_chunks
from .._utils import logger, warn
from .options import ReadOptions
from .orientation import axis_of_title
from .sample_names import sample_names
from .titles import is_annotation
from .workspace import Workspace

_CHUNK_LINES = 2**20
_TALLY = "__"  # Begins the lines for reads that were given to no gene.
_OLD_TALLIES = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")  # Of early HTSeq.


@dataclass
class _Counts:
    values: pd.Series  # By gene.
    labels: pd.DataFrame
    tallies: pd.Series


def is_count_file(path: Path) -> bool:
    """Tell a list of distinct names, each with one number, which is the last field."""
    try:
        with open_table(path, needs_header=False) as table:
            rows = [table.fields(line) for line in table.head[:50] if not table.is_comment(line)]
    except ValueError:
        return False
    columns = list(zip(*rows, strict=True))[: _filled_width(rows)]
    titles = table.header[: len(columns)]
    is_numeric = [2 * sum(map(is_number, fields)) > len(fields) for fields in columns]
    others = [title for title, numeric in zip(titles[1:-1], is_numeric[1:-1], strict=False) if numeric]
    if len(columns) < 2 or not is_numeric[-1] or not all(map(is_annotation, others)):
        return False
    # A long table may begin with all the genes of its first cell.
    is_long = len(columns) == 3 and len(set(columns[1])) == 1 and bool(columns[1][0])
    lists_cells = not is_number(titles[-1]) and "cells" in map(axis_of_title, titles[:-1])
    return len(set(columns[0])) == len(rows) and not is_long and not lists_cells


def read_count_files(paths: Sequence[Path], workspace: Workspace, options: ReadOptions) -> AnnData:
    """Return a cell for each file, named after it. HTSeq's lines such as `__no_feature` become annotations."""
    by_size = sorted(paths, key=lambda path: path.stat().st_size)
    model_path = by_size[len(paths) // 2]
    model = _read_counts(model_path, options)
    tallies: dict[Path, pd.Series] = {}

    def rows() -> Iterator[sparse.csr_matrix]:
        for path in paths:
            counts = _read_counts(path, options)
            values = counts.values
            if not values.index.equals(model.values.index):
                if not values.index.isin(model.values.index).any():
                    warn(f"{path.name} is left out, as it has none of the genes of {model_path.name}.")
                    continue
                values = _in_order(values, model.values.index, f"{path.name} and {model_path.name}")
            tallies[path] = counts.tallies
            yield sparse.csr_matrix(values.to_numpy()[None])

    matrix = workspace.stack(rows())
    workspace.inputs += tallies
    logger.info(f"Each of {len(tallies):,} files is a cell.")
    obs = pd.DataFrame(list(tallies.values()), index=pd.Index(_cell_names(list(tallies)), dtype=object))
    return AnnData(matrix, obs=obs, var=model.labels)


def _read_counts(path: Path, options: ReadOptions) -> _Counts:
    with open_table(path, needs_header=False) as table:
        lines = [line for line in table.head if not table.is_comment(line)]
    width = _filled_width([table.fields(line) for line in lines[:50]])
    numbers = Numbers.of(table, lines, np.arange(len(table.header)) == width - 1, options.decimal)
    has_header = not is_number(table.header[width - 1]) or is_annotation(table.header[0])
    chunks = list(read_chunks(path, table, table.header_line + has_header, _CHUNK_LINES))
    fields = pd.concat(chunks)
    names = pd.Index(fields[0].to_numpy(dtype=object), dtype=object)
    values = pd.Series(np.concatenate([numbers.column(chunk[width - 1]) for chunk in chunks]), names)
    is_tally = (names.to_numpy().astype(f"U{len(_TALLY)}") == _TALLY) | names.isin(_OLD_TALLIES)
    labels = fields.iloc[:, 1 : width - 1].set_axis(names)
    labels.columns = table.header[1 : width - 1] if has_header else [f"column_{number}" for number in range(2, width)]
    return _Counts(values[~is_tally], labels[~is_tally], values[is_tally].rename(lambda name: name.strip("_")))


def _filled_width(rows: list[list[str]]) -> int:
    """Count the columns, without empty ones at the end."""
    return max((number + 1 for row in rows for number, text in enumerate(row) if text), default=0)


def _in_order(values: pd.Series, genes: pd.Index, files: str) -> pd.Series:
    odd = values.index.symmetric_difference(genes).union(values.index[values.index.duplicated()])
    if len(odd):
        raise ValueError(
            f"{files} list different genes ({len(values):,} and {len(genes):,}), such as {odd[0]!r}. "
            "Check that both are complete, and were counted with the same annotation."
        )
    return values[genes]


def _cell_names(paths: list[Path]) -> list[str]:
    """Drop the endings that all files share, such as .htseq.counts. Files of one name are named by their folders."""
    names = [bare_name(path) for path in paths]
    if len(set(names)) < len(names):
        return sample_names(paths)
    ending = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    _, dot, extensions = ending.partition(".")
    return [name.removesuffix(dot + extensions) for name in names] if len(names) > 1 else names
