"""`scp.read`."""

import errno
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypeAlias

from anndata import AnnData

from ._io.options import ReadOptions
from ._io.read import read_inputs
from ._io.stores import matrices_of, with_matrices
from ._io.workspace import Workspace

_Path: TypeAlias = str | os.PathLike[str]


def read(
    path: _Path | Sequence[_Path] | Mapping[str, _Path],
    *,
    metadata: _Path | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
    annotations: str | Collection[str] = (),
    expression: str | Collection[str] = (),
    decimal: Literal[".", ","] | None = None,
    min_detected: int | None = None,
    genome: str | None = None,
    add_unspliced: bool = False,
) -> AnnData:
    """Read a count matrix, a table or a pipeline's output into an AnnData.

    It reads .h5ad, zarr, loom and 10x .h5; the matrix folders of Cell Ranger, STARsolo, alevin-fry, kallisto, Parse
    and BD Rhapsody; tables, wide or long; and a folder of HTSeq files. See :doc:`/reading`.

    Parameters
    ----------
    path
        A file or folder. Several are joined on the genes that all have, and named in `obs["sample"]`: after their
        files, or by the keys of a dictionary.
    metadata
        A table of annotations, with a column that names the cells or their samples.
    genes_in
        Where a table or matrix has its genes. By default this is told from the names.
    annotations
        Columns or rows of a table that hold numbers, and are not expression.
    expression
        Columns or rows of a table that are expression, whatever their titles. In a long table, the column of counts.
    decimal
        The decimal mark, where a number such as 1,234 leaves it in doubt.
    min_detected
        Keep only barcodes with at least this many detected genes, in a matrix folder, 10x file or long table.
    genome
        If the reference has two genomes, keep this one's genes, and the cells that have most of their counts in them.
    add_unspliced
        Also add the unspliced counts, as suits nuclei. By default only spliced and ambiguous counts are added.

    Returns
    -------
    Cells × genes, in memory. No file stays open.

    Examples
    --------
    >>> import scpotency as scp
    >>> scp.datasets.intestine()[:20].to_df().T.to_csv("counts.csv")
    >>> scp.read("counts.csv").shape
    (20, 13312)
    """
    options = ReadOptions(
        genes_in, _as_titles(annotations), _as_titles(expression), decimal, min_detected, genome, add_unspliced
    )
    paths: list[Path] | dict[str, Path]
    if isinstance(path, Mapping):
        paths = {str(name): _existing(own) for name, own in path.items()}
    else:
        paths = [_existing(own) for own in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise ValueError("No file is named. Check the list, or the pattern that made it.")
    table = None if metadata is None else _existing(metadata)
    with TemporaryDirectory(prefix="scpotency-") as folder, ExitStack() as files:
        workspace = Workspace(Path(folder), inf, files)
        adata = read_inputs(paths, workspace, options, table)
        matrices = {name: workspace.quick_to_read(matrix) for name, matrix in matrices_of(adata).items()}
        return with_matrices(adata, matrices)


def _existing(path: _Path) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    return found


def _as_titles(titles: str | Collection[str]) -> Collection[str]:
    return [titles] if isinstance(titles, str) else titles
