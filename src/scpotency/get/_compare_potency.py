"""Tables of compared groups."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


def compare_potency(
    adata: AnnData,
    *,
    key: str = "compare_potency",
    table: Literal["tests", "interaction", "groups", "samples"] = "tests",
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
    chance that a cell of `group` scores higher), `mean_reference`, the `difference` of the group's mean from it with
    its 95% interval (`ci_low`, `ci_high`), `depth_effect` (how much of it depth could explain), `test`, `pvalue` and
    `pvalue_adj` (Benjamini–Hochberg); with samples, also `samples_group`, `samples_reference` and `sample_auc`.
    For `"groups"`, each group's cells, mean and quartiles. For `"samples"`, each sample's cells and mean per group.
    After `within=`, these three start with a column `within`, and `"interaction"` has an F-test for each pair of
    groups, of whether their difference is the same in all labels.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.compare_potency(adata, groupby="label", reference="Crypt")
    >>> len(scp.get.compare_potency(adata))
    6
    """
    result = stored(adata, key, "compare_potency")
    check_choice("table", table, ("tests", "interaction", "groups", "samples"))
    if table == "samples" and table not in result:
        raise ValueError("The groups were compared by cell. Run scp.tl.compare_potency with sample_key= first.")
    if table == "interaction" and table not in result:
        raise ValueError(
            "The groups were compared in all cells at once. Run scp.tl.compare_potency with within= first."
        )
    return result["table" if table == "tests" else table].reset_index(drop=True)
