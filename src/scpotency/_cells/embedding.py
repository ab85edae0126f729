"""Find and read the coordinates that are stored in `obsm`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.geometry.diffusion import STATIONARY
from .._results import AXIS_NAMES, embedding_name, embedding_title, first_stored, kind_of, stored_key
from .._utils import InPython, Message, Remedy, loaded


def find_representation(adata: AnnData, use_rep: str) -> str:
    """Return the key of the coordinates that `use_rep` names."""
    key = stored_key(adata, use_rep)
    if key is None:
        raise KeyError(f"use_rep={use_rep!r} is not in adata.obsm, which has: {', '.join(adata.obsm) or 'nothing'}.")
    return key


def diffusion_eigenvalues(adata: AnnData, key: str) -> np.ndarray:
    """Return the eigenvalues of the diffusion map `obsm[key]`; none if they were not kept."""
    # scanpy keeps them under the map's own key, unless that is scanpy 1's default.
    stored = adata.uns.get(key, {}) if key != "X_diffmap" else {}
    return np.asarray(loaded(stored.get("evals", adata.uns.get("diffmap_evals", []))))


def find_embedding(adata: AnnData, basis: str | None) -> str:
    """Return the key of `basis`, or of the embedding that is best to draw on."""
    if basis is None:
        key = first_stored(adata, *AXIS_NAMES, *(key for key in adata.obsm if key.startswith("X_")))
    else:
        key = stored_key(adata, basis)
    if key is None:
        missing = "no embedding" if basis is None else f"no embedding {basis!r}"
        # Our own entries, such as the probabilities of states, are no map.
        others = [key for key in adata.obsm if not (key.endswith("_probabilities") or kind_of(adata, key))]
        if not others:
            raise KeyError(Message(f"The cells have {missing}.", InPython("Run sc.tl.umap or scp.tl.landscent first.")))
        cause = f"The cells have {missing}. Their coordinates are: {', '.join(others)}."
        raise KeyError(Message(cause, Remedy("Pass one of these as {basis}."), InPython("Or run sc.tl.umap first.")))
    return key


def read_embedding(
    adata: AnnData, basis: str | None, dimensions: Sequence[int] | None = None, *, n_axes: int = 2
) -> tuple[np.ndarray, list[str]]:
    """Return axes × cells, by default the first axes that carry information, and their names."""
    key = find_embedding(adata, basis)
    name = embedding_name(key)
    values = _stored_matrix(adata, key)
    width = values.shape[1] if values.ndim == 2 else 1
    first = 0
    if name == "diffmap":  # It starts with a stationary component for each part of the graph.
        eigenvalues = diffusion_eigenvalues(adata, key)
        n_stationary = int((eigenvalues > STATIONARY).sum()) if len(eigenvalues) else 1
        first = min(n_stationary, width - 2)
    columns = list(dimensions or (first, first + 1))
    if len(columns) != n_axes or not all(0 <= column < width for column in columns):
        needed = "two" if n_axes == 2 else "three"
        cause = f"The plot needs {needed} columns of the embedding {key!r}, which has {width}; asked for {columns}."
        raise ValueError(Message(cause, Remedy("Pass other {dimensions}, counted from 0, or another {basis}.")))
    points = np.ascontiguousarray(_dense(values[:, columns]).T, dtype=np.float64)
    numbers = columns if name == "diffmap" else [column + 1 for column in columns]
    return points, [f"{embedding_title(key)} {number}" for number in numbers]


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
