"""Read Cell Ranger's .h5 files and matrix folders in pieces. scanpy's readers hold the whole matrix."""

import re
from collections.abc import Iterator
from inspect import signature
from io import BytesIO
from pathlib import Path
from typing import IO

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.io import mmread

from .._text.files import open_bytes, open_text
from .._text.tables import split
from .._utils import Message, Remedy, logger
from .workspace import PIECE_VALUES, Matrix, Workspace, indptr_of, is_stored, row_blocks, spans

MATRIX_NAME = re.compile(r"(.*?)(?:matrix|counts?)?\.mtx(?:\.gz|\.bz2|\.xz)?", re.IGNORECASE)

_FEATURE_COLUMNS = {"id": "gene_ids", "feature_type": "feature_types"}  # As scanpy names them.
_EMPTY_DROPLET = 20  # Genes.
_AS_ARRAY = {"spmatrix": False} if "spmatrix" in signature(mmread).parameters else {}  # Newer SciPy warns without it.


def read_10x_h5(file: h5py.File, workspace: Workspace, min_detected: int | None) -> AnnData:
    """Read the layout of Cell Ranger 3 and later, or the older one."""
    groups = [
        group for group in file.values() if isinstance(group, h5py.Group) and {"barcodes", "indptr"} <= set(group)
    ]
    name = Path(file.filename).name
    if len(groups) > 1:
        raise ValueError(f"{name} holds {len(groups)} genomes. Give the matrix folder of one of them.")
    if not groups:
        raise ValueError(f"{name} is HDF5, but neither AnnData nor a 10x matrix. Convert it to .h5ad.")
    (group,) = groups
    if "features" in group:
        n_features = len(group["features/name"])
        columns = {key: item for key, item in group["features"].items() if getattr(item, "shape", ()) == (n_features,)}
    else:
        columns = {"name": group["gene_names"], "id": group["genes"]}
    values = {_FEATURE_COLUMNS.get(key, key): _values(item) for key, item in columns.items() if not key.startswith("_")}
    var = pd.DataFrame(values).set_index("name").rename_axis(None)
    indptr = group["indptr"][...]

    def blocks() -> Iterator[sparse.csr_matrix]:
        for start, stop in spans(indptr):
            entries = slice(indptr[start], indptr[stop])
            parts = group["data"][entries].astype(np.float32), group["indices"][entries]
            block = sparse.csr_matrix((*parts, indptr[start : stop + 1] - indptr[start]), (stop - start, len(var)))
            block.check_format()
            yield block

    return _cells(workspace.stack(blocks()), _values(group["barcodes"]), var, workspace, min_detected)


def find_10x_files(path: Path) -> tuple[Path, Path, Path]:
    """Return the matrix, features and barcodes, which on GEO share a prefix."""
    matrices = [path] if path.is_file() else sorted(file for file in path.iterdir() if MATRIX_NAME.fullmatch(file.name))
    if not matrices:
        inner = next((file.parent for file in sorted(path.glob("*/matrix.mtx*"))), None)
        remedy = f"Did you mean {inner}?" if inner else "Name a 10x matrix folder, a zarr store or a file."
        raise ValueError(f"{path} has no matrix.mtx. {remedy}")
    if len({file.name.lower().partition(".mtx")[0] for file in matrices}) > 1:
        raise ValueError(f"{path} holds {len(matrices)} matrices. Name one of them, such as {matrices[0]}.")
    matrix = matrices[0]
    prefix = MATRIX_NAME.sub(r"\1", matrix.name).rstrip("._-")

    def beside(words: str) -> Path:
        pattern = re.compile(rf"{re.escape(prefix)}[._-]?(?:{words})\.(?:tsv|txt|csv)(?:\.gz|\.bz2|\.xz)?", re.I)
        if found := sorted(file for file in matrix.parent.iterdir() if pattern.fullmatch(file.name)):
            return found[0]
        name = f"{prefix}{'_' * bool(prefix)}{words.partition('|')[0]}.tsv"
        raise ValueError(f"{matrix} needs {name} or {name}.gz beside it.")

    return matrix, beside("features|genes"), beside("barcodes|cells")


def read_10x_folder(path: Path, workspace: Workspace, min_detected: int | None) -> AnnData:
    """Read a Matrix Market file with its names, whichever way round it is."""
    matrix_path, *name_paths = find_10x_files(path)
    features, barcodes = map(_read_names, name_paths)
    with open_bytes(matrix_path) as file:
        banner = file.readline()
        if not re.match(rb"%%MatrixMarket\s+matrix\s+coordinate\s+\w+\s+general", banner, re.IGNORECASE):
            raise ValueError(f"{matrix_path.name} does not begin with '%%MatrixMarket matrix coordinate ... general'.")
        sizes = next((line for line in file if line.strip() and not line.startswith(b"%")), b"0 0 0")
        n_rows, n_columns, n_values = map(int, sizes.split())
        # One line too many is a header.
        fits = [(extra, by_rows) for extra in ({0}, {0, 1}) for by_rows in (True, False)]
        for extra, by_rows in fits:
            n_genes, n_cells = (n_rows, n_columns) if by_rows else (n_columns, n_rows)
            if {len(features) - n_genes, len(barcodes) - n_cells} <= extra and n_genes and n_cells:
                break
        else:
            raise ValueError(
                f"{matrix_path.name} is {n_rows:,} × {n_columns:,}, but there are {len(features):,} features and "
                f"{len(barcodes):,} barcodes. Use the three files of one sample."
            )
        pieces = _pieces(file, banner + b"%d %d " % (n_rows, n_columns), n_values, matrix_path.name)
        matrix = workspace.add_up(piece.T if by_rows else piece for piece in pieces)
    features = features.iloc[-n_genes:]
    titles = ["gene_ids", "name", "feature_types", *(f"column_{n + 1}" for n in features.columns[3:])]
    titles = ["name"] if features.shape[1] == 1 else titles[: features.shape[1]]
    var = features.set_axis(titles, axis=1).set_index("name").rename_axis(None)
    return _cells(matrix, barcodes[0].to_numpy()[-n_cells:], var, workspace, min_detected)


def _pieces(file: IO[bytes], header: bytes, n_values: int, name: str) -> Iterator[sparse.coo_matrix]:
    found = 0
    while lines := (file.read(8 * PIECE_VALUES) + file.readline()).strip():
        count = lines.count(b"\n") + 1
        found += count
        try:
            piece = mmread(BytesIO(b"%s%d\n%s\n" % (header, count, lines)), **_AS_ARRAY)
        except ValueError as error:
            cause = re.sub(r"^Line \d+: ", "", str(error)).rstrip(".")
            raise ValueError(f"{name} is damaged ({cause}). Download or export it again.") from error
        yield sparse.coo_matrix((piece.data.astype(np.float32), (piece.row, piece.col)), piece.shape)
    if found != n_values or not found:
        raise ValueError(f"{name} has {found:,} values and announces {n_values:,}. Download or export it again.")


def _read_names(path: Path) -> pd.DataFrame:
    separator = "," if ".csv" in path.suffixes else "\t"
    with open_text(path) as file:
        table = pd.DataFrame([split(line, separator) for line in file if line.strip()]).fillna("")
    # R's write.csv numbers the rows.
    numbered = table.shape[1] > 1 and table[0].iloc[-2:].tolist() == [str(len(table) - 2), str(len(table) - 1)]
    return table.iloc[:, 1:].rename(columns=lambda number: number - 1) if numbered else table


def _values(dataset: h5py.Dataset) -> np.ndarray:
    return dataset.asstr("utf-8")[...] if h5py.check_string_dtype(dataset.dtype) else dataset[...]


def _cells(
    matrix: Matrix, barcodes: np.ndarray, var: pd.DataFrame, workspace: Workspace, min_detected: int | None
) -> AnnData:
    """Leave out empty droplets, which would otherwise decide the states and the root."""
    detected = np.diff(indptr_of(matrix))
    empty = np.count_nonzero(detected < _EMPTY_DROPLET)
    if min_detected is None and 3 * empty > len(detected) and len(var) > 50 * _EMPTY_DROPLET:
        cause = (
            f"{empty:,} of the {len(detected):,} barcodes have fewer than {_EMPTY_DROPLET} genes, as in a raw matrix."
        )
        remedy = Remedy("Or keep only the cells, for example with {min_detected}.", min_detected=200)
        raise ValueError(Message(cause, "Use the filtered matrix.", remedy))
    keep = detected >= (min_detected or 0)
    if not keep.any():
        cause = f"No barcode has {min_detected} genes; the most is {detected.max():,}."
        raise ValueError(Message(cause, Remedy("Lower {min_detected}.")))
    if not keep.all():
        logger.info(f"Kept the {keep.sum():,} of {len(keep):,} barcodes that have {min_detected} genes or more.")
        whole = matrix
        blocks = row_blocks(whole) if is_stored(whole) else [whole]
        matrix = workspace.stack(block[np.diff(block.indptr) >= min_detected] for block in blocks)
        workspace.discard(whole)
    return AnnData(matrix, obs=pd.DataFrame(index=pd.Index(barcodes[keep], dtype=object)), var=var)
