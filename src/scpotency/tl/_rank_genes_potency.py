"""Genes against potency: a linear model for each."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .._core.stats.gene_regression import two_sided_p
from .._genes.gene_names import GeneNames
from .._genes.options import GeneOptions, Orthologs
from .._matrix.expression import read_expression
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.profiles import on_logs
from .._matrix.scale import ScaleName
from .._obs.covariates import read_covariates
from .._obs.gene_model import as_list, gene_model, group_mask, label_text
from .._obs.groups import read_groups
from .._results.old import record
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.docs import shared_parameters
from ._gene_ranking import check_testing, ranked

__all__ = ["rank_genes_potency"]


@shared_parameters
def rank_genes_potency(
    adata: AnnData,
    *,
    score: str = "signalling_entropy",
    top_state: bool = False,
    state_key: str = "potency_state",
    covariates: str | Sequence[str] = (),
    expressed_only: bool = False,
    groupby: str | None = None,
    group: Any = None,
    min_cells: int = 3,
    correction: Literal["bonferroni", "fdr"] = "bonferroni",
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
    adata
        Cells × genes: in memory, backed or dask.
    score
        Column of `obs` to regress on.
    top_state
        Compare the most potent state among the cells used with the other states, and ignore `score`.
    state_key
        Column of `obs` with the states, the most potent first.
    covariates
        Columns of `obs` to adjust for, numbers or labels, such as `["g1s_score", "g2m_score"]`.
        They may make up to 200 terms, or 16 with `expressed_only`.
    expressed_only
        Fit each gene on the cells that express it, as the paper does within a cluster.
    groupby
        Use only the cells whose label in this column of `obs` is `group`.
    group
        One label, or several.
    min_cells
        Do not test genes that fewer cells express.
    correction
        Bonferroni's, or Benjamini and Hochberg's false discovery rate.
    alpha
        Genes with a smaller adjusted p-value are significant.
    calibrate
        Allow for the skewed null of rarely expressed genes. `False` gives Student's p, as in the paper, which
        calls false genes in sparse data when the state is small or the score skewed.
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`, whose table :func:`scpotency.get.rank_genes_potency` returns.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.cell_cycle_scores(adata)
    >>> scp.tl.rank_genes_potency(adata, covariates=["g1s_score", "g2m_score"])
    >>> up = scp.get.rank_genes_potency(adata).query("significant and t > 0")
    """
    check_testing(correction, alpha)
    covariates = as_list(covariates)
    used = group_mask(adata, groupby, group) & read_covariates(adata, covariates)[1]
    if top_state:
        states = read_groups(adata, state_key, argument="state_key", among=used)
        predictor = np.where(states.codes < 0, np.nan, states.codes == 0)
        params: dict[str, Any] = {"state_key": state_key, "state": states.names[0]}
    else:
        predictor, params = score_values(adata, score), {"score": score}
    model = gene_model(adata, np.where(used, predictor, np.nan), covariates, "expressed" if expressed_only else None)
    expression = read_expression(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum))
    genes = GeneNames(expression.var, GeneOptions.of(adata, organism, gene_symbols, orthologs))
    described = genes.table()

    fits = model.fit(expression.map(on_logs(model.sums), n_jobs=n_jobs, description="Fitting genes"))
    t = np.where(fits.n_expressing >= min_cells, fits.t, np.nan)
    table = described.assign(
        mean_expression=fits.mean,
        n_expressing=fits.n_expressing,
        coefficient=fits.coefficient,
        t=t,
        pvalue=two_sided_p(t, fits.df, fits.skewness if calibrate else None),
    )
    if model.design[:, [-1]].nnz:
        untestable = f"none varies and is expressed in min_cells={min_cells} of the {fits.n_cells:,} cells"
    else:
        what = state_key if top_state else score
        untestable = f"{what!r} does not vary among the cells used, or the covariates explain all of it"
    table = ranked(table[expression.is_gene], correction=correction, alpha=alpha, untestable=untestable)
    params |= {
        "covariates": covariates or None,
        "expressed_only": expressed_only,
        "groupby": groupby,
        "group": None if group is None else label_text(group),
        "min_cells": min_cells,
        "correction": correction,
        "alpha": alpha,
        "calibrate": calibrate,
        "n_cells": fits.n_cells,
        "organism": genes.organism_found,
    }
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params | expression.provenance, table=table)
    return adata if copy else None
