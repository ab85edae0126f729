"""Find and read the coordinates that are stored in `obsm`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.geometry.diffusion import STATIONARY
from .._utils import InPython, Message, Remedy, loaded

# In order of preference, with what their axes are called.
_AXIS_NAMES = {
    "umap": "UMAP",
    "tsne": "t-SNE",
    "draw_graph_fa": "FA",
    "draw_graph_fr": "FR",
    "diffmap": "DC",
    "pca": "PC",
    "spatial": "Spatial",
}


def first_stored(adata: AnnData, *names: str) -> str | None:
    """Return the key of the first of these embeddings that `obsm` has, with or without `"X_"`."""
    return next((key for name in names for key in (f"X_{name}", name) if key in adata.obsm), None)


def find_embedding(adata: AnnData, basis: str | None) -> str:
    """Return the key of `basis`, or of the embedding that is best to draw on."""
    if basis is None:
        key = first_stored(adata, *_AXIS_NAMES, *(key for key in adata.obsm if key.startswith("X_")))
    else:
        key = basis if basis in adata.obsm else first_stored(adata, basis)
    if key is None:
        missing = "no embedding" if basis is None else f"no embedding {basis!r}"
        cause = f"The cells have {missing}. Their coordinates are: {', '.join(adata.obsm) or 'none'}."
        raise KeyError(Message(cause, Remedy("Pass one of these as {basis}."), InPython("Or run sc.tl.umap first.")))
    return key


def read_embedding(
    adata: AnnData, basis: str | None, dimensions: Sequence[int] | None = None, *, n_axes: int = 2
) -> tuple[np.ndarray, list[str]]:
    """Return axes × cells, by default the first axes that carry information, and their names."""
    key = find_embedding(adata, basis)
    name = key.removeprefix("X_")
    values = _stored_matrix(adata, key)
    width = values.shape[1] if values.ndim == 2 else 1
    first = 0
    if name == "diffmap":  # It starts with a stationary component for each part of the graph.
        eigenvalues = np.asarray(adata.uns.get("diffmap_evals", [1]))
        first = min(int((eigenvalues > STATIONARY).sum()), width - 2)
    columns = list(dimensions or (first, first + 1))
    if len(columns) != n_axes or not all(0 <= column < width for column in columns):
        needed = "two" if n_axes == 2 else "three"
        cause = f"The plot needs {needed} columns of the embedding {key!r}, which has {width}; asked for {columns}."
        raise ValueError(Message(cause, Remedy("Pass other {dimensions}, counted from 0, or another {basis}.")))
    points = np.ascontiguousarray(_dense(values[:, columns]).T, dtype=np.float64)
    numbers = columns if name == "diffmap" else [column + 1 for column in columns]
    return points, [f"{_AXIS_NAMES.get(name, name)} {number}" for number in numbers]


def finite_coordinates(adata: AnnData, key: str) -> np.ndarray:
    """Return all of `obsm[key]`, to compute with."""
    values = _dense(_stored_matrix(adata, key)).astype(np.float32, copy=False)
    if values.ndim != 2 or values.shape[1] < 2 or not np.isfinite(values).all():
        raise ValueError(f"{key!r} needs two or more finite coordinates for each cell. Pass another.")
    return values


def _stored_matrix(adata: AnnData, key: str) -> Any:
    values = adata.obsm[key]
    return loaded(values).to_numpy() if hasattr(values, "columns") else values


def _dense(values: Any) -> np.ndarray:
    values = loaded(values)
    return np.asarray(values.toarray() if sparse.issparse(values) else values)
