"""Tables of a signature, its test and its link with survival."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._core.stats.survival import survival_band
from .._genes import stored_signature
from .._results import stored
from .._utils import check_choice


def potency_signature(adata: AnnData, *, key: str = "potency_signature") -> pd.DataFrame:
    """Return a signature, as a table that can be saved and passed to :func:`scpotency.tl.score_signature`.

    {parameters_holder_and_key}

    Returns
    -------
    A row per gene: `gene`, `symbol`, `entrez` (human; -1 if unknown), `sign` (1 or -1), `t` and `pvalue_adj`.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.potency_signature(adata, n_genes=15)
    >>> len(scp.get.potency_signature(adata))
    30
    """
    return stored_signature(adata, key)


def signature_test(adata: AnnData, *, key: str = "signature_test") -> pd.DataFrame:
    """Return the test of a signature.

    {parameters_holder_and_key}

    Returns
    -------
    One row: the genes tested (`n_up`, `n_down`, `n_background`); `mean_t` and, from the random sets, `null_mean`,
    `null_sd` and `pvalue_genes`; `t_samples` and `pvalue_samples`, the test across replicates; and `pvalue`, the larger
    of the two p-values.

    {examples_on_intestine}
    >>> scp.tl.signature_test(adata, "WONG_EMBRYONIC_STEM_CELL_CORE", groupby="label", group="Crypt")
    >>> len(scp.get.signature_test(adata))
    1
    """
    return stored(adata, key, "signature_test")["table"].reset_index(drop=True)


def signature_survival(
    adata: AnnData, *, key: str = "signature_survival", table: Literal["cox", "curves"] = "cox"
) -> pd.DataFrame:
    """Return Cox's model, or the Kaplan–Meier curves.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"cox"`, a row per `term`, the score first: `coefficient`, `standard_error`, `hazard_ratio`, its 95% interval
    (`ci_low`, `ci_high`) and Wald's `pvalue`. For `"curves"`, a row per `quantile` (1 scores lowest) and `time`:
    `n_at_risk`, `n_events`, `n_censored`, `survival` and its pointwise 95% interval (`ci_low`, `ci_high`).

    {examples_on_cohort}
    >>> scp.tl.signature_survival(cohort)
    >>> list(scp.get.signature_survival(cohort)["term"])
    ['signature_score']
    """
    result = stored(adata, key, "signature_survival")
    check_choice("table", table, ("cox", "curves"))
    if table == "cox":
        return result["table"].reset_index(drop=True)
    curves = []
    for _, curve in result["curves"].groupby("quantile"):
        low, high = survival_band(curve["n_at_risk"].to_numpy(), curve["n_events"].to_numpy())
        curves.append(curve.assign(ci_low=low, ci_high=high))
    return pd.concat(curves, ignore_index=True)
