"""LandSCENT's components, embedding and neighbour graph: the user's own where there are any."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse
from threadpoolctl import threadpool_limits

from .._core.geometry.components import principal_components
from .._core.geometry.nearest import gaussian_connectivities, nearest, neighbor_distances
from .._core.stats.random_matrix import varying_columns
from .._matrix.chosen_genes import map_logs, sample_cells
from .._matrix.expression import Expression, read_expression
from .._matrix.options import MatrixOptions
from .._utils.lazy import loaded
from .._utils.log import logger, warn
from .._utils.seeds import Seed

COMPONENTS_KEY = "X_landscent_pca"
EMBEDDED_CELLS = 3500  # t-SNE takes seconds for these, and many minutes for 100,000.

_N_NEIGHBORS = 30
_FITTED_CELLS = 10_000
_N_COMPONENTS = 30
_PERPLEXITY = 30
_FEWEST_GENES, _FALLBACK_GENES = 500, 2000
_PLACING_NEIGHBORS = 10
_PSEUDOCOUNT = 1.1


@dataclass
class CellGraph:
    """Finds what `adata` has and computes what it lacks. Nothing is stored before `write`."""

    adata: AnnData
    matrix_options: MatrixOptions
    use_rep: str | None
    rng: Seed
    n_jobs: int | None
    _new: dict[tuple[str, str], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._named_rep = self.use_rep
        if self.use_rep is None:
            self.use_rep = "X_pca" if "X_pca" in self.adata.obsm else COMPONENTS_KEY
        elif self.use_rep not in self.adata.obsm:
            raise KeyError(f"use_rep={self.use_rep!r} is not in adata.obsm, which has: {self._obsm_names}.")
        if self.adata.n_obs < 4:
            raise ValueError(f"adata has {self.adata.n_obs} cells. An embedding or neighbour graph needs at least 4.")

    def write(self, adata: AnnData) -> None:
        """Store what had to be computed."""
        for (slot, key), value in self._new.items():
            getattr(adata, slot)[key] = value

    def embedding(self, basis: str | None) -> tuple[str, np.ndarray]:
        """Return the key and the first two coordinates of the embedding, which is a new t-SNE if there is none."""
        names = ("X_umap", "X_tsne") if basis is None else (basis, f"X_{basis}")
        if key := next((name for name in names if name in self.adata.obsm), None):
            return key, self._coordinates(key)[:, :2]
        if basis not in (None, "tsne", "X_tsne"):
            raise KeyError(f"basis={basis!r} is not in adata.obsm, which has: {self._obsm_names}.")
        self._new["obsm", "X_tsne"] = _tsne(self._components, self.rng, self.n_jobs)
        logger.info("Added a t-SNE of obsm[%r] as obsm['X_tsne'].", self.use_rep)
        return "X_tsne", self._new["obsm", "X_tsne"]

    def connectivities(self, neighbors_key: str | None, n_neighbors: int | None) -> sparse.csr_array:
        """Return the user's graph, or else ours: under scanpy's keys, and renewed for other cells or options."""
        if n_neighbors is not None and n_neighbors < 2:
            raise ValueError(f"n_neighbors is {n_neighbors!r}. Give 2 or more: a cell counts as its own neighbour.")
        key, name = neighbors_key or "neighbors", find_graph(self.adata, neighbors_key)
        if name is None:
            return self._new_graph(n_neighbors or _N_NEIGHBORS, add_distances="distances" not in self.adata.obsp)
        made = {"use_rep": "X_pca", **self.adata.uns.get(key, {}).get("params", {})}  # scanpy omits its default.
        ours = key == "neighbors" and has_our_graph(self.adata)
        asked = {"use_rep": self._named_rep, "n_neighbors": n_neighbors}
        unmet = [option for option, value in asked.items() if value not in (None, made.get(option))]
        if ours and (unmet or made["n_cells"] != self.adata.n_obs):
            if self._named_rep is None and made["use_rep"] in self.adata.obsm:
                self.use_rep = made["use_rep"]
            return self._new_graph(n_neighbors or int(made["n_neighbors"]), add_distances=made["added_distances"])
        if unmet:
            warn(
                f"Your neighbour graph is used as it is, without regard to {' or '.join(unmet)}. "
                "Run sc.pp.neighbors again to change it."
            )
        graph = sparse.csr_array(loaded(self.adata.obsp[name]))
        if key not in self.adata.uns:  # scanpy's tools look for the graph through this entry.
            self._describe_graph(n_neighbors=max(2, graph.nnz // graph.shape[0] // 2))
        return graph

    def _new_graph(self, n_neighbors: int, *, add_distances: bool) -> sparse.csr_array:
        # Neighbourhoods that span most of a small data set would blur its order.
        n_neighbors = min(n_neighbors, max(4, self.adata.n_obs // 4))
        distances = neighbor_distances(self._components, n_neighbors - 1, n_jobs=self.n_jobs)
        if add_distances:
            self._new["obsp", "distances"] = distances
        graph = self._new["obsp", "connectivities"] = gaussian_connectivities(distances)
        self._describe_graph(
            n_neighbors=n_neighbors,
            method="gauss",
            metric="euclidean",
            use_rep=self.use_rep,
            added_by="scpotency",
            added_distances=bool(add_distances),
            n_cells=self.adata.n_obs,
            n_links=int(np.count_nonzero(graph.data)),
        )
        logger.info("Added a graph of %s neighbours in obsm[%r].", n_neighbors, self.use_rep)
        return sparse.csr_array(graph)

    def _describe_graph(self, **params: Any) -> None:
        keys = {"connectivities_key": "connectivities", "distances_key": "distances"}
        self._new["uns", "neighbors"] = {**keys, "params": params}

    @cached_property
    def _components(self) -> np.ndarray:
        assert self.use_rep is not None
        if self.use_rep in self.adata.obsm:
            return self._coordinates(self.use_rep)
        expression = read_expression(self.adata, replace(self.matrix_options, target_sum="max"))
        self._new["obsm", COMPONENTS_KEY] = _principal_components(expression, self.rng, self.n_jobs)
        return self._new["obsm", COMPONENTS_KEY]

    def _coordinates(self, key: str) -> np.ndarray:
        values = loaded(self.adata.obsm[key])
        values = np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=np.float32)
        if values.ndim != 2 or values.shape[1] < 2 or not np.isfinite(values).all():
            raise ValueError(f"adata.obsm[{key!r}] needs two or more finite coordinates for each cell. Pass another.")
        return values

    @property
    def _obsm_names(self) -> str:
        return ", ".join(self.adata.obsm) or "nothing"


def find_graph(adata: AnnData, neighbors_key: str | None) -> str | None:
    """Return the graph's name in `obsp`. Only the default graph may be absent."""
    key = neighbors_key or "neighbors"
    name = adata.uns.get(key, {}).get("connectivities_key", "connectivities" if key == "neighbors" else None)
    if name is not None and name in adata.obsp:
        return str(name)
    if key != "neighbors":
        raise KeyError(f"adata has no graph under neighbors_key={key!r}. Run sc.pp.neighbors, or leave it out.")
    return None


def has_our_graph(adata: AnnData) -> bool:
    """Tell whether we added the default graph. `sc.pp.neighbors` drops our mark; one set by hand does not fit it."""
    made = adata.uns.get("neighbors", {}).get("params", {})
    if made.get("added_by") != "scpotency" or "connectivities" not in adata.obsp:
        return False
    if made["n_cells"] != adata.n_obs:
        return True
    return made["n_links"] == np.count_nonzero(sparse.csr_array(loaded(adata.obsp["connectivities"])).data)


def variable_genes(expression: Expression, n_jobs: int | None) -> np.ndarray:
    """Return the columns whose log2(v + 1.1) has mean and deviation above 1, or the most variable if those are few.

    `expression` must be divided by 1.1 already: log2(v + 1.1) is log2(v / 1.1 + 1) plus a constant.
    """
    mean, variance, _ = expression.gene_moments(n_jobs=n_jobs)
    columns = np.flatnonzero((mean + np.log2(_PSEUDOCOUNT) > 1) & (variance > 1))
    if len(columns) < _FEWEST_GENES:
        columns = np.sort(np.argsort(-variance, kind="stable")[:_FALLBACK_GENES])
    return columns


def _principal_components(expression: Expression, rng: Seed, n_jobs: int | None) -> np.ndarray:
    if expression.target_sum is None:
        raise ValueError(f"{expression.source.name} holds only zeros. Name the expression matrix with layer=.")
    expression = replace(expression, target_sum=expression.target_sum / _PSEUDOCOUNT)
    columns = variable_genes(expression, n_jobs)
    logs = expression.log_matrix(columns, sample_cells(expression.n_cells, _FITTED_CELLS, rng), n_jobs=n_jobs)
    if min(logs.shape[1] - 1, len(varying_columns(logs))) < 2:
        return np.zeros((expression.n_cells, 2), dtype=np.float32)
    components = principal_components(logs, min(_N_COMPONENTS, min(logs.shape) - 1))
    logger.info(
        "Added %s components of %s variable genes as obsm[%r].", len(components.centre), len(columns), COMPONENTS_KEY
    )
    blocks = map_logs(
        expression, columns, lambda block, _: components.project(block), n_jobs=n_jobs, description="Components"
    )
    return np.vstack(list(blocks), dtype=np.float32)


def _tsne(components: np.ndarray, rng: Seed, n_jobs: int | None) -> np.ndarray:
    """Embed a sample, and put each other cell at the median of its neighbours there (Kobak and Berens 2019)."""
    from sklearn.manifold import TSNE

    cells = sample_cells(len(components), EMBEDDED_CELLS, rng)
    sample = components[cells]
    if not np.ptp(sample, axis=0).any():
        return np.zeros((len(components), 2), dtype=np.float32)
    with threadpool_limits(1):  # Its result depends on the number of threads.
        tsne = TSNE(perplexity=min(_PERPLEXITY, (len(cells) - 1) / 3), max_iter=500, angle=0.7, random_state=0)
        embedded = tsne.fit_transform(sample)
    if len(cells) == len(components):
        return embedded
    placed = np.median(embedded[nearest(components, sample, _PLACING_NEIGHBORS, n_jobs=n_jobs)], axis=1)
    placed[cells] = embedded
    return placed
