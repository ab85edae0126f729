"""Entropy sort scores of pairs of genes."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.pairs import PairScorer, sparse_scores
from .._matrix import Mask
from .._results import store
from .._sorting import (
    Genes,
    SortingOptions,
    Threshold,
    gene_positions,
    of_all_genes,
    on_measured_genes,
    read_genes,
    sorting_source,
    source_records,
)
from .._utils import check_choice, check_counts, warn

_PARTNERS = 30
_MOST_PAIRS = 5000**2


def entropy_sort_scores(
    adata: AnnData,
    *,
    genes: Genes = None,
    n_partners: int | None = None,
    flavor: Literal["binary", "continuous", "cesfw"] = "binary",
    sign: Literal["rarer", "expression"] | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    mask_var: Mask = None,
    min_cells: int = 5,
    threshold: Threshold = 0,
    percentile: float = 97.5,
    key_added: str = "entropy_sort",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Compute the entropy sort score (ESS) and error potential (EP) of chosen pairs, or of each gene's top partners.

    ESS is the signed mutual information over the larger entropy, from -1 to 1. A positive EP says that dependence
    with errors explains a pair better than chance does. At most 25 million pairs are stored.

    Parameters
    ----------
    {genes_or_peaks}
    genes
        Names, a boolean array, or a boolean column of `var`. Without `n_partners`, all pairs of them are scored.
        A warning names those that have no scores, such as a gene that is on in every cell.
    n_partners
        Keep for each gene (or each of `genes`) so many others, by the size of ESS. 30 if `genes` is not given.
    flavor
        On/off states, which may be backed or dask, or scaled values as in ESFS (`"continuous"`) or cESFW.
    sign
        Whether a positive ESS means that the rarer states go together, or expression. By default as the authors have
        it: by expression for `"continuous"` alone.
    {sorting_matrix}
    mask_var
        Look for partners only among these genes.
    min_cells
        Look for partners only among genes that are on in so many cells and, if binary, also off.
    {key_prefix}
    {n_jobs}
    {copy}

    {returns_and_sets}

    `varp["entropy_sort_ess"]`, `varp["entropy_sort_ep"]`, `varp["entropy_sort_overlap"]`
        Sparse, with a gene's partners in its row. EP is in nats for `"continuous"`, and otherwise in bits. The
        overlap is that of the rarer states.
    `var["entropy_sort_mass"]`
        The number of cells where a gene is on, or the sum of its scaled values. NaN if it was not used.
    `uns["entropy_sort"]`
        `n_cells`, and the parameters.

    {examples_on_synthetic}
    >>> scp.tl.entropy_sort_scores(adata, genes=adata.var_names[:100])
    >>> adata.varp["entropy_sort_ess"].nnz
    10000
    """
    options = SortingOptions(flavor, threshold, percentile, n_jobs)
    check_counts(n_partners=n_partners)
    check_counts(0, min_cells=min_cells)
    sign = sign or ("expression" if flavor == "continuous" else "rarer")
    check_choice("sign", sign, ("rarer", "expression"))
    source = sorting_source(adata, layer, use_raw)
    sources = source_records(adata, key_added, layer, mask_var)
    source = on_measured_genes(adata, source, n_jobs=n_jobs)
    mask = source.chosen(mask_var)
    if genes is None:
        wanted, n_partners = mask, n_partners or _PARTNERS
    else:
        wanted = np.isin(np.arange(adata.n_vars), gene_positions(source.var, genes))
    n_wanted = int(wanted.sum())
    n_pairs = n_wanted * min(n_partners or n_wanted, adata.n_vars)
    if n_pairs > _MOST_PAIRS:
        raise ValueError(f"That is {n_pairs:,} pairs, and the limit is {_MOST_PAIRS:,}. Use fewer genes or partners.")

    usable, fewest_cells = (mask | wanted, min_cells) if n_partners else (wanted, 0)
    columns, prepared = read_genes(source, usable, options, min_cells=fewest_cells)
    n_rows = wanted[columns].sum()
    if n_rows == 0 or len(columns) < 2:
        raise ValueError(
            f"No pair to score: name two or more genes, or lower min_cells={min_cells}, which {len(columns):,} genes "
            f"and {n_rows:,} of those chosen reach. If nearly all values are above 0, raise threshold."
        )
    if genes is not None:
        varies = (prepared.mass > 0) & (prepared.mass < adata.n_obs)
        _report_unscored(source.var.index[wanted].difference(source.var.index[columns[varies]]), fewest_cells, options)
    scorer = PairScorer(prepared, flavor=options.code, by_expression=sign == "expression")
    scores = sparse_scores(scorer, columns, wanted, mask, n_partners, n_jobs=n_jobs)

    params = {"flavor": flavor, "sign": sign, "n_partners": n_partners, **source.arguments, "min_cells": fewest_cells}
    var = {f"{key_added}_mass": of_all_genes(prepared.mass, columns, adata.n_vars)}
    varp = {f"{key_added}_{name}": matrix for name, matrix in scores.items()}
    size = {"n_cells": adata.n_obs}
    return store(adata, key_added, "entropy_sort_scores", params, size, sources=sources, copy=copy, var=var, varp=varp)


def _report_unscored(names: pd.Index, min_cells: int, options: SortingOptions) -> None:
    """Name the requested genes that get no pairs."""
    if names.empty:
        return
    listed = ", ".join(map(str, names[:10])) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
    state = "on in every cell or in none" if options.is_binary else "the same in every cell"
    sentences = [f"No scores for {listed}: a gene that is {state} sorts nothing."]
    if min_cells > 1:
        sentences += [f"Partners are also sought only for genes that differ in min_cells={min_cells} cells."]
    if options.is_binary:
        sentences += ["For a gene that is always on, raise threshold or use flavor='continuous'."]
    warn(" ".join(sentences))
