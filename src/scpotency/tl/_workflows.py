"""Each paper's whole analysis in one call."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, Literal

from anndata import AnnData

from .._cells import PERIPHERAL, CellSpace, finite_coordinates
from .._matrix import MatrixOptions, ScaleName
from .._network import NoRibosomeError
from .._potency import NoProgenitorsError, judge_hierarchy, judging_once
from .._results import (
    ROOT_KEY,
    SCORES,
    STATE_KEY,
    all_or_nothing,
    drop_root,
    kind_of,
    obs_column,
    params_of,
    resolve_score,
    score_kind,
    set_landmarks_aside,
    store,
    stored,
)
from .._utils import InPython, Seed, integer_seed, logger, message_of, warn
from ..pp._random_matrix_genes import random_matrix_genes
from ._coexpression_clusters import coexpression_clusters
from ._landmarks import landmark_graph, landmarks
from ._potency_states import potency_heterogeneity, potency_states
from ._trajectory import potency_pseudotime, potency_root

_CLUSTERS = "coexpression_cluster"


def scent(
    adata: AnnData,
    *,
    score: str | None = None,
    groupby: str | None = None,
    neighbors_key: str | None = None,
    use_rep: str | None = None,
    n_states: int | None = None,
    n_clusters: int | Iterable[int] | None = None,
    min_fraction: float = 0.05,
    threshold: float | None = None,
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
    {score}
        One of ours, such as `"potency"`, is computed if it is absent, and signalling entropy if there is no score.
    groupby
        Column of `adata.obs` with your own clusters, to use instead of those of the neighbour graph.
    neighbors_key
        The graph to use, as in scanpy, also for a new `"potency"`. The default graph is added if absent.
    use_rep
        What a new graph is made from. By default `"X_pca"`, or else LandSCENT's own components.
    n_states
        Number of potency states; by default chosen by BIC.
    n_clusters
        Cluster by PAM, into this number or the best of several by silhouette. The paper has `range(2, 10)`.
    min_fraction
        Least share of the cells in a landmark.
    threshold
        Draw edges by SCENT's rule, a partial correlation above this. The paper has 0.1.
    {matrix}
    rng
        Random seed. Large data sets are fitted on a sample of their cells.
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
    Only where absent and needed, it adds `obsm["X_landscent_pca"]` and the neighbour graph. If LandSCENT found the
    same states and clusters before, its landmarks are kept as `obs["landscent_landmark"]`.

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> edges = scp.get.landmark_graph(adata)
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    shared: dict[str, Any] = matrix_options.arguments | {"rng": _one_seed(rng), "n_jobs": n_jobs}
    on_graph: dict[str, Any] = shared | {"neighbors_key": neighbors_key, "use_rep": use_rep}
    own_clusters = _own_clusters(adata, groupby)
    groupby = own_clusters or _CLUSTERS
    is_chosen = score is not None
    with all_or_nothing(adata, copy=copy) as adata, judging_once():
        score = _followed_score(adata, score, matrix_options, neighbors_key, n_jobs, score_options)
        _fit_states(adata, score, n_states, matrix_options, is_chosen=is_chosen, n_jobs=n_jobs)
        random_matrix_genes(adata, **shared)
        if not own_clusters:
            coexpression_clusters(adata, n_clusters=n_clusters, **on_graph)
        potency_heterogeneity(adata, groupby=groupby)
        set_landmarks_aside(adata, "landscent")
        landmarks(adata, groupby=groupby, score=score, min_fraction=min_fraction)
        landmark_graph(adata, score=score, threshold=threshold, **on_graph)
        _store_run(adata, key_added, "scent", {"score": score, "groupby": groupby, "rng": shared["rng"]})
    return adata if copy else None


def landscent(
    adata: AnnData,
    *,
    score: str | None = None,
    groupby: str | None = None,
    basis: str | None = None,
    neighbors_key: str | None = None,
    use_rep: str | None = None,
    n_states: int | None = None,
    method: Literal["louvain", "hdbscan", "dbscan"] = "louvain",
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
    The paper's filter is a step of its own, :func:`~scpotency.pp.recipe_landscent`. Cells that have
    :doc:`no progenitors </verdict>` get no root and no pseudotime, and a warning says why.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask. No cell or gene is dropped.
    {score}
        One of ours, such as `"potency"`, is computed if it is absent, and signalling entropy if there is no score.
    groupby
        Column of `adata.obs` with your own clusters, to use instead of those that `method` finds.
    basis
        The embedding in `adata.obsm`. By default the UMAP, or else the t-SNE, which is added if absent.
    neighbors_key
        The graph to use, as in scanpy, also for a new `"potency"`. The default graph is added if absent.
    use_rep
        What a new embedding or graph is made from. By default `"X_pca"`, or else LandSCENT's own components.
    n_states
        Number of potency states; by default chosen by BIC.
    method
        How to find cell types: in the neighbour graph, or as dense regions of the embedding. `"dbscan"` has
        the paper's settings.
    min_fraction
        Least share of the cells in a cell state, which also needs 3 cells.
    root
        The `method` of :func:`~scpotency.tl.potency_root`; `"max"` is the paper's.
    n_branchings
        Number of branchings to look for.
    {matrix}
    rng
        Random seed. Large data sets are fitted on a sample of their cells.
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
    If SCENT found the same states and clusters before, its landmarks are kept as `obs["scent_landmark"]`.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> adata.obs["label"].iloc[adata.uns["iroot"]]
    'Crypt'
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    seed = _one_seed(rng)
    shared: dict[str, Any] = matrix_options.arguments | {"rng": seed, "n_jobs": n_jobs, "use_rep": use_rep}
    own_clusters = _own_clusters(adata, groupby)
    groupby = own_clusters or _CLUSTERS
    is_chosen = score is not None
    with all_or_nothing(adata, copy=copy) as adata, judging_once():
        score = _followed_score(adata, score, matrix_options, neighbors_key, n_jobs, score_options)
        _fit_states(adata, score, n_states, matrix_options, is_chosen=is_chosen, n_jobs=n_jobs)
        no_root = None
        try:
            potency_root(adata, score=score, method=root, neighbors_key=neighbors_key, **shared)
        except NoProgenitorsError as error:
            warn(message_of(error))
            no_root = message_of(error).cause
            drop_root(adata)
        basis = CellSpace(adata, matrix_options, use_rep, seed, n_jobs).embedding(basis)
        finite_coordinates(adata, basis)  # With the user's clusters, no step below would check it.
        if not own_clusters:
            coexpression_clusters(adata, method=method, basis=basis, neighbors_key=neighbors_key, **shared)
        set_landmarks_aside(adata, "scent")
        landmarks(adata, groupby=groupby, score=score, min_fraction=min_fraction, min_cells=3)
        if no_root is None:
            potency_pseudotime(adata, score=score, n_branchings=n_branchings, **shared)
        params = {"score": score, "groupby": groupby, "basis": basis, "rng": seed}
        _store_run(adata, key_added, "landscent", params, [] if no_root else [ROOT_KEY, "dpt_pseudotime"], no_root)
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
    if _CLUSTERS not in adata.obs.columns or kind_of(adata, _CLUSTERS):
        return None
    # Ours lose their record in `ad.concat`, where one part's "C1" is not the other's.
    labels = obs_column(adata, _CLUSTERS, argument="groupby").dropna().unique()
    return None if all(re.fullmatch(rf"C\d+|{PERIPHERAL}", str(label)) for label in labels) else _CLUSTERS


def _followed_score(
    adata: AnnData,
    score: str | None,
    matrix_options: MatrixOptions,
    neighbors_key: str | None,
    n_jobs: int | None,
    options: Mapping[str, Any],
) -> str:
    """Return the score's column, once it is there. Where none was named and the papers' is unsound, it is potency."""
    resolved = resolve_score(adata, score, default="signalling_entropy")
    reading = matrix_options.arguments | {"neighbors_key": neighbors_key, "n_jobs": n_jobs}
    try:
        _ensure_score(adata, resolved, reading, options)
    except NoRibosomeError as error:
        if score is not None or options.keys() - {"organism", "gene_symbols", "orthologs", "batch_key"}:
            raise
        warn(f"{message_of(error).cause} The workflow uses potency instead.")
        resolved = "potency"
        _ensure_score(adata, resolved, reading, options)
    return resolved


def _ensure_score(adata: AnnData, score: str, reading: Mapping[str, Any], options: Mapping[str, Any]) -> None:
    if score in SCORES and score not in adata.obs.columns:
        compute = getattr(import_module(__package__), score)
        taken = {name: value for name, value in reading.items() if name != "neighbors_key" or score == "potency"}
        compute(adata, **taken, **options)
        return
    obs_column(adata, score, argument="score")
    kind = kind_of(adata, score)
    params = params_of(adata, score, kind) if kind else {}
    unused = [name for name, value in options.items() if str(params.get(name)) != str(value)]
    if unused:
        warn(
            f"adata.obs[{score!r}] is already there and is used unchanged, which ignores {', '.join(unused)}. "
            "Delete the column to compute it again."
        )
    logger.info(InPython(f"Reusing the column {score!r}."))  # The command line has just computed it.


def _fit_states(
    adata: AnnData,
    score: str,
    n_states: int | None,
    matrix_options: MatrixOptions,
    *,
    is_chosen: bool,
    n_jobs: int | None,
) -> None:
    """Fit the states. The papers' scores follow depth, so unless one is asked for, like cells are one state."""
    if n_states is None and not is_chosen and score_kind(adata, score) in SCORES.keys() - {"potency"}:
        hierarchy = judge_hierarchy(adata, score, matrix_options, n_jobs=n_jobs)
        if hierarchy.potency and (hierarchy.potency.is_differentiated or not hierarchy.potency.has_drop):
            logger.info("There is one potency state. %s", hierarchy.reason)
            n_states = 1
    potency_states(adata, score=score, n_states=n_states)


def _store_run(
    adata: AnnData,
    key: str,
    kind: str,
    params: Mapping[str, Any],
    further_steps: Iterable[str] = (),
    no_root: str | None = None,
) -> None:
    """Record the run, which is out of date once any step that it shows is replaced."""
    results = {"made_from": stored(adata, "landmark", "landmarks")["table"], "no_root": no_root}
    store(adata, key, kind, params, results, sources=[STATE_KEY, "landmark", *further_steps])
