"""Entropy sort scores of pairs of genes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.sorting.equation import CONTINUOUS
from .._core.sorting.pairs import PairScorer, map_rows
from .._matrix.source import select_matrix
from .._results.old import record
from .._results.writing import writable
from .._sorting.options import Mask, flavor_code, gene_positions, read_mask
from .._sorting.reading import Threshold, read_genes
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters

__all__ = ["entropy_sort_scores"]

_PARTNERS = 30
_MOST_PAIRS = 5000**2


@shared_parameters
def entropy_sort_scores(
    adata: AnnData,
    *,
    genes: Sequence[str] | Mask = None,
    n_partners: int | None = None,
    flavor: Literal["binary", "continuous", "cesfw"] = "binary",
    sign: Literal["rarer", "expression"] | None = None,
    layer: str | None = None,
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
    adata
        Cells × genes, or peaks.
    genes
        Names, a boolean array, or a boolean column of `var`. Without `n_partners`, all pairs of them are scored.
    n_partners
        Keep for each gene (or each of `genes`) so many others, by the size of ESS. 30 if `genes` is not given.
    flavor
        On/off states, which may be backed or dask, or scaled values as in ESFS (`"continuous"`) or cESFW.
    sign
        Whether a positive ESS means that the rarer states go together, or expression. By default as the authors have
        it: by expression for `"continuous"` alone.
    layer
        The layer to read instead of `X`: `"ffaves"` for the corrected states.
    mask_var
        Look for partners only among these genes.
    min_cells
        Look for partners only among genes that are on in so many cells and, if binary, also off.
    threshold
        Binary: a gene is on above this number, one number for each gene, or column of `var`.
    percentile
        Otherwise: each gene is clipped at this percentile, and divided by it.
    key_added
        Name and prefix of the results.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

    `varp["entropy_sort_ess"]`, `varp["entropy_sort_ep"]`, `varp["entropy_sort_overlap"]`
        Sparse, with a gene's partners in its row. EP is in nats for `"continuous"`, and otherwise in bits. The
        overlap is that of the rarer states.
    `var["entropy_sort_mass"]`
        The number of cells where a gene is on, or the sum of its scaled values. NaN if it was not used.
    `uns["entropy_sort"]`
        `n_cells`, and the parameters.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.entropy_sort_scores(adata, genes=adata.var_names[:100])
    >>> adata.varp["entropy_sort_ess"].nnz
    10000
    """
    code = flavor_code(flavor, percentile)
    check_counts(n_partners=n_partners)
    check_counts(0, min_cells=min_cells)
    sign = sign or ("expression" if code == CONTINUOUS else "rarer")
    if sign not in ("rarer", "expression"):
        raise ValueError(f"sign is {sign!r}. Choose 'rarer' or 'expression'.")
    source = select_matrix(adata, layer=layer)
    mask = read_mask(source.var, mask_var)
    wanted = mask if genes is None else np.isin(np.arange(adata.n_vars), gene_positions(source.var, genes))
    n_partners = n_partners or (_PARTNERS if genes is None else None)
    if (n_pairs := wanted.sum() * min(n_partners or wanted.sum(), adata.n_vars)) > _MOST_PAIRS:
        raise ValueError(
            f"That is {n_pairs:,} pairs, and the limit is {_MOST_PAIRS:,}. Choose fewer genes or n_partners."
        )

    usable, fewest = (mask | wanted, min_cells) if n_partners else (wanted, 0)
    reading: dict[str, Any] = {"flavor": code, "threshold": threshold, "percentile": percentile}
    columns, prepared = read_genes(source, usable, **reading, min_cells=fewest, n_jobs=n_jobs)
    rows = np.flatnonzero(wanted[columns])
    if len(rows) == 0 or len(columns) < 2:
        raise ValueError(
            f"No pair to score: name two or more genes, or lower min_cells={min_cells}, which {len(columns):,} genes "
            f"and {len(rows):,} of those chosen reach. If nearly all values are above 0, raise threshold."
        )

    scorer = PairScorer(prepared, flavor=code, by_expression=sign == "expression")

    def score(part: np.ndarray) -> tuple[np.ndarray, ...]:
        *pairs, scores = scorer.top_pairs(part, mask[columns], n_partners) if n_partners else scorer.all_pairs(part)
        values = scores.ess, scores.ep, scores.overlap
        return *(columns[gene].astype(np.int32) for gene in pairs), *(value.astype(np.float32) for value in values)

    first, second, *values = map(np.concatenate, zip(*map_rows(score, rows, n_jobs=n_jobs), strict=True))
    indptr = np.searchsorted(first, np.arange(adata.n_vars + 1))
    mass = np.full(adata.n_vars, np.nan)
    mass[columns] = prepared.mass

    adata = writable(adata, copy=copy)
    for name, data in zip(("ess", "ep", "overlap"), values, strict=True):
        adata.varp[f"{key_added}_{name}"] = sparse.csr_matrix((data, second.copy(), indptr), shape=(adata.n_vars,) * 2)
    adata.var[f"{key_added}_mass"] = mass
    params = {"flavor": flavor, "sign": sign, "n_partners": n_partners, "layer": layer, "min_cells": fewest}
    adata.uns[key_added] = record(params, n_cells=adata.n_obs)
    return adata if copy else None
