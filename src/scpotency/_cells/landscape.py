"""From an embedding, a score and states to the layers of a landscape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from anndata import AnnData

from .._core.geometry.density import Grid
from .._obs.groups import read_groups
from .._obs.states import read_states
from .._utils.lazy import in_memory

ALL_CELLS = "all"

# In order of preference, with what their axes are called.
_EMBEDDINGS = {
    "umap": "UMAP",
    "tsne": "t-SNE",
    "draw_graph_fa": "FA",
    "draw_graph_fr": "FR",
    "diffmap": "DC",
    "pca": "PC",
    "spatial": "Spatial",
}


@dataclass(frozen=True)
class Layer:
    """All cells, or those of one state."""

    name: str
    color: str
    cells: np.ndarray  # A mask over the landscape's cells.
    density: np.ndarray


@dataclass(frozen=True)
class Landscape:
    """The cells that have coordinates, and their densities."""

    grid: Grid
    points: np.ndarray  # 2 x cells
    placed: np.ndarray  # Which of the object's cells these are.
    axis_names: list[str]
    layers: list[Layer]


def read_landscape(
    adata: AnnData,
    *,
    basis: str | None,
    dimensions: tuple[int, int] | None,
    state_key: str,
    states: str | Sequence[str] | None,
    default_states: Literal["top", "each"],
    smoothing: float,
) -> Landscape:
    """Estimate the density of the named `states`; by default of all cells, and of the top state or of each."""
    if not 0 < smoothing <= 10:
        raise ValueError(f"smoothing is {smoothing!r}. It multiplies the bandwidth: give a number above 0, up to 10.")
    points, axis_names = map_coordinates(adata, basis, dimensions)
    placed = np.isfinite(points).all(axis=0)
    if not placed.any():
        raise ValueError("No cell has finite coordinates in the embedding. Pass another basis=.")
    points = points.compress(placed, axis=1)
    grid = Grid.around(points, smoothing)

    wanted = [states] if isinstance(states, str) else None if states is None else list(states)
    if wanted == []:
        raise ValueError(f"states is empty. Name at least one state, or {ALL_CELLS!r}.")
    chosen = [(ALL_CELLS, "#9BB2CB", np.ones(points.shape[1], dtype=bool))] if ALL_CELLS in (wanted or ["all"]) else []
    no_states_yet = wanted is None and state_key == "potency_state" and state_key not in adata.obs.columns
    if not no_states_yet and wanted != [ALL_CELLS]:
        every, colors = read_states(adata, state_key)
        only = wanted and [name for name in wanted if name != ALL_CELLS]
        groups = read_groups(adata, state_key, argument="state_key", only=only, among=placed)
        names = groups.names
        if wanted is None:
            names = [] if len(every.names) == 1 else names[:1] if default_states == "top" else names
        codes = groups.codes[placed]
        chosen += [(name, colors[every.names.index(name)], codes == code) for code, name in enumerate(names)]
    layers = [Layer(name, color, cells, grid.density(cells)) for name, color, cells in chosen]
    return Landscape(grid, points, placed, axis_names, layers)


def score_of_states(adata: AnnData, state_key: str) -> str:
    """Name the score that the states were fitted to, or else the default one."""
    entry = adata.uns.get(state_key)
    params = entry.get("params", {}) if isinstance(entry, Mapping) else {}
    return str(params.get("score", "signalling_entropy"))


def map_coordinates(
    adata: AnnData, basis: str | None, dimensions: tuple[int, int] | None
) -> tuple[np.ndarray, list[str]]:
    if basis is None:
        candidates = [key for name in _EMBEDDINGS for key in (f"X_{name}", name)]
        candidates += [key for key in adata.obsm if key.startswith("X_")]
    else:
        candidates = [basis, f"X_{basis}"]
    key = next((key for key in candidates if key in adata.obsm), None)
    if key is None:
        missing = "an embedding" if basis is None else f"basis={basis!r}"
        raise KeyError(
            f"Cannot find {missing} in adata.obsm, which has: {', '.join(adata.obsm) or 'nothing'}. "
            "Run sc.tl.umap or sc.tl.tsne first, or pass one of these as basis=."
        )
    name = key.removeprefix("X_")
    embedding = adata.obsm[key]
    if hasattr(embedding, "columns"):
        embedding = in_memory(embedding).to_numpy()
    first_informative = int(name == "diffmap")  # scanpy keeps the stationary state in column 0.
    columns = list(dimensions or (first_informative, first_informative + 1))
    width = embedding.shape[1] if embedding.ndim == 2 else 1
    if len(columns) != 2 or not all(0 <= column < width for column in columns):
        raise ValueError(
            f"A landscape needs two columns of adata.obsm[{key!r}], which has {width}; asked for {columns}. "
            "Pass other dimensions=, counted from 0, or another basis=."
        )
    points = np.array([np.asarray(embedding[:, column]) for column in columns], dtype=np.float64)
    return points, [f"{_EMBEDDINGS.get(name, name)} {column + 1 - first_informative}" for column in columns]
