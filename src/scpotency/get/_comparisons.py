"""Tables of comparisons between groups."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


def compare_potency(
    adata: AnnData, *, key: str = "compare_potency", table: Literal["tests", "groups", "samples"] = "tests"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.compare_potency`.

    Parameters
    ----------
    {holder}
    {key}
    table
        Which table. Scores in all of them are adjusted for the covariates, if there were any.

    Returns
    -------
    For `"tests"`, a row per comparison: `group`, `reference`, their cells (`n_group`, `n_reference`), `auc` (the
    chance that a cell of `group` scores higher), `difference` of the means of cells or of samples, `test`, `pvalue`
    and `pvalue_adj` (Benjamini–Hochberg); with samples, also `samples_group`, `samples_reference` and `sample_auc`.
    For `"groups"`, each group's cells, mean and quartiles. For `"samples"`, each sample's cells and mean per group.

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.compare_potency(adata, groupby="label", reference="Crypt")
    >>> len(scp.get.compare_potency(adata))
    6
    """
    result = stored(adata, key, "compare_potency")
    check_choice("table", table, ("tests", "groups", "samples"))
    if table == "samples" and table not in result:
        raise ValueError("The groups were compared by cell. Run scp.tl.compare_potency with sample_key= first.")
    return result["table" if table == "tests" else table].reset_index(drop=True)


def regulated_heterogeneity(adata: AnnData, *, key: str = "regulated_heterogeneity") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.regulated_heterogeneity`.

    {parameters_holder_and_key}

    Returns
    -------
    A row per group: `group`, `n_cells`, the signalling entropy of its cells (`cell_mean`, `cell_sd`) and of its bulk
    (`bulk_entropy`, and `bulk_sd` between draws or replicates), `z` and the one-sided `pvalue`. Fisher's combination
    of the p-values is in the table's `attrs["combined_pvalue"]`.

    {examples_on_intestine}
    >>> scp.tl.regulated_heterogeneity(adata, groupby="label")
    >>> len(scp.get.regulated_heterogeneity(adata))
    7
    """
    result = stored(adata, key, "regulated_heterogeneity")
    table = result["table"].reset_index(drop=True)
    table.attrs["combined_pvalue"] = float(result["combined_pvalue"])
    return table


def network_permutation_test(
    adata: AnnData, *, key: str = "network_permutation_test", table: Literal["test", "permutations"] = "test"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.network_permutation_test`.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"test"`, one row: `group`, `reference`, the cells used (`n_group`, `n_reference`), the observed `auc`, the
    shuffled networks' `null_mean` and `null_sd`, and `pvalue`. For `"permutations"`, the `auc` of each shuffle.

    {examples_on_intestine}
    >>> scp.tl.network_permutation_test(adata, groupby="label", group="Crypt", reference="V6", n_permutations=10)
    >>> len(scp.get.network_permutation_test(adata, table="permutations"))
    10
    """
    result = stored(adata, key, "network_permutation_test")
    check_choice("table", table, ("test", "permutations"))
    return result["table"].reset_index(drop=True) if table == "test" else pd.DataFrame({"auc": result["null_auc"]})
