"""Hand the direction of falling potency to CellRank."""

import warnings
from typing import TYPE_CHECKING, Literal

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._cells import CellSpace, undirected_graph
from .._core.geometry.links import filled_from_neighbors
from .._matrix import MatrixOptions, ScaleName
from .._potency import Hierarchy, NoProgenitorsError, absolute_key, judge_hierarchy
from .._results import all_or_nothing, resolve_score, score_values, store
from .._utils import InPython, Message, Remedy, Seed, check_choice, warn

if TYPE_CHECKING:
    from cellrank.kernels import PseudotimeKernel

_FEWEST_LINKS, _LOOP_WEIGHT = 4, 1e-6


def potency_kernel(
    adata: AnnData,
    *,
    score: str | None = None,
    backward: bool = False,
    threshold_scheme: Literal["hard", "soft"] = "hard",
    neighbors_key: str | None = None,
    use_rep: str | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "potency_kernel",
) -> "PseudotimeKernel":
    """Make a CellRank kernel whose walks lead from each cell to its less potent neighbours.

    It needs no root. Cells with :doc:`no progenitors </verdict>` have no direction, and raise a `ValueError`.
    Install CellRank with `pip install cellrank`.

    Parameters
    ----------
    adata
        Cells with a score. Expression is read only to make missing components, or to check for progenitors.
    {score}
        Potency is used in its smoothed form.
    backward
        Walk towards the more potent cells.
    threshold_scheme
        CellRank's: `"hard"` drops the links to more potent cells, except the closest; `"soft"` weakens them.
    neighbors_key
        The graph to use, as in scanpy. The default graph is added if absent.
    use_rep
        What a new graph is made from. By default `"X_pca"`, or else LandSCENT's own components.
    {matrix}
    rng
        Random seed, for new components.
    {n_jobs}
    {key_prefix}

    Returns
    -------
    A `cellrank.kernels.PseudotimeKernel` with its transition matrix, ready for an estimator or to be combined with
    other kernels. It also stores the kernel's inputs:

    `obs["{key_added}_time"]`
        The loss of potency, from 0 in the most potent cell to 1. A cell without a score takes its neighbours' mean.
    `obsp["{key_added}_connectivities"]`
        The graph.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> kernel = scp.tl.potency_kernel(adata)  # doctest: +SKIP
    >>> kernel.transition_matrix.shape  # doctest: +SKIP
    (668, 668)
    """
    check_choice("threshold_scheme", threshold_scheme, ("hard", "soft"))
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    score = resolve_score(adata, score)
    potency_key = absolute_key(adata, score)
    followed = f"{potency_key}_smoothed" if potency_key else score  # Noise in single cells would trap the walks.
    scores = score_values(adata, followed)
    _require_direction(score, scores, judge_hierarchy(adata, score, matrix_options, n_jobs=n_jobs))
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # CellRank's own use of scanpy.
            from cellrank.kernels import PseudotimeKernel
    except ImportError as error:
        raise ImportError("The kernel needs CellRank. Install it with: pip install cellrank") from error

    time_key, graph_key = f"{key_added}_time", f"{key_added}_connectivities"
    with all_or_nothing(adata, copy=False) as adata:
        graph = undirected_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key)
        if n_missing := np.isnan(scores).sum():
            warn(f"{n_missing:,} cells have no score, and take that of their neighbours.")
        scores = filled_from_neighbors(graph, scores)
        # CellRank may drop all of a cell's few links, and a walk must have somewhere to go, if only to stay.
        has_few = np.diff(graph.indptr) < _FEWEST_LINKS
        graph = graph + sparse.diags_array(has_few * _LOOP_WEIGHT, dtype=np.float32)
        store(
            adata,
            key_added,
            "potency_kernel",
            {"score": followed, "backward": backward, "threshold_scheme": threshold_scheme},
            columns=[followed],
            obs={time_key: (scores.max() - scores) / np.ptp(scores)},
            obsp={graph_key: sparse.csr_matrix(graph)},
        )
        kernel = PseudotimeKernel(adata, time_key=time_key, backward=backward, conn_key=graph_key)
        # Its work on each cell is too little to repay more processes.
        return kernel.compute_transition_matrix(threshold_scheme=threshold_scheme, n_jobs=1, show_progress_bar=False)


def _require_direction(score: str, scores: np.ndarray, hierarchy: Hierarchy) -> None:
    if hierarchy.verdict == "no progenitors":
        undirected = InPython("For walks without a direction, use cellrank.kernels.ConnectivityKernel.")
        raise NoProgenitorsError(
            Message(f"There are no progenitors, and so no direction. {hierarchy.reason}", undirected)
        )
    if np.nanmin(scores) == np.nanmax(scores):
        raise ValueError(
            Message(
                f"All cells have the same value of {score!r}, so it has no direction.", Remedy("Pass another {score}.")
            )
        )
    if hierarchy.verdict == "uncertain" and hierarchy.potency is not None:
        warn(f"The kernel's direction is uncertain. {hierarchy.reason}")
