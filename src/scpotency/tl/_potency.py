"""The recommended potency score."""

from collections.abc import Callable
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._cells import find_graph, has_our_graph
from .._core.blocks.block import Block
from .._core.blocks.nodes import NodeMap
from .._core.geometry.neighbor_means import (
    FITTED_CELLS,
    average,
    batch_offsets,
    fit_projection,
    log_rows,
    tapered_graph,
)
from .._core.scores.potency import DRAW, closeness, expected_draw, gene_weights
from .._genes import HISTONES_AND_POLYMERASES, MITOCHONDRIAL, GeneOptions, Orthologs, family_columns, human_members
from .._matrix import Expression, MatrixOptions, ScaleName, TargetSum
from .._network import MIN_GENES, NetworkInput, OnNetwork, Subnetwork, read_on_network
from .._obs import Groups, read_groups
from .._utils import loaded, logger, warn
from ._cell_score import store_score

__all__ = ["potency"]

N_NEIGHBORS = 30
N_STEPS = 4
# At the usual 10,000, the logarithm makes so much of a first count that shallow cells find each other.
GRAPH_TARGET_SUM = 1000


def potency(
    adata: AnnData,
    *,
    batch_key: str | None = None,
    n_steps: int = N_STEPS,
    neighbors_key: str | None = None,
    n_neighbors: int | None = None,
    network: NetworkInput = "consensus",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    min_genes: int = MIN_GENES,
    key_added: str = "potency",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score each cell's potency, whatever its sequencing depth: higher is more stem-like.

    A potent cell spends its transcripts, broadly, on keeping and reading its genome; a mature one on a few
    specialised products. Genes are weighed by how close they lie, in the protein network, to the histones and
    polymerases. The score is the expected weight of the distinct genes among 100 of the cell's transcripts, averaged
    over similar cells. Only its order within one data set has a meaning;
    :func:`~scpotency.tl.potency_diagnostics` says how far to trust it.

    Parameters
    ----------
    {all_genes}
    batch_key
        Column of `obs`. Batches are shifted to agree where their cells are mutual neighbours, so those that share no
        cell state, such as distant time points, keep their difference. Where a batch effect keeps like cells apart,
        build the neighbour graph on an integrated embedding first.
    n_steps
        How often to average over neighbours. With 0 and no `batch_key`, a cell's score depends on that cell alone.
    neighbors_key
        The graph to average over, as named in `sc.pp.neighbors`. By default your standard graph or, if there is none,
        one that is computed and not stored. The graph that LandSCENT's steps add does not count as yours.
    n_neighbors
        Ignore any stored graph, and compute one with this many neighbours. A computed graph otherwise has 30, or a
        quarter of the cells if that is fewer.
    {network}
    {matrix}
    target_sum
        Accepted as by the other scores, but without effect: this one does not depend on a cell's total.
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs[key_added]`, NaN for a cell without counts in the network, and `uns[key_added]`, which says how the
    data was read and which graph was used. With `batch_key`, its `"batches"` table has the shifts.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> adata.obs.groupby("label", observed=True)["potency"].median().idxmax()
    'Crypt'
    """
    _check_options(n_steps, n_neighbors, neighbors_key, key_added, batch_key)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")
    needs_graph = n_steps > 0 or batches is not None
    graph_name, graph = _stored_graph(adata, neighbors_key) if needs_graph and n_neighbors is None else (None, None)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, GRAPH_TARGET_SUM)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    nodes, adjacency, is_anchor = anchored_network(data, gene_options)
    draw = partial(expected_draw, nodes, gene_weights(closeness(adjacency, is_anchor)), DRAW)

    fitted = np.zeros(adata.n_obs, dtype=bool)
    if needs_graph and graph is None:
        fitted[np.linspace(0, adata.n_obs - 1, min(adata.n_obs, FITTED_CELLS)).round().astype(int)] = True
    blocks = data.expression.map(partial(_first_pass, draw, fitted), n_jobs=n_jobs, description="Scoring cells")
    drawn, logs = zip(*blocks, strict=True)
    scores, molecules = np.hstack(drawn)
    scored = ~np.isnan(scores)

    table = None
    if needs_graph and scored.sum() > 1:
        if graph is None:
            n_neighbors = min(n_neighbors or min(N_NEIGHBORS, scored.sum() // 4), scored.sum() - 1)
            points = _coordinates(data.expression, logs, scored[fitted], n_jobs)[scored]
            del logs
            graph_name, graph = "computed", tapered_graph(points, n_neighbors, n_jobs=n_jobs)
        elif not scored.all():
            graph = graph[scored][:, scored]
        if batches is not None:
            shifts, table = _batch_shifts(graph, scores, scored, batches)
            scores[scored] += shifts
        scores[scored] = average(graph, scores[scored], n_steps)

    if shallow := int((molecules[scored] < DRAW - 0.01).sum()):
        warn(
            f"{shallow:,} of {adata.n_obs:,} cells have fewer than {DRAW} transcripts in the network's genes, so their "
            "potency is noisy and a little too high. sc.pp.filter_cells removes such cells."
        )
    params = {
        **data.provenance,
        "target_sum": None,
        "graph": graph_name,
        "n_neighbors": n_neighbors if graph_name == "computed" else None,
        "n_steps": n_steps,
        "batch_key": batch_key,
    }
    result = store_score(adata, scores, method="potency", params=params, key_added=key_added, copy=copy)
    if table is not None:
        (adata if result is None else result).uns[key_added]["batches"] = table
    return result


def anchored_network(data: OnNetwork, gene_options: GeneOptions) -> tuple[NodeMap, sparse.csr_array, np.ndarray]:
    """Return where the columns lie in the whole network, its edges, and which nodes are histones or polymerases."""
    shared, var = data.network.shared, data.expression.var
    is_anchor = family_nodes(shared, var, HISTONES_AND_POLYMERASES, gene_options)
    if not is_anchor.any():
        raise ValueError(
            "Potency measures closeness to histones and polymerases (H4C3, POLR2A, ...), and the network has none that "
            "can be recognised. Use a genome-wide network, with orthologs= for an organism without an embedded table, "
            "or scp.tl.signalling_entropy, which works on any network."
        )
    # The share of mitochondrial transcripts tells how well a cell survived the protocol.
    is_left_out = family_nodes(shared, var, MITOCHONDRIAL, gene_options)
    node_of_column = np.append(np.where(is_left_out[shared.nodes], -1, shared.nodes), -1)[shared.node_of_column]
    whole = Subnetwork.of(shared.network, np.arange(len(is_anchor)))
    return NodeMap(node_of_column, len(is_anchor)), whole.adjacency, is_anchor


def family_nodes(shared: Subnetwork, var: pd.DataFrame, family: str, options: GeneOptions) -> np.ndarray:
    """Mark the family in the whole network, measured or not."""
    ids = shared.network.ids
    if ids.dtype != object:
        return np.isin(ids, human_members(family))
    found = family_columns(pd.DataFrame(index=ids), family, GeneOptions())
    nodes = shared.node_of_column[family_columns(var, family, options)]
    found[shared.nodes[nodes[nodes >= 0]]] = True
    return found


def _check_options(
    n_steps: int, n_neighbors: int | None, neighbors_key: str | None, key_added: str, batch_key: str | None
) -> None:
    if not isinstance(n_steps, Integral) or n_steps < 0:
        raise ValueError(f"n_steps is {n_steps!r}. Give a whole number, or 0 not to average over neighbours.")
    if n_neighbors is not None and (not isinstance(n_neighbors, Integral) or n_neighbors < 1):
        raise ValueError(f"n_neighbors is {n_neighbors!r}. Give a whole number from 1, or n_steps=0 not to average.")
    if n_neighbors is not None and neighbors_key is not None:
        raise ValueError("neighbors_key= names a stored graph, and n_neighbors= asks for a new one. Pass only one.")
    if key_added in (batch_key, neighbors_key or "neighbors"):
        raise ValueError(f"key_added={key_added!r} would overwrite the batches or the graph. Choose another name.")


def _stored_graph(adata: AnnData, neighbors_key: str | None) -> tuple[str | None, sparse.csr_array | None]:
    name = find_graph(adata, neighbors_key)
    if name is None or (neighbors_key is None and has_our_graph(adata)):
        return None, None
    graph = sparse.csr_array(loaded(adata.obsp[name]), dtype=np.float32, copy=True)
    if not 0 <= graph.data.min(initial=0) <= graph.data.max(initial=0) < np.inf:
        raise ValueError(
            f"adata.obsp[{name!r}] has negative or missing weights. Run sc.pp.neighbors again, or pass n_neighbors= "
            "to compute a graph."
        )
    return name, graph


def _first_pass(
    draw: Callable[[Block], np.ndarray], fitted: np.ndarray, block: Block
) -> tuple[np.ndarray, sparse.csr_array]:
    return draw(block), log_rows(fitted, block)


def _coordinates(
    expression: Expression, logs: tuple[sparse.csr_array, ...], usable: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    sample = sparse.vstack(logs, format="csr")
    projection = fit_projection(sample[usable] if usable.any() else sample)
    return np.vstack(list(expression.map(projection, n_jobs=n_jobs, description="Placing cells")))


def _batch_shifts(
    graph: sparse.csr_array, scores: np.ndarray, scored: np.ndarray, batches: Groups
) -> tuple[np.ndarray, pd.DataFrame]:
    codes = batches.codes[scored]
    offsets, mixing = batch_offsets(graph, scores[scored], codes, len(batches.names))
    table = pd.DataFrame({"batch": batches.names, "n_cells": batches.sizes, "shift": -offsets, "mixing": mixing})
    if len(table) > 1 and (apart := table["batch"][mixing < 0.01].tolist()):
        logger.info("Too few neighbours in other batches to tell a batch effect from biology: %s.", ", ".join(apart))
    return np.append(-offsets, 0)[codes], table
