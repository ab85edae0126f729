"""Compare groups of cells: with each other, with their own bulk, and on a shuffled network."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from math import comb
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.blocks.nodes import NodeMap
from .._core.scores import populations
from .._core.scores.walk import Walk
from .._core.stats.group_tests import ByCell, BySample
from .._core.stats.pvalues import ALTERNATIVES, Alternative, adjust_pvalues, doubled, monte_carlo_pvalue
from .._genes import GeneOptions, Orthologs
from .._matrix import Expression, MatrixOptions, ScaleName, TargetSum, as_block
from .._network import MIN_GENES, NetworkInput, common_walks, read_on_network, rows_of_groups
from .._obs import Contrast, Covariates, Groups, Labels, read_groups
from .._results import resolve_score, score_values, store
from .._utils import Seed, check_choice, check_counts, thread_map, warn
from ._cell_score import score_cells

_MOST_COMPARISONS = 5000
_MOST_TERMS = 1000
_MOST_BULKS = 2000


def compare_potency(
    adata: AnnData,
    groupby: str,
    *,
    score: str | None = None,
    order: Sequence[Hashable] | None = None,
    reference: Hashable | None = None,
    covariates: str | Sequence[str] | None = None,
    sample_key: str | None = None,
    paired: bool | Literal["auto"] = "auto",
    alternative: Alternative = "two-sided",
    key_added: str = "compare_potency",
    copy: bool = False,
) -> AnnData | None:
    """Compare a score between groups of cells, with rank tests and AUCs.

    Cells of one donor are not replicates. If the groups come from several donors or samples, pass `sample_key`: each
    then counts once per group, with its mean score. Cells without a score, group, sample or covariate are left out.

    Parameters
    ----------
    adata
        Cells with a score. The expression matrix is not read.
    {groupby}
    {score}
    order
        The groups to compare, in the order to list and draw them. By default all, in the column's order.
    reference
        Compare each group with this one, or with `"rest"`: all other groups, unless one of them has that name.
        By default every pair is compared.
    covariates
        Columns of `obs`, numbers or labels, whose linear effect is removed first: `["g1s_score", "g2m_score"]` for the
        cell cycle. The effect is estimated within groups, and the p-values allow for its uncertainty.
    sample_key
        Column of `obs` with each cell's donor or sample.
    paired
        With `sample_key`: whether to compare two groups within the samples that have both (signed-rank test) or as
        separate sets of samples (rank-sum test). `"auto"` pairs if most samples of the rarer group have both.
    alternative
        `"greater"` tests whether the first group of each pair is the more potent, and `"less"` the opposite.
    {key_added}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.compare_potency(adata, groupby="label", order=["Crypt", "V6"])
    >>> bool(scp.get.compare_potency(adata)["auc"].item() > 0.9)
    True
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    check_choice("paired", paired, ("auto", True, False))
    if paired is True and sample_key is None:
        raise ValueError("paired=True compares groups within samples. Name their column with sample_key=.")
    score = resolve_score(adata, score)
    scores = score_values(adata, score)
    adjust_for = Covariates.of(adata, covariates)
    if score in adjust_for.names or groupby in adjust_for.names:
        raise ValueError("The score and the groups cannot be covariates as well. Take them out of covariates.")
    samples = read_groups(adata, sample_key, argument="sample_key")
    is_complete = adjust_for.complete & (samples.codes >= 0)
    groups = read_groups(adata, groupby, only=order, among=is_complete & ~np.isnan(scores))
    _check_comparisons(groups, reference)
    contrasts = Contrast.each(groups, reference)

    used = groups.codes >= 0
    cells = scores[used], groups.codes[used], adjust_for.terms(used, most=_MOST_TERMS).matrix
    study = ByCell(*cells) if sample_key is None else BySample(*cells, samples.codes[used], paired)
    table = pd.DataFrame(
        {**pair.names, **study.test(pair.in_group, pair.in_reference, alternative)} for pair in contrasts
    )
    results = {
        "table": table.assign(pvalue_adj=adjust_pvalues(table["pvalue"].to_numpy())),
        "groups": pd.DataFrame({"group": groups.names, **study.scores.summary()}),
        "quantiles": study.scores.quantiles(),
    }
    if isinstance(study, BySample):
        names = {
            "group": np.take(groups.names, study.unit_groups),
            "sample": np.take(samples.names, study.unit_samples),
        }
        results["samples"] = pd.DataFrame({**names, "n_cells": study.unit_sizes, "mean": study.unit_means})
        if study.n_underpowered:
            warn(
                f"{study.n_underpowered} of {len(table)} comparisons have too few samples for a rank test to give "
                "p < 0.05, however large the difference. Judge those by 'difference' and the samples' means."
            )
    if n_left_out := np.count_nonzero(~is_complete & ~np.isnan(scores)):
        warn(f"{n_left_out:,} cells lack a covariate or a sample, and were left out.")

    params = {"groupby": groupby, "score": score, "covariates": adjust_for.names or None, "sample_key": sample_key}
    params |= {"reference": None if reference is None else contrasts[0].reference}
    params |= {"alternative": alternative, "paired": str(paired)}
    columns = [score, groupby, sample_key, *adjust_for.names]
    return store(adata, key_added, "compare_potency", params, results, columns=columns, copy=copy)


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

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.regulated_heterogeneity(adata, groupby="label", bulk="thinned", n_draws=20)
    >>> table = scp.get.regulated_heterogeneity(adata)
    """
    if not isinstance(bulk, AnnData) and not (isinstance(bulk, str) and bulk in ("mean", "thinned")):
        given = repr(bulk) if isinstance(bulk, str) else f"a {type(bulk).__name__}"
        raise ValueError(f"bulk is {given}. Give 'mean', 'thinned', or an AnnData of matched samples by genes.")
    check_counts(n_draws=n_draws)
    groups = read_groups(adata, groupby)
    if len(groups.names) > _MOST_BULKS:
        raise ValueError(f"{groupby!r} has {len(groups.names):,} groups, over {_MOST_BULKS:,}. Pass coarser labels.")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)

    kind = bulk if isinstance(bulk, str) else "matched"
    n_thinnings = n_draws if kind == "thinned" else None
    if isinstance(bulk, str):
        walk = data.walk()
        scores, bulk_scores = _score_cells_and_pools(data.expression, walk, groups, n_thinnings, rng, n_jobs)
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

    params = {"groupby": groupby, "bulk": kind, "n_draws": n_thinnings, **data.provenance}
    params["component_genes"] = len(walk.degree_of_slot)
    results = _heterogeneity_results(groups, scores, bulk_scores)
    return store(adata, key_added, "regulated_heterogeneity", params, results, columns=[groupby], copy=copy)


def network_permutation_test(
    adata: AnnData,
    groupby: str,
    *,
    group: Labels | None = None,
    reference: Labels = "rest",
    n_permutations: int = 100,
    max_cells: int | None = 500,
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
    key_added: str = "network_permutation_test",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test whether signalling entropy needs the real network to tell a group from another.

    Each permutation shuffles the genes over the network's nodes, alike in all cells, and scores the cells again. The
    p-value is the share of arrangements, the real one included, whose AUC is at least the real one's.

    Parameters
    ----------
    {all_genes}
    {groupby}
    group
        The group that is expected to be more potent. If the column has two groups this can be left out: the one with
        the higher scores is taken, and the p-value doubled for that choice.
    reference
        The group to compare it with. `"rest"` is all other groups, unless one of them has that name.
    n_permutations
        Number of shuffles. The smallest possible p-value is 1 / (n_permutations + 1).
    max_cells
        Use at most this many cells of each side, drawn at random; `None` holds them all in memory.
    {network}
    {matrix}
    {target_sum}
    {genes}
    rng
        Seed or generator for the cells and the shuffles.
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.network_permutation_test(adata, groupby="label", group="Crypt", reference="V6", n_permutations=10)
    >>> bool(scp.get.network_permutation_test(adata)["auc"].item() > 0.9)
    True
    """
    check_counts(n_permutations=n_permutations, max_cells=max_cells)
    contrast = _permutation_contrast(read_groups(adata, groupby), group, reference)
    generator = np.random.default_rng(rng)
    codes = contrast.codes
    for code in (1, 0):
        shuffled = generator.permutation(np.flatnonzero(codes == code))
        codes[shuffled[max_cells or len(shuffled) :]] = -1

    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    walk, component = data.walk(), data.network.component
    take = partial(populations.rows_on_nodes, codes >= 0, NodeMap(component.node_of_column, len(component.nodes)))
    matrix = sparse.vstack(list(data.expression.map(take, n_jobs=n_jobs, description="Reading cells")), format="csr")
    cells = as_block(matrix, slice(0, matrix.shape[0]), start=0)
    codes = np.where(np.diff(cells.indptr) > 0, codes[codes >= 0], -1)
    names = [contrast.group, contrast.reference]
    sizes = [int(np.count_nonzero(codes == code)) for code in (1, 0)]
    if not all(sizes):
        raise ValueError(f"No cell of {names[sizes.index(0)]!r} has counts in the network. Choose other groups.")

    aucs = populations.shuffled_aucs(walk, cells, codes, n_permutations, generator, n_jobs)
    if group is None and aucs[0] < 0.5:
        aucs, names, sizes = 1 - aucs, names[::-1], sizes[::-1]
    observed, null = aucs[0], aucs[1:]
    pvalue = monte_carlo_pvalue(observed, null)
    row = {"group": names[0], "reference": names[1], "n_group": sizes[0], "n_reference": sizes[1], "auc": observed}
    row |= {"null_mean": null.mean(), "null_sd": null.std(), "pvalue": doubled(pvalue) if group is None else pvalue}
    params = {"groupby": groupby, "n_permutations": n_permutations, "max_cells": max_cells, **data.provenance}
    results = {"table": pd.DataFrame([row]), "null_auc": null}
    return store(adata, key_added, "network_permutation_test", params, results, columns=[groupby], copy=copy)


def _check_comparisons(groups: Groups, reference: Labels | None) -> None:
    count = len(groups.names)
    if count < 2:
        raise ValueError(
            f"Only the group {groups.names[0]!r} of {groups.column!r} has usable cells. A comparison needs two."
        )
    if pd.api.types.is_list_like(reference):
        raise ValueError(f"reference is {reference!r}. Choose 'rest' or one of the groups.")
    n_comparisons = comb(count, 2) if reference is None else count
    if n_comparisons > _MOST_COMPARISONS:
        raise ValueError(
            f"{groups.column!r} has {count:,} groups, which makes {n_comparisons:,} comparisons; the limit is "
            f"{_MOST_COMPARISONS:,}. Pass a column of labels, and choose among them with order= or reference=."
        )


def _score_cells_and_pools(
    expression: Expression, walk: Walk, groups: Groups, n_thinnings: int | None, rng: Seed, n_jobs: int | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the cells' scores, and for each group that of its mean profile or those of its thinned counts."""
    n_groups = len(groups.names)
    pool = partial(populations.pool_block, walk, groups.codes, n_groups, n_thinnings is not None)
    pools = expression.map(pool, n_jobs=n_jobs, description="Scoring cells")
    scores, sums, are_fractional = populations.join_pools(pools, (n_groups, len(expression.var)))
    n_cells = Groups(groups.codes[~np.isnan(scores)], groups.names).sizes.clip(min=1)
    if n_thinnings is None:
        return scores, list(populations.score_profiles(walk, sums / n_cells[:, None])[:, None])
    if are_fractional:
        raise ValueError(
            f"bulk='thinned' needs counts, but most values of {expression.source.name} are not whole numbers on "
            "the linear scale. Point to the counts with layer= or use_raw=, or pass bulk='mean'."
        )
    tasks = list(zip(sums, n_cells, np.random.default_rng(rng).spawn(n_groups), strict=True))
    thin = partial(populations.score_thinned, walk, n_thinnings, expression.target_sum)
    return scores, list(thread_map(thin, tasks, n_jobs=n_jobs, description="Thinning"))


def _heterogeneity_results(groups: Groups, scores: np.ndarray, bulk_scores: list[np.ndarray]) -> dict[str, Any]:
    by_group = pd.Series(scores).groupby(groups.codes).agg(n_cells="count", cell_mean="mean", cell_sd="std")
    table = by_group.drop(index=-1, errors="ignore").reset_index(drop=True)
    table.insert(0, "group", groups.names)
    bulks = [pd.Series(own, dtype=float) for own in bulk_scores]
    table = table.assign(bulk_entropy=[own.mean() for own in bulks], bulk_sd=[own.std() for own in bulks])
    z, pvalue, combined = populations.heterogeneity_test(*table[["bulk_entropy", "cell_mean", "cell_sd"]].to_numpy().T)
    if np.isnan(z).any():
        names = ", ".join(table["group"][np.isnan(z)][:10])
        problem = f"No z for {names}: a group needs a bulk with counts, and at least two cells whose scores differ."
        if np.isnan(z).all():
            raise ValueError(problem)
        warn(problem)
    return {"table": table.assign(z=z, pvalue=pvalue), "combined_pvalue": combined}


def _permutation_contrast(groups: Groups, group: Labels | None, reference: Labels) -> Contrast:
    if len(groups.names) < 2:
        raise ValueError(f"The column {groups.column!r} has one group. Pass one with two or more as groupby=.")
    if group is None and len(groups.names) > 2:
        raise ValueError(f"Name the group that should be more potent, with group=: {', '.join(groups.names[:30])}.")
    if group is None:
        group = next(name for name in groups.names if name != str(reference))
    contrast = Contrast.of(groups, group, reference)
    if contrast.in_reference.sum() == 1:  # Named, as the sides may change places.
        return replace(contrast, reference=groups.names[contrast.in_reference.argmax()])
    return contrast
