"""Tables of gene pairs."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.equation import conditional_entropy, entropy
from .._sorting.options import gene_positions
from .._sorting.stored_pairs import stored_pairs
from .._utils.docs import shared_parameters
from .._utils.lazy import in_memory

__all__ = ["entropy_sort_curve", "entropy_sort_scores"]

_CURVE_POINTS = 201


@shared_parameters
def entropy_sort_scores(adata: AnnData, *, key: str = "entropy_sort") -> pd.DataFrame:
    """Return the pairs that :func:`~scpotency.tl.entropy_sort_scores` stored, without those of a gene with itself.

    Parameters
    ----------
    adata
        The object with scores.
    {key}

    Returns
    -------
    `gene`, `partner`, `ess`, `ep`, the `overlap` of the rarer states, and the factors of ESS: `sort_direction` (of
    the rarer states), `sort_weight` and `sort_gain`. Each gene's strongest partner comes first.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.entropy_sort_scores(adata, genes=["gene_0"], n_partners=5)
    >>> len(scp.get.entropy_sort_scores(adata))
    5
    """
    pairs = stored_pairs(adata, key)
    n_cells, rarer, scores = pairs.n_cells, pairs.rarer_mass, pairs.scores
    genes, partners = pairs.known.nonzero()
    genes, partners = genes[genes != partners], partners[genes != partners]
    names = pd.Categorical(adata.var_names)
    values = {name: matrix[genes, partners] if len(genes) else np.zeros(0) for name, matrix in scores.items()}
    r, q = np.sort([rarer[genes], rarer[partners]], axis=0)
    positive = values["overlap"] * np.float64(n_cells) >= r * q
    with np.errstate(invalid="ignore", divide="ignore"):  # A constant gene has neither weight nor gain.
        weight = 1 - conditional_entropy(n_cells, r, q, r * positive) / entropy(n_cells, q)
        factors = {"sort_direction": 2 * positive - 1, "sort_weight": weight, "sort_gain": abs(values["ess"]) / weight}
    table = pd.DataFrame({"gene": names[genes], "partner": names[partners], **values, **factors})
    return table.iloc[np.lexsort((-abs(values["ess"]), genes))].reset_index(drop=True)


@shared_parameters
def entropy_sort_curve(adata: AnnData, gene: str, partner: str, *, key: str = "entropy_sort") -> pd.DataFrame:
    """Return the entropy sort equation of a pair that :func:`~scpotency.tl.entropy_sort_scores` stored.

    Parameters
    ----------
    adata
        The object with scores.
    gene, partner
        The pair, in any order.
    {key}

    Returns
    -------
    The conditional `entropy` in bits at each possible `overlap`. `point` is `"curve"`, or marks where the pair is
    `"observed"`, `"independent"` or `"sorted"` as far as its direction allows. `attrs` has `ess` and `ep`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.entropy_sort_scores(adata, genes=["gene_0", "gene_1"])
    >>> table = scp.get.entropy_sort_curve(adata, "gene_0", "gene_1")
    """
    pairs = stored_pairs(adata, key)
    n_cells, rarer, scores = pairs.n_cells, pairs.rarer_mass, pairs.scores
    pair = gene_positions(in_memory(adata.var), [gene, partner])
    if len(pair) != 2:
        raise ValueError(f"{gene!r} and {partner!r} must name two genes. Run adata.var_names_make_unique() if needed.")
    both_ways = ({name: float(matrix[a, b]) for name, matrix in scores.items()} for a, b in (pair, pair[::-1]))
    found = next((values for values in both_ways if any(values.values())), None)
    if found is None:
        raise KeyError(
            f"No scores are stored for {gene!r} with {partner!r}. Run scp.tl.entropy_sort_scores(adata, "
            f"genes={[gene, partner]}), and check that both genes vary."
        )
    r, q = np.sort(rarer[pair])
    observed, independent = found.pop("overlap"), r * q / n_cells
    overlap = np.append(np.linspace(0, r, _CURVE_POINTS), [observed, independent, r if observed >= independent else 0])
    point = ["curve"] * _CURVE_POINTS + ["observed", "independent", "sorted"]
    table = pd.DataFrame({"point": point, "overlap": overlap, "entropy": conditional_entropy(n_cells, r, q, overlap)})
    table.attrs.update(found)
    return table
