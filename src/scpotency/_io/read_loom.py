"""Read loom files a tile at a time. Their matrices are dense, with genes in rows."""

import html
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .stores import values_of
from .workspace import PIECE_VALUES, Workspace

# Of loompy and velocyto, of anndata, and of others.
_CELL_NAMES = ("CellID", "obs_names", "cell_names", "cell_id", "barcode", "Barcode", "CellName", "colnames")
_GENE_NAMES = ("Gene", "var_names", "gene_names", "gene_name", "target_name", "rownames", "Accession", "gene_id")


def is_loom(file: h5py.File) -> bool:
    """Tell loom from other HDF5."""
    return isinstance(file.get("matrix"), h5py.Dataset) and "row_attrs" in file


def read_loom(file: h5py.File, workspace: Workspace) -> AnnData:
    """Read the matrix, its layers, the attributes of cells and genes, and the cells' graphs."""
    n_genes, n_cells = file["matrix"].shape
    obs, obsm = _attributes(file.get("col_attrs", {}), n_cells, _CELL_NAMES)
    var, varm = _attributes(file["row_attrs"], n_genes, _GENE_NAMES)
    obsp = {
        name: sparse.csr_matrix((graph["w"][...], (graph["a"][...], graph["b"][...])), (n_cells, n_cells))
        for name, graph in file.get("col_graphs", {}).items()
    }
    layers = {name: workspace.add_up(_tiles(layer)) for name, layer in file.get("layers", {}).items()}
    matrix = workspace.add_up(_tiles(file["matrix"]))
    return AnnData(matrix, obs=obs, var=var, obsm=obsm, varm=varm, obsp=obsp, layers=layers)


def _tiles(matrix: h5py.Dataset) -> Iterator[sparse.coo_matrix]:
    """Yield pieces of cells × genes. Tiles are made of whole chunks, so that each is unpacked once."""
    n_genes, n_cells = matrix.shape
    chunk_genes, chunk_cells = matrix.chunks or (1, n_cells)
    height = min(n_genes, chunk_genes * max(1, PIECE_VALUES // (chunk_genes * chunk_cells)))
    width = chunk_cells * max(1, PIECE_VALUES // (height * chunk_cells))
    for left in range(0, n_cells, width):
        for top in range(0, n_genes, height):
            tile = matrix[top : top + height, left : left + width]
            filled = np.flatnonzero(tile != 0)
            genes, cells = np.divmod(filled, tile.shape[1])
            values = tile.ravel()[filled].astype(np.float32)
            yield sparse.coo_matrix((values, (cells + left, genes + top)), (n_cells, n_genes))


def _attributes(group: Any, length: int, name_keys: tuple[str, ...]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the attributes that have one value each as a table, and the others as they are."""
    arrays = {
        key: _unescaped(values_of(item)) for key, item in group.items() if getattr(item, "shape", ())[:1] == (length,)
    }
    columns = {key: values for key, values in arrays.items() if values.ndim == 1 and not values.dtype.names}
    name_key = next((key for key in name_keys if key in columns), None)
    names = np.arange(length) if name_key is None else columns[name_key]
    index = pd.Index(names.astype(str), dtype=object)
    table = pd.DataFrame({key: values for key, values in columns.items() if key != name_key}, index)
    others = {key: values for key, values in arrays.items() if key not in columns}
    return table, {key: pd.DataFrame(values, index) if values.dtype.names else values for key, values in others.items()}


def _unescaped(values: np.ndarray) -> np.ndarray:
    """Loom 2 spells letters beyond ASCII as XML does."""
    return np.frompyfunc(html.unescape, 1, 1)(values) if values.dtype == object else values
