"""Rank genes by how their expression follows potency, or by their local entropy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.block import Block
from .._core.stats.gene_regression import two_sided_p
from .._core.stats.pvalues import CORRECTIONS, Correction
from .._genes import GeneNames, GeneOptions, Orthologs, largest_first, on_shared_genes, ranked
from .._matrix import MatrixOptions, ScaleName, TargetSum, on_logs, read_expression
from .._network import MIN_GENES, NetworkInput, describe_columns, first_columns, read_on_network
from .._obs import Contrast, Covariates, Labels, SampleKey, chosen_cells, read_groups, read_samples, read_within
from .._potency import (
    FEWEST_CELLS_OF_SAMPLE,
    GeneTest,
    Rescoring,
    are_paired,
    entropy_sums_by_level,
    equal_depth,
    gene_folds,
    leave_out,
)
from .._results import params_of, resolve_score, score_values, store
from .._utils import check_between, check_choice

T = TypeVar("T")


def rank_genes_potency(
    adata: AnnData,
    *,
    score: str | None = None,
    top_state: bool = False,
    state_key: str = "potency_state",
    covariates: str | Sequence[str] = (),
    expressed_only: bool = False,
    groupby: str | None = None,
    group: Labels | None = None,
    within: str | None = None,
    sample_key: SampleKey = None,
    min_cells: int = 3,
    correction: Correction = "bonferroni",
    alpha: float = 0.05,
    calibrate: bool = True,
    network: NetworkInput | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    key_added: str = "rank_genes_potency",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the genes whose expression rises or falls with potency.

    Each gene's log expression is regressed on the score, or on being in the most potent state (Chen et al. 2019).
    The score is first recomputed without that gene and corrected for sequencing depth, so that no gene is significant
    merely because it is part of the score or follows depth.
    With samples, each has its own slope, and the test asks whether they agree.
    Empty cells, and cells that lack the score or a covariate, are left out.

    Parameters
    ----------
    {any_genes}
    {score}
    top_state
        Compare the most potent state among the cells used with the other states, and ignore `score`.
    state_key
        Column of `obs` with the states, the most potent first.
    covariates
        Columns of `obs` to adjust for, numbers or labels, such as `["g1s_score", "g2m_score"]`.
        They may make up to 200 terms, or 16 with `expressed_only`.
    expressed_only
        Fit each gene on the cells that express it, as the paper does within a cluster.
    {only_group}
    {within}
    {sample_key}
    min_cells
        Do not test genes that fewer cells express.
    {correction}
    calibrate
        Allow for each gene's own part in the score and for depth, and correct the p-values of rarely expressed genes.
        `False` gives the paper's plain regression and Student's p, which find genes in pure noise.
    network
        The network of the score, if that was one of your own.
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.cell_cycle_scores(adata)
    >>> scp.tl.rank_genes_potency(adata, covariates=["g1s_score", "g2m_score"])
    >>> up = scp.get.rank_genes_potency(adata).query("significant and t > 0")
    """
    check_choice("correction", correction, CORRECTIONS)
    check_between("alpha", alpha, 0, 1, allow_high=True)
    adjust_for = Covariates.of(adata, covariates)
    chosen, choice = chosen_cells(adata, groupby, group)
    column = state_key if top_state else resolve_score(adata, score, state_key=state_key)
    if top_state:
        states = read_groups(adata, column, argument="state_key", among=chosen & adjust_for.complete)
        predictor = np.where(states.codes < 0, np.nan, states.codes == 0)
        params: dict[str, Any] = {"state_key": column, "state": states.names[0]}
    else:
        predictor = np.where(chosen & adjust_for.complete, score_values(adata, column), np.nan)
        params = {"score": column}
    used = ~np.isnan(predictor)
    if not used.any():
        raise ValueError("None of the chosen cells has the score and every covariate. Check these columns for NaN.")
    levels = read_within(adata, within, column, among=used)
    samples = read_samples(adata, sample_key, among=used, besides=[column, within])
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    expression = read_expression(adata, matrix_options)
    expression, names = on_shared_genes(adata, expression, gene_options, n_jobs)
    genes = names.table()

    followed = params_of(adata, column, "potency_states").get("score") if top_state else column
    rescoring = None
    if calibrate and followed is not None:
        rescoring = Rescoring.of(adata, followed, expression, gene_options, network)
    folds = gene_folds(genes)
    left_out = leave_out(expression, folds, rescoring, n_jobs)
    params["rescored"] = left_out.scores is not None
    if left_out.scores is None:
        folds = np.ones((1, len(genes)), dtype=bool)
    used &= left_out.depths.any(axis=0)
    predictors = left_out.like(np.where(used, predictor, np.nan), is_top_state=top_state)
    curves = left_out.curves(is_top_state=top_state) if calibrate else [None]
    test = GeneTest(folds, predictors, curves, adjust_for, "expressed" if expressed_only else None, calibrate)

    def map_logs(function: Callable[[Block], T]) -> Iterator[T]:
        return expression.map(on_logs(function), n_jobs=n_jobs, description="Fitting genes")

    codes = np.zeros(adata.n_obs, dtype=int) if levels is None else levels.codes
    cells_of_levels = [np.flatnonzero(used & (codes == code)) for code in range(codes.max() + 1)]
    tables, n_cells, varies = [], 0, False
    for cells, fits in zip(cells_of_levels, test.by_level(cells_of_levels, samples, map_logs), strict=True):
        n_cells += int(fits.pop("n_cells").iloc[0])
        varies |= fits.pop("varies").any()
        fits.loc[fits["n_expressing"] < min_cells, ["t", "pvalue"]] = np.nan
        fits.insert(list(fits).index("t"), "relative_effect", fits["coefficient"] / (1 + fits["mean_expression"]))
        if not top_state:
            per_sd = fits["coefficient"] * pd.Series(predictor[cells]).std()
            fits.insert(list(fits).index("t"), "coefficient_per_sd", per_sd)
        tables.append(genes.join(fits)[expression.is_gene])
    if varies:
        untestable = f"none varies and is expressed in at least {min_cells} of the {n_cells:,} cells"
    elif samples is None:
        untestable = f"{column!r} does not vary among the cells used, or depth and the covariates explain all of it"
    else:
        untestable = (
            f"{column!r} must vary inside at least two samples of {samples.column!r} that have "
            f"{FEWEST_CELLS_OF_SAMPLE} cells or more. If the rows are the replicates, pass sample_key=False"
        )
    level_names = None if levels is None else levels.names
    table = ranked(tables, level_names, correction=correction, alpha=alpha, untestable=untestable)
    if calibrate:
        table = largest_first(table)
    replicates = {"within": within, "sample_key": None if samples is None else samples.column}
    params |= {"covariates": adjust_for.names or None, "expressed_only": expressed_only, **choice, **replicates}
    params |= {"min_cells": min_cells, "correction": correction, "alpha": alpha, "calibrate": calibrate}
    params |= {"n_cells": n_cells, "organism": names.organism_found, **expression.provenance}
    columns = [column, groupby, *replicates.values(), *adjust_for.names]
    return store(adata, key_added, "rank_genes_potency", params, {"table": table}, columns=columns, copy=copy)


def rank_genes_entropy(
    adata: AnnData,
    groupby: str = "potency_state",
    *,
    group: Labels | None = None,
    reference: Labels = "rest",
    within: str | None = None,
    sample_key: SampleKey = None,
    correction: Correction = "fdr",
    alpha: float = 0.05,
    calibrate: bool = True,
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
    key_added: str = "rank_genes_entropy",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Rank genes by their difference in local entropy between two groups of cells, with limma's moderated t.

    With samples, their means are compared: in pairs, if most samples of the rarer group have both groups.
    Genes with one partner, and cells without counts in the network, are left out.

    Parameters
    ----------
    {all_genes}
    {groupby}
    {contrast}
    {within}
    {sample_key}
    {correction}
    calibrate
        Downsample the deeper group to the other's depth, and correct the p-values that sparse data make too small when
        the groups differ in size. `False` gives limma's numbers.
    {network}
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.rank_genes_entropy(adata, "label", group="Crypt")
    >>> top = scp.get.rank_genes_entropy(adata).head(10)
    """
    check_choice("correction", correction, CORRECTIONS)
    check_between("alpha", alpha, 0, 1, allow_high=True)
    levels = read_within(adata, within, groupby)
    contrast = Contrast.of(read_groups(adata, groupby), group, reference, within=levels)
    samples = read_samples(adata, sample_key, among=contrast.codes >= 0, besides=[groupby, within])
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    component = data.network.component
    nodes = describe_columns(first_columns(component), GeneNames(data.expression.var, gene_options), component)
    genes = nodes[nodes["degree"] > 1]
    if genes.empty:
        raise ValueError("No gene has two or more partners in the network, so none has a local entropy to compare.")

    thinning = equal_depth(data.expression, contrast, n_jobs) if calibrate else None
    paired = samples is not None and are_paired(contrast.codes, samples)
    by_level = entropy_sums_by_level(
        data, genes.index.to_numpy(), contrast, samples, thinning, paired=paired, n_jobs=n_jobs
    )
    tables, n_group, n_reference = [], 0, 0
    for sums in by_level:
        test = sums.by_cell() if samples is None else sums.by_sample(paired=paired)
        counts = {"samples_group": sums.group.shape[1], "samples_reference": sums.reference.shape[1]}
        table = genes.assign(
            **({} if samples is None else counts),
            mean_group=test.means[0],
            mean_reference=test.means[1],
            difference=test.means[0] - test.means[1],
            t=test.t,
            pvalue=two_sided_p(test.t, test.df, test.skewness if calibrate else None),
        )
        tables.append(table)
        n_group += int(sums.group[0, :, 0].sum())
        n_reference += int(sums.reference[0, :, 0].sum())
    if samples is None:
        untestable = f"{n_group:,} cells against {n_reference:,} of {groupby!r} show no variance to test with"
    else:
        untestable = (
            f"{samples.column!r} has too few samples on each side. If cells are the replicates, pass sample_key=False"
        )
    level_names = None if levels is None else levels.names
    table = ranked(tables, level_names, correction=correction, alpha=alpha, untestable=untestable)
    replicates = {"within": within, "sample_key": None if samples is None else samples.column}
    params: dict[str, Any] = {
        "correction": correction,
        "alpha": alpha,
        "calibrate": calibrate,
        "groupby": groupby,
        **contrast.names,
    }
    params |= {
        **replicates,
        "paired": None if samples is None else paired,
        "thinned": thinning is not None and bool((thinning.kept < 1).any()),
    }
    params |= {"n_group": n_group, "n_reference": n_reference, **data.provenance}
    results = {"table": table, **(test.prior if within is None else {})}
    columns = [groupby, *replicates.values()]
    return store(adata, key_added, "rank_genes_entropy", params, results, columns=columns, copy=copy)
