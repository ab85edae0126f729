"""Tables of gene pairs."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.equation import sort_curve, sort_factors
from .._sorting import gene_positions, stored_pairs
from .._utils import in_memory


def entropy_sort_scores(adata: AnnData, *, key: str = "entropy_sort") -> pd.DataFrame:
    """Return the pairs that :func:`~scpotency.tl.entropy_sort_scores` stored, without those of a gene with itself.

    {parameters_holder_and_key}

    Returns
    -------
    `gene`, `partner`, `ess`, `ep`, the `overlap` of the rarer states, and the factors of ESS: `sort_direction` (of
    the rarer states), `sort_weight` and `sort_gain`. Each gene's strongest partner comes first.

    {examples_on_synthetic}
    >>> scp.tl.entropy_sort_scores(adata, genes=["gene_0"], n_partners=5)
    >>> len(scp.get.entropy_sort_scores(adata))
    5
    """
    pairs = stored_pairs(adata, key)
    genes, partners = pairs.known.nonzero()
    differ = genes != partners
    genes, partners = genes[differ], partners[differ]
    values = {name: matrix[genes, partners] if len(genes) else np.zeros(0) for name, matrix in pairs.scores.items()}
    r, q = np.sort(pairs.rarer_mass[np.array([genes, partners])], axis=0)
    factors = sort_factors(pairs.n_cells, r, q, values["overlap"], values["ess"])
    names = pd.Categorical(adata.var_names)
    table = pd.DataFrame({"gene": names[genes], "partner": names[partners], **values, **factors})
    return table.iloc[np.lexsort((-abs(values["ess"]), genes))].reset_index(drop=True)


def entropy_sort_curve(adata: AnnData, gene: str, partner: str, *, key: str = "entropy_sort") -> pd.DataFrame:
    """Return the entropy sort equation of a pair that :func:`~scpotency.tl.entropy_sort_scores` stored.

    Parameters
    ----------
    {holder}
    gene, partner
        The pair, in any order.
    {key}

    Returns
    -------
    The conditional `entropy` in bits at each possible `overlap`. `point` is `"curve"`, or marks where the pair is
    `"observed"`, `"independent"` or `"sorted"` as far as its direction allows. `attrs` has `ess` and `ep`.

    {examples_on_synthetic}
    >>> scp.tl.entropy_sort_scores(adata, genes=["gene_0", "gene_1"])
    >>> table = scp.get.entropy_sort_curve(adata, "gene_0", "gene_1")
    """
    pairs = stored_pairs(adata, key)
    pair = gene_positions(in_memory(adata.var), [gene, partner])
    if len(pair) != 2:
        raise ValueError(f"{gene!r} and {partner!r} must name two genes. Run adata.var_names_make_unique() if needed.")
    row, column = pair if any(matrix[*pair] for matrix in pairs.scores.values()) else pair[::-1]
    scores = {name: float(matrix[row, column]) for name, matrix in pairs.scores.items()}
    if not any(scores.values()):
        raise KeyError(
            f"No scores are stored for {gene!r} with {partner!r}. Run scp.tl.entropy_sort_scores(adata, "
            f"genes={[gene, partner]}), and check that both genes vary."
        )
    r, q = np.sort(pairs.rarer_mass[pair])
    table = pd.DataFrame(sort_curve(pairs.n_cells, r, q, scores["overlap"]))
    table.attrs.update(ess=scores["ess"], ep=scores["ep"])
    return table
