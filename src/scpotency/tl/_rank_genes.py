"""Rank genes by how their expression follows potency, or by their local entropy."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.scores.local_entropy import local_entropy_sums
from .._core.stats.gene_regression import two_sided_p
from .._core.stats.moderated_t import compare_groups
from .._core.stats.pvalues import CORRECTIONS, Correction
from .._genes import GeneNames, GeneOptions, Orthologs, ranked
from .._matrix import MatrixOptions, ScaleName, TargetSum, on_logs, read_expression
from .._network import MIN_GENES, NetworkInput, describe_columns, first_columns, read_on_network
from .._obs import Contrast, Covariates, Labels, chosen_cells, read_groups
from .._results import resolve_score, score_values, store
from .._utils import check_between, check_choice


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
    min_cells: int = 3,
    correction: Correction = "bonferroni",
    alpha: float = 0.05,
    calibrate: bool = True,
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
    """Rank genes by how their expression follows potency.

    Each gene's log2(v + 1) is regressed on the score, or on being in the most potent state (Chen et al. 2019).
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
    min_cells
        Do not test genes that fewer cells express.
    {correction}
    calibrate
        Allow for the skewed null of rarely expressed genes. `False` gives Student's p, as in the paper, which
        calls false genes in sparse data when the state is small or the score skewed.
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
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
        predictor = np.where(chosen, score_values(adata, column), np.nan)
        params = {"score": column}
    model = adjust_for.gene_model(predictor, "expressed" if expressed_only else None)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    expression = read_expression(adata, matrix_options)
    names = GeneNames(expression.var, gene_options)
    genes = names.table()

    fits = model.fit(expression.map(on_logs(model.sums), n_jobs=n_jobs, description="Fitting genes"))
    t = np.where(fits.n_expressing >= min_cells, fits.t, np.nan)
    table = genes.assign(
        mean_expression=fits.mean,
        n_expressing=fits.n_expressing,
        coefficient=fits.coefficient,
        t=t,
        pvalue=two_sided_p(t, fits.df, fits.skewness if calibrate else None),
    )
    if model.design[:, [-1]].nnz:
        untestable = f"none varies and is expressed in at least {min_cells} of the {fits.n_cells:,} cells"
    else:
        untestable = f"{column!r} does not vary among the cells used, or the covariates explain all of it"
    table = ranked(table[expression.is_gene], correction=correction, alpha=alpha, untestable=untestable)
    params |= {"covariates": adjust_for.names or None, "expressed_only": expressed_only, **choice}
    params |= {"min_cells": min_cells, "correction": correction, "alpha": alpha, "calibrate": calibrate}
    params |= {"n_cells": fits.n_cells, "organism": names.organism_found, **expression.provenance}
    columns = [column, groupby, *adjust_for.names]
    return store(adata, key_added, "rank_genes_potency", params, {"table": table}, columns=columns, copy=copy)


def rank_genes_entropy(
    adata: AnnData,
    groupby: str = "potency_state",
    *,
    group: Labels | None = None,
    reference: Labels = "rest",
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

    Genes with one partner, and cells without counts in the network, are left out. No cells × genes matrix is held.

    Parameters
    ----------
    {all_genes}
    {groupby}
    {contrast}
    {correction}
    calibrate
        Allow for the skewed null that sparse data give when the groups differ in size. `False` gives limma's p,
        as do groups of equal size.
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
    contrast = Contrast.of(read_groups(adata, groupby), group, reference)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    component = data.network.component
    nodes = describe_columns(first_columns(component), GeneNames(data.expression.var, gene_options), component)
    genes = nodes[nodes["degree"] > 1]
    if genes.empty:
        raise ValueError("No gene has two or more partners in the network, so none has a local entropy to compare.")

    walk = data.walk()
    work = partial(local_entropy_sums, walk, contrast.codes)
    sums = sum(data.expression.map(work, n_jobs=n_jobs, description="Local entropy"), np.zeros((2, 1, 1)))
    slot_of_node = np.argsort(walk.plan.node_of_slot)
    reference_sums, group_sums = sums[:, slot_of_node[genes.index]]
    test = compare_groups(group_sums.T, reference_sums.T)
    n_group, n_reference = int(group_sums[0, 0]), int(reference_sums[0, 0])
    table = genes.assign(
        mean_group=test.means[0],
        mean_reference=test.means[1],
        difference=test.means[0] - test.means[1],
        t=test.t,
        pvalue=two_sided_p(test.t, np.array(test.df), test.skewness if calibrate else None),
    )
    untestable = f"{n_group:,} cells against {n_reference:,} of {groupby!r} show no variance to test with"
    table = ranked(table, correction=correction, alpha=alpha, untestable=untestable)
    params = {"correction": correction, "alpha": alpha, "calibrate": calibrate, "groupby": groupby, **contrast.names}
    params |= {"n_group": n_group, "n_reference": n_reference, **data.provenance}
    results = {"table": table, "prior_df": test.prior_df, "prior_variance": test.prior_variance}
    return store(adata, key_added, "rank_genes_entropy", params, results, columns=[groupby], copy=copy)
