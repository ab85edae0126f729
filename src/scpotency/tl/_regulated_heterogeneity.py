"""Regulated heterogeneity: the signalling entropy of a population against that of its cells."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse, special

from .._core.blocks.block import ExpressionBlock
from .._core.scores.walk import Walk
from .._genes.options import GeneOptions, Orthologs
from .._matrix.blocks import as_block
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.scale import ScaleName
from .._network.edges import NetworkInput
from .._network.matching import MatchedNetwork, Subnetwork
from .._network.on_network import MIN_GENES, OnNetwork, read_on_network
from .._obs.groups import Groups, read_groups
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import warn
from .._utils.seeds import Seed
from .._utils.threads import thread_map
from ._cell_score import score_cells

__all__ = ["regulated_heterogeneity"]

_MOST_GROUPS = 2000
_DRAWS_AT_ONCE = 128
_SCORE_PRECISION = 1e-7


@shared_parameters
def regulated_heterogeneity(
    adata: AnnData,
    *,
    groupby: str | None = None,
    bulk: Literal["mean", "thinned"] | AnnData = "mean",
    bulk_scale: ScaleName = "auto",
    n_draws: int = 100,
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
    rng: Seed = 0,
    key_added: str = "regulated_heterogeneity",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Measure how far each group's bulk exceeds its cells in signalling entropy (MRH, Teschendorff & Enver 2017).

    The measure is z = (SR of the bulk - mean SR of the cells) / their standard deviation. With a mean or matched
    bulk, z is also high for cells that differ by sampling noise alone, because the bulk is deeper than any cell.
    `bulk="thinned"` removes that effect.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask. They are scored afresh, in the same way as the bulk.
    groupby
        Column of `obs` with the groups. By default all cells are one group.
    bulk
        `"mean"` averages the cells' scaled profiles. `"thinned"` pools their counts and draws as many as a cell has
        on average. An AnnData holds matched samples, labelled by its own `obs[groupby]` or else by its `obs_names`;
        the scores of replicates are averaged, and only genes that both objects measure are used.
    bulk_scale
        The `scale` of matched samples.
    n_draws
        How often to thin.
    {network}
    {matrix}
    {target_sum}
    {genes}
    rng
        Seed or generator for thinning.
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`, which :func:`~scpotency.get.regulated_heterogeneity` returns as a table.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.regulated_heterogeneity(adata, groupby="label", bulk="thinned", n_draws=20)
    >>> table = scp.get.regulated_heterogeneity(adata)
    """
    if not isinstance(bulk, AnnData) and not (isinstance(bulk, str) and bulk in ("mean", "thinned")):
        given = repr(bulk) if isinstance(bulk, str) else f"a {type(bulk).__name__}"
        raise ValueError(f"bulk is {given}. Give 'mean', 'thinned', or an AnnData of matched samples by genes.")
    if not isinstance(n_draws, Integral) or n_draws < 1:
        raise ValueError(f"n_draws is {n_draws!r}. Give a whole number from 1.")
    kind = bulk if isinstance(bulk, str) else "matched"
    groups = read_groups(adata, groupby)
    if len(groups.names) > _MOST_GROUPS:
        raise ValueError(f"{groupby!r} has {len(groups.names):,} groups, over {_MOST_GROUPS:,}. Pass coarser labels.")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    target = data.expression.target_sum

    if isinstance(bulk, str):
        walk = data.walk()
        scores, sums = _score_and_sum(data, walk, groups, as_counts=kind == "thinned", n_jobs=n_jobs)
        n_cells = np.bincount(groups.codes[~np.isnan(scores)] + 1, minlength=len(sums) + 1)[1:].clip(min=1)
        if kind == "mean":
            bulk_scores = list(_score_profiles(walk, sums / n_cells[:, None])[:, None])
        else:
            tasks = list(zip(sums, n_cells, np.random.default_rng(rng).spawn(len(sums)), strict=True))
            thin = partial(_score_thinned, walk, n_draws, target)
            bulk_scores = list(thread_map(thin, tasks, n_jobs=n_jobs, description="Thinning"))
    else:
        rows = _rows_of_groups(bulk, groupby, groups)
        symbols = gene_symbols if gene_symbols in bulk.var.columns else None
        bulk_options = (
            MatrixOptions(scale=bulk_scale, target_sum=target),
            GeneOptions.of(bulk, organism, symbols, orthologs),
        )
        samples = read_on_network(bulk, network, min_genes, *bulk_options)
        walk, bulk_walk = _on_common_component(data, samples, min_genes)
        scores = score_cells(data.expression, walk.signalling_entropy, n_jobs=n_jobs)
        sample_scores = score_cells(samples.expression, bulk_walk.signalling_entropy, n_jobs=n_jobs)
        bulk_scores = [sample_scores[own] for own in rows]

    table = _table(groups, scores, bulk_scores)
    z = table["z"].dropna().to_numpy()
    if len(z) < len(table):
        names = ", ".join(table["group"][table["z"].isna()][:10])
        problem = f"No z for {names}: a group needs a bulk with counts, and at least two cells whose scores differ."
        if not len(z):
            raise ValueError(problem)
        warn(problem)
    fisher = special.chdtrc(2 * len(z), -2 * special.log_ndtr(-z).sum())

    params = {"groupby": groupby, "bulk": kind, "n_draws": n_draws if kind == "thinned" else None, **data.provenance}
    params["component_genes"] = len(walk.degree_of_slot)
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, table=table, combined_pvalue=float(fisher))
    return adata if copy else None


@dataclass(frozen=True)
class _Part:
    scores: np.ndarray
    sums: sparse.coo_array
    whole_minus_fractional: int


def _summarise(walk: Walk, groups: Groups, as_counts: bool, block: ExpressionBlock) -> _Part:
    scores, profiles = walk.signalling_entropy(block), block.to_csr().astype(np.float64)
    balance = 0
    if as_counts:
        profiles.data *= np.repeat(block.totals / profiles.sum(axis=1).clip(min=1e-300), np.diff(block.indptr))
        balance = 2 * int(np.count_nonzero(np.abs(profiles.data - np.rint(profiles.data)) < 0.05)) - profiles.nnz
    codes = groups.codes[block.rows]
    cells = np.flatnonzero((codes >= 0) & ~np.isnan(scores))
    members = sparse.csr_array((np.ones(len(cells)), (codes[cells], cells)), shape=(len(groups.names), block.n_rows))
    return _Part(scores, (members @ profiles).tocoo(), balance)


def _score_and_sum(
    data: OnNetwork, walk: Walk, groups: Groups, *, as_counts: bool, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """In one pass, score the cells and sum each group's scaled profiles or its counts."""
    scores, sums, balance = [], np.zeros((len(groups.names), len(data.expression.var))), 0
    summarise = partial(_summarise, walk, groups, as_counts)
    for part in data.expression.map(summarise, n_jobs=n_jobs, description="Scoring cells"):
        scores.append(part.scores)
        sums[part.sums.coords] += part.sums.data
        balance += part.whole_minus_fractional
    if balance < 0:
        raise ValueError(
            f"bulk='thinned' needs counts, but most values of {data.expression.source.name} are not whole numbers on "
            "the linear scale. Point to the counts with layer= or use_raw=, or pass bulk='mean'."
        )
    return np.concatenate(scores), sums


def _score_profiles(walk: Walk, profiles: np.ndarray) -> np.ndarray:
    return walk.signalling_entropy(as_block(profiles.astype(np.float32), slice(0, len(profiles)), start=0))


def _score_thinned(
    walk: Walk, n_draws: int, target_sum: float | None, task: tuple[np.ndarray, int, np.random.Generator]
) -> np.ndarray:
    pooled, n_cells, rng = task
    if not pooled.any():
        return np.empty(0)
    depth, detected = max(1, round(pooled.sum() / n_cells)), np.flatnonzero(pooled)
    scores = []
    for done in range(0, n_draws, _DRAWS_AT_ONCE):
        profiles = np.zeros((min(_DRAWS_AT_ONCE, n_draws - done), len(pooled)), dtype=np.float32)
        profiles[:, detected] = rng.multinomial(depth, pooled[detected] / pooled.sum(), size=len(profiles))
        scores.append(_score_profiles(walk, profiles * ((target_sum or depth) / depth)))
    return np.concatenate(scores)


def _rows_of_groups(bulk: AnnData, groupby: str | None, groups: Groups) -> list[np.ndarray]:
    """Return which matched samples belong to each group."""
    if groupby is None or groupby in bulk.obs.columns:
        own = read_groups(bulk, groupby)
        labels = np.array([*own.names, None])[own.codes]
    else:
        labels = np.asarray(bulk.obs_names)
    rows = [np.flatnonzero(labels == name) for name in groups.names]
    if not any(map(len, rows)):
        raise ValueError(
            f"No bulk sample is labelled with one of the groups ({', '.join(groups.names[:10])}). "
            f"Put those labels in the bulk's obs[{groupby!r}] or obs_names."
        )
    return rows


def _on_common_component(cells: OnNetwork, bulk: OnNetwork, min_genes: int) -> tuple[Walk, Walk]:
    """Put both on the largest component of the genes that both measure: scores on different graphs do not compare."""
    own, other = cells.network.shared, bulk.network.shared
    common = np.isin(own.nodes, other.nodes)
    required = max(2, min_genes if len(own.nodes) >= min_genes else 0)
    if common.sum() < required:
        raise ValueError(
            f"The cells and the bulk share {common.sum():,} genes of the network, and {required:,} are needed. "
            "Pass all measured genes of both, or lower min_genes."
        )
    in_network = np.append(np.where(common, own.nodes, -1), -1)[own.node_of_column]
    component = MatchedNetwork(Subnetwork.of(own.network, in_network), {}).component
    walk = Walk(component.adjacency, component.node_of_column)
    position = pd.Index(component.nodes).get_indexer(pd.Index(other.nodes))
    return walk, walk.with_columns(np.append(position, -1)[other.node_of_column])


def _table(groups: Groups, scores: np.ndarray, bulk_scores: list[np.ndarray]) -> pd.DataFrame:
    cells = pd.Series(scores).groupby(groups.codes).agg(["count", "mean", "std"]).loc[0:].reset_index(drop=True)
    bulks = [pd.Series(own, dtype=float) for own in bulk_scores]
    table = pd.DataFrame(
        {
            "group": groups.names,
            "n_cells": cells["count"],
            "cell_mean": cells["mean"],
            "cell_sd": cells["std"],
            "bulk_entropy": [own.mean() for own in bulks],
            "bulk_sd": [own.std() for own in bulks],
        }
    )
    z = (table["bulk_entropy"] - table["cell_mean"]) / table["cell_sd"].where(table["cell_sd"] > _SCORE_PRECISION)
    return table.assign(z=z, pvalue=special.ndtr(-z))
