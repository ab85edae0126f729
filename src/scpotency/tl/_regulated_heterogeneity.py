"""Set each group's cells against their own bulk."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.scores import populations
from .._core.scores.walk import Walk
from .._genes import GeneOptions, Orthologs
from .._matrix import Expression, MatrixOptions, ScaleName, TargetSum
from .._network import MIN_GENES, NetworkInput, common_walks, read_on_network, rows_of_groups
from .._obs import Groups, read_groups
from .._results import store
from .._utils import Seed, check_choice, check_counts, thread_map, warn
from ._cell_score import score_cells

_MOST_BULKS = 2000
_DRAWS = {"paired": 1000, "thinned": 100}


def regulated_heterogeneity(
    adata: AnnData,
    *,
    groupby: str | None = None,
    bulk: Literal["paired", "mean", "thinned"] | AnnData = "paired",
    bulk_scale: ScaleName = "auto",
    n_draws: int | None = None,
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
    """Test whether a group's pooled cells (its bulk) have a higher signalling entropy (SR) than its single cells.

    The measure (MRH, Teschendorff & Enver 2017) is z = (SR of the bulk - mean SR of the cells) / their standard
    deviation. By default the bulk is downsampled to each cell's own depth, so z is about 0 for cells that differ by
    counting noise alone. The paper's mean and matched bulks are deeper than any cell, and give a high z for such cells
    too.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask. They are scored afresh, in the same way as the bulk.
    groupby
        Column of `obs` with the groups. By default all cells are one group.
    bulk
        `"paired"` compares each cell with as many molecules drawn from the group's mean profile, by a paired t-test.
        The others are the paper's, with z as a normal deviate.
        `"mean"` is the mean profile itself. `"thinned"` pools the counts and draws as many as a cell has
        on average. An AnnData holds matched samples, labelled by its own `obs[groupby]` or else by its `obs_names`;
        the scores of replicates are averaged, and only genes that both objects measure are used.
    bulk_scale
        The `scale` of matched samples.
    n_draws
        For `"paired"`, the most cells to use from a group (1,000). For `"thinned"`, the number of draws (100).
    {network}
    {matrix}
    {target_sum}
    {genes}
    rng
        Seed or generator for the draws.
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.regulated_heterogeneity(adata, groupby="label")
    >>> table = scp.get.regulated_heterogeneity(adata)
    """
    if not isinstance(bulk, AnnData):
        check_choice("bulk", bulk, ("paired", "mean", "thinned"))
    kind = bulk if isinstance(bulk, str) else "matched"
    check_counts(2 if kind == "paired" else 1, n_draws=n_draws)
    n_draws = n_draws or _DRAWS.get(kind, 0)
    groups = read_groups(adata, groupby)
    if len(groups.names) > _MOST_BULKS:
        raise ValueError(f"{groupby!r} has {len(groups.names):,} groups, over {_MOST_BULKS:,}. Pass coarser labels.")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)

    gains = None
    if isinstance(bulk, str):
        walk = data.walk()
        scores, bulk_scores, gains = _score_cells_and_pools(data.expression, walk, groups, bulk, n_draws, rng, n_jobs)
    else:
        rows = rows_of_groups(bulk, groupby, groups)
        bulk_matrix = MatrixOptions(scale=bulk_scale, target_sum=data.expression.target_sum)
        bulk_genes = GeneOptions.of(
            bulk, organism, gene_symbols if gene_symbols in bulk.var.columns else None, orthologs
        )
        samples = read_on_network(bulk, network, min_genes, bulk_matrix, bulk_genes)
        walk, bulk_walk = common_walks(data, samples, min_genes)
        scores = score_cells(data.expression, walk.signalling_entropy, n_jobs=n_jobs)
        sample_scores = score_cells(samples.expression, bulk_walk.signalling_entropy, n_jobs=n_jobs)
        bulk_scores = [sample_scores[own] for own in rows]

    params = {
        "groupby": groupby,
        "bulk": kind,
        "n_draws": n_draws if kind in _DRAWS else None,
        **data.provenance,
    }
    params["component_genes"] = len(walk.degree_of_slot)
    results = _heterogeneity_results(groups, scores, bulk_scores, gains)
    return store(adata, key_added, "regulated_heterogeneity", params, results, columns=[groupby], copy=copy)


def _score_cells_and_pools(
    expression: Expression, walk: Walk, groups: Groups, bulk: str, n_draws: int, rng: Seed, n_jobs: int | None
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray] | None]:
    """Return the cells' scores, for each group those of its bulk, and for a paired bulk its gains over the cells."""
    n_groups = len(groups.names)
    pool = partial(populations.pool_block, walk, groups.codes, n_groups, bulk == "thinned")
    pools = expression.map(pool, n_jobs=n_jobs, description="Scoring cells")
    cells, sums, are_fractional = populations.join_pools(pools, (n_groups, len(expression.var)))
    scores = cells[0]
    scored = Groups(np.where(np.isnan(scores), -1, groups.codes), groups.names)
    n_cells = scored.sizes.clip(min=1)
    if bulk == "mean":
        return scores, list(populations.score_profiles(walk, sums / n_cells[:, None])[:, None]), None
    generators = np.random.default_rng(rng).spawn(n_groups)
    if bulk == "paired":
        members = [cells[:, scored.codes == code] for code in range(n_groups)]
        pair = partial(populations.gains_at_own_depth, walk, n_draws)
        pairings = list(zip(sums, members, generators, strict=True))
        gains = list(thread_map(pair, pairings, n_jobs=n_jobs, description="Drawing cells"))
        means = [own[0].sum() / count for own, count in zip(members, n_cells, strict=True)]
        return scores, [mean + own for mean, own in zip(means, gains, strict=True)], gains
    if are_fractional:
        raise ValueError(
            f"bulk='thinned' needs counts, but most values of {expression.source.name} are not whole numbers on "
            "the linear scale. Point to the counts with layer= or use_raw=, or pass bulk='paired'."
        )
    tasks = list(zip(sums, n_cells, generators, strict=True))
    thin = partial(populations.score_thinned, walk, n_draws, expression.target_sum)
    return scores, list(thread_map(thin, tasks, n_jobs=n_jobs, description="Thinning")), None


def _heterogeneity_results(
    groups: Groups, scores: np.ndarray, bulk_scores: list[np.ndarray], gains: list[np.ndarray] | None
) -> dict[str, Any]:
    by_group = pd.Series(scores).groupby(groups.codes).agg(n_cells="count", cell_mean="mean", cell_sd="std")
    table = by_group.drop(index=-1, errors="ignore").reset_index(drop=True)
    table.insert(0, "group", groups.names)
    bulks = [pd.Series(own, dtype=float) for own in bulk_scores]
    table = table.assign(bulk_entropy=[own.mean() for own in bulks], bulk_sd=[own.std() for own in bulks])
    bulk, mean, sd = table[["bulk_entropy", "cell_mean", "cell_sd"]].to_numpy().T
    z, pvalue, combined = populations.heterogeneity_test(bulk, mean, sd, gains)
    if np.isnan(z).any():
        names = ", ".join(table["group"][np.isnan(z)][:10])
        problem = f"No z for {names}: a group needs a bulk with counts, and at least two cells whose scores differ."
        if np.isnan(z).all():
            raise ValueError(problem)
        warn(problem)
    return {"table": table.assign(z=z, pvalue=pvalue), "combined_pvalue": combined}
