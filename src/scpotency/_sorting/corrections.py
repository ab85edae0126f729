"""Find what FFAVES stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.sorting.ffaves import CORRECTED
from .._matrix.containers import is_dask, require_in_memory
from .._matrix.source import Source, select_matrix
from .._results.old import stored


def ffaves_entry(adata: AnnData, key: str) -> Mapping[str, Any]:
    """Return the `uns` entry of FFAVES."""
    return stored(adata, key, made_by="pp.ffaves")


def ffaves_source(adata: AnnData, key: str, layer: str | None, *, needed_by: str) -> Source:
    """Return the layer, or else the matrix that FFAVES read."""
    source = select_matrix(adata, layer=layer or ffaves_entry(adata, key)["params"].get("layer"))
    require_in_memory(source.matrix, needed_by=needed_by)
    return source


def sparse_layer(adata: AnnData, name: str, *, remedy: str = "Run scp.pp.ffaves first.") -> sparse.csr_array:
    """Return a layer in memory."""
    if name not in adata.layers:
        raise KeyError(f"adata has no layer {name!r}. {remedy}")
    matrix = adata.layers[name]
    return sparse.csr_array(matrix.compute() if is_dask(matrix) else matrix)


def read_corrections(adata: AnnData, key: str, cycle: int | None = None) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the observed on/off matrix, and a cycle's corrections as 1 and -1."""
    entry = ffaves_entry(adata, key)
    corrections = sparse_layer(adata, f"{key}_corrections")
    observed = sparse_layer(adata, key) - corrections
    if cycle is None or cycle == entry["cycle"]:
        return observed, corrections
    remedy = f"FFAVES ran {len(entry['table'])} cycles, and stores them all with keep_cycles=True."
    toggled = sparse_layer(adata, f"{key}_cycle_{cycle}", remedy=remedy).astype(np.int8)
    toggled.data &= CORRECTED
    return observed, toggled - 2 * toggled.multiply(observed)
