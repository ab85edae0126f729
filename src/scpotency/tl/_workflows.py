"""Each paper's whole analysis in one call."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, Literal

from anndata import AnnData

from .._cells.graph import CellGraph
from .._matrix.options import MatrixOptions
from .._matrix.scale import ScaleName
from .._results.old import record
from .._results.records import obs_column
from .._results.undo import undone_on_error
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed, integer_seed
from ..pp._random_matrix_genes import random_matrix_genes
from ._coexpression_clusters import coexpression_clusters
from ._landmark_graph import landmark_graph
from ._landmarks import landmarks
from ._potency_heterogeneity import potency_heterogeneity
from ._potency_pseudotime import potency_pseudotime
from ._potency_root import potency_root
from ._potency_states import potency_states

__all__ = ["landscent", "scent"]

_OUR_SCORES = ("signalling_entropy", "ccat", "expression_entropy", "potency")
_CLUSTERS = "coexpression_cluster"


@shared_parameters
def scent(
    adata: AnnData,
    *,
    score: str = "signalling_entropy",
    groupby: str | None = None,
    n_states: int | None = None,
    n_clusters: int | Iterable[int] = range(2, 10),
    min_fraction: float = 0.05,
    threshold: float = 0.1,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "scent",
    copy: bool = False,
    **score_options: Any,
) -> AnnData | None:
    """Run SCENT (Teschendorff & Enver 2017): score, potency states, clusters, landmarks and their lineage.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask. No cell or gene is dropped.
    score
        Column of `adata.obs`. One of ours, such as `"potency"` or `"ccat"`, is computed if it is absent.
    groupby
        Column of `adata.obs` with your own clusters, to use instead of PAM's.
    n_states
        Number of potency states; by default chosen by BIC.
    n_clusters
        Number of clusters, or several to choose from by silhouette.
    min_fraction
        Least share of the cells in a landmark.
    threshold
        An edge needs a partial correlation above this.
    {matrix}
    rng
        Seed of the samples that large data sets are fitted on.
    {n_jobs}
    key_added
        Name of the run's record. The steps write under their own default names.
    {copy}
    **score_options
        For the score's function, such as `network`, `target_sum` or `gene_symbols`.

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets `obs[score]`, `obs["potency_state"]`,
    `obs["coexpression_cluster"]` (unless `groupby` is given), `obs["landmark"]`, `var["random_matrix_genes"]`,
    their entries in `uns`, `uns["potency_heterogeneity"]`, `uns["landmark_graph"]` and `uns[key_added]`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.scent(adata)
    >>> edges = scp.get.landmark_graph(adata)
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    shared: dict[str, Any] = matrix_options.arguments | {"rng": _one_seed(rng), "n_jobs": n_jobs}
    groupby = _own_clusters(adata, groupby)
    adata = writable(adata, copy=copy)
    with undone_on_error(adata):
        _ensure_score(adata, score, matrix_options.arguments | {"n_jobs": n_jobs}, score_options)
        potency_states(adata, score=score, n_states=n_states)
        random_matrix_genes(adata, **shared)
        if groupby is None:
            coexpression_clusters(adata, method="pam", n_clusters=n_clusters, **shared)
        potency_heterogeneity(adata, groupby=groupby or _CLUSTERS)
        landmarks(adata, groupby=groupby or _CLUSTERS, min_fraction=min_fraction)
        landmark_graph(adata, threshold=threshold, **shared)
        params = {"score": score, "groupby": groupby or _CLUSTERS, "rng": shared["rng"]}
        adata.uns[key_added] = record(params, made_from=adata.uns["landmark"]["table"])
    return adata if copy else None


@shared_parameters
def landscent(
    adata: AnnData,
    *,
    score: str = "signalling_entropy",
    groupby: str | None = None,
    basis: str | None = None,
    neighbors_key: str | None = None,
    use_rep: str | None = None,
    n_states: int | None = None,
    method: Literal["hdbscan", "dbscan"] = "hdbscan",
    min_fraction: float = 0.01,
    root: Literal["central", "max"] = "central",
    n_branchings: int = 0,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "landscent",
    copy: bool = False,
    **score_options: Any,
) -> AnnData | None:
    """Run LandSCENT (Chen et al. 2019): score, potency states, embedding, cell types, cell states, root, pseudotime.

    Your UMAP or t-SNE, `"X_pca"`, neighbour graph and diffusion map are used if they are there, and never changed.
    The paper's filter is a step of its own, :func:`~scpotency.pp.recipe_landscent`.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask. No cell or gene is dropped.
    score
        Column of `adata.obs`. One of ours, such as `"potency"` or `"ccat"`, is computed if it is absent.
    groupby
        Column of `adata.obs` with your own clusters, to use instead of the embedding's dense regions.
    basis
        The embedding in `adata.obsm`. By default the UMAP, or else the t-SNE, which is added if absent.
    neighbors_key
        The graph to use, as in scanpy, also for a new `"potency"`. The default graph is added if absent.
    use_rep
        What a new embedding or graph is made from. By default `"X_pca"`, or else LandSCENT's own components.
    n_states
        Number of potency states; by default chosen by BIC.
    method
        How to find cell types; `"dbscan"` has the paper's settings.
    min_fraction
        Least share of the cells in a cell state, which also needs 3 cells.
    root
        The `method` of :func:`~scpotency.tl.potency_root`; `"max"` is the paper's.
    n_branchings
        Number of branchings to look for.
    {matrix}
    rng
        Seed of the samples that large data sets are fitted on.
    {n_jobs}
    key_added
        Name of the run's record. The steps write under their own default names.
    {copy}
    **score_options
        For the score's function, such as `network`, `target_sum` or `gene_symbols`.

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets `obs[score]`, `obs["potency_state"]`,
    `obs["coexpression_cluster"]` (unless `groupby` is given), `obs["landmark"]` (the cell states),
    `obs["dpt_pseudotime"]`, their entries in `uns`, `uns["iroot"]`, `uns["potency_root"]` and `uns[key_added]`.
    Only where absent, it adds `obsm["X_landscent_pca"]`, `obsm["X_tsne"]`, the neighbour graph and `obsm["X_diffmap"]`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.landscent(adata)
    >>> adata.obs["label"].iloc[adata.uns["iroot"]]
    'Crypt'
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    seed = _one_seed(rng)
    shared: dict[str, Any] = matrix_options.arguments | {"rng": seed, "n_jobs": n_jobs, "use_rep": use_rep}
    groupby = _own_clusters(adata, groupby)
    adata = writable(adata, copy=copy)
    with undone_on_error(adata):
        averaging = {"neighbors_key": neighbors_key} if score == "potency" and neighbors_key else {}
        _ensure_score(adata, score, matrix_options.arguments | averaging | {"n_jobs": n_jobs}, score_options)
        potency_states(adata, score=score, n_states=n_states)
        potency_root(adata, score=score, method=root, neighbors_key=neighbors_key, **shared)
        graph = CellGraph(adata, matrix_options, use_rep, seed, n_jobs)
        basis, _ = graph.embedding(basis)
        graph.write(adata)
        if groupby is None:
            coexpression_clusters(adata, method=method, basis=basis, **shared)
        landmarks(adata, groupby=groupby or _CLUSTERS, min_fraction=min_fraction, min_cells=3)
        potency_pseudotime(adata, score=score, n_branchings=n_branchings, **shared)
        params = {"score": score, "groupby": groupby or _CLUSTERS, "basis": basis, "rng": seed}
        adata.uns[key_added] = record(params, made_from=adata.uns["landmark"]["table"])
    return adata if copy else None


def _one_seed(rng: Seed) -> int:
    """Let all steps draw the same sample, so that clusters are fitted on the very cells that t-SNE placed."""
    return rng if isinstance(rng, int) else integer_seed(rng)


def _own_clusters(adata: AnnData, groupby: str | None) -> str | None:
    """Return the user's column of clusters, which may happen to have the name that ours get."""
    if not isinstance(adata, AnnData):
        raise TypeError(f"Expected an AnnData, got {type(adata).__name__}. Wrap cells × genes in anndata.AnnData().")
    if groupby is not None:
        obs_column(adata, groupby, argument="groupby")
        return groupby
    return _CLUSTERS if _CLUSTERS in adata.obs.columns and _CLUSTERS not in adata.uns else None


def _ensure_score(adata: AnnData, score: str, reading: Mapping[str, Any], options: Mapping[str, Any]) -> None:
    if score in _OUR_SCORES and score not in adata.obs.columns:
        getattr(import_module(__package__), score)(adata, **reading, **options)
        return
    obs_column(adata, score, argument="score")
    params = adata.uns.get(score, {}).get("params", {})
    if unused := [name for name, value in options.items() if str(params.get(name)) != str(value)]:
        warn(
            f"adata.obs[{score!r}] is reused as it is, without regard to {', '.join(unused)}. "
            "Delete the column to have it computed anew."
        )
    logger.info("Reusing adata.obs[%r].", score)
