"""Read Matrix Market files in pieces. SciPy's reader holds the whole matrix."""

import re
from collections.abc import Iterator
from inspect import signature
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.io import mmread

from .._text.files import naming_damage, open_bytes
from .._utils import logger
from .matrix_folders import choose_matrices, log_splicing
from .name_lists import find_names
from .options import ReadOptions
from .workspace import PIECE_VALUES, Workspace

_BANNER = re.compile(rb"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real|float|double|pattern)\s+general", re.I)
_AS_ARRAY = {"spmatrix": False} if "spmatrix" in signature(mmread).parameters else {}  # Newer SciPy warns without it.


def read_mtx(path: Path, workspace: Workspace, options: ReadOptions) -> AnnData:
    """Read a matrix, or the one that a folder stands for, with its names, whichever way round it is."""
    parts = choose_matrices(path, add_unspliced=options.add_unspliced) if path.is_dir() else [path]
    shape = _shape_of(parts[0])
    genes, cells, by_rows = find_names(parts[0], shape, options)
    for part in parts[1:]:
        own_genes, own_cells, _ = find_names(part, _shape_of(part), options)
        if not (own_genes.names.equals(genes.names) and own_cells.names.equals(cells.names)):
            raise ValueError(f"{part.name} and {parts[0].name} have different cells or genes. Name one of them.")
    files = [*parts, genes.file.path, cells.file.path]
    workspace.inputs += files
    logger.info("Reading %s.", ", ".join(file.name for file in files))
    obs, var = cells.as_cells(options.decimal), genes.as_genes(options.decimal)
    del genes, cells

    pieces = (piece.T if by_rows else piece for piece in chain.from_iterable(map(_pieces, parts)))
    if _lists_splicing_states(var.index):
        log_splicing(add_unspliced=options.add_unspliced)
        var = var.iloc[: len(var) // 3].copy()
        pieces = (_states_added(piece, options.add_unspliced) for piece in pieces)
    return AnnData(workspace.add_up(pieces), obs=obs, var=var)


def _shape_of(path: Path) -> tuple[int, int]:
    with naming_damage(path), open_bytes(path) as file:
        _, shape, _ = _read_header(file, path.name)
    return shape


def _read_header(file: IO[bytes], name: str) -> tuple[bytes, tuple[int, int], int]:
    """Return the kind of values, the shape and the number of values."""
    banner = _BANNER.search(file.readline())
    if not banner:
        raise ValueError(f"{name} does not begin with '%%MatrixMarket matrix coordinate ... general'.")
    sizes = next((line for line in file if line.strip() and not line.startswith(b"%")), b"").split()
    if len(sizes) != 3 or not all(size.isdigit() and int(size) for size in sizes):
        raise ValueError(f"{name} is empty, or does not state its size. Download or export it again.")
    n_rows, n_columns, n_values = map(int, sizes)
    return banner[1].lower(), (n_rows, n_columns), n_values


def _pieces(path: Path) -> Iterator[sparse.coo_matrix]:
    found = 0
    with naming_damage(path), open_bytes(path) as file:
        kind, shape, n_values = _read_header(file, path.name)
        while lines := (file.read(8 * PIECE_VALUES) + file.readline()).strip():
            count = lines.count(b"\n") + 1
            found += count
            # SciPy knows no "float", and under "integer" it cuts 1.5 and 1e3 down to 1.
            is_real = kind in (b"float", b"double") or any(mark in lines for mark in b".eE")
            banner = b"%%MatrixMarket matrix coordinate " + (b"real" if is_real else kind) + b" general"
            if b"," in lines:
                raise ValueError(f"{path.name} has commas among its numbers. Export it again, with decimal points.")
            try:
                piece = mmread(BytesIO(b"%s\n%d %d %d\n%s\n" % (banner, *shape, count, lines)), **_AS_ARRAY)
            except ValueError as error:
                cause = re.sub(r"^Line \d+: ", "", str(error)).rstrip(".")
                raise ValueError(f"{path.name} is damaged ({cause}). Download or export it again.") from error
            piece = sparse.coo_matrix((piece.data.astype(np.float32), (piece.row, piece.col)), piece.shape)
            yield piece
    if found != n_values:
        raise ValueError(f"{path.name} has {found:,} values and announces {n_values:,}. Download or export it again.")


def _lists_splicing_states(names: pd.Index) -> bool:
    """Tell alevin-fry's list: all genes, then all again as unspliced, and again as ambiguous."""
    genes = names[: len(names) // 3]
    return names[-1].endswith("-A") and list(names) == [gene + state for state in ("", "-U", "-A") for gene in genes]


def _states_added(piece: sparse.coo_matrix, add_unspliced: bool) -> sparse.coo_matrix:
    n_genes = piece.shape[1] // 3
    states, genes = np.divmod(piece.col, n_genes)
    kept = (states != 1) | add_unspliced
    return sparse.coo_matrix((piece.data[kept], (piece.row[kept], genes[kept])), (piece.shape[0], n_genes))
