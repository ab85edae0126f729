"""Signatures, their scores and their tests."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
from anndata import AnnData

from .._genes.signature import stored_signature
from .._results.old import stored
from .._results.records import obs_column
from .._utils.docs import shared_parameters

__all__ = [
    "cell_cycle_scores",
    "pluripotency_score",
    "potency_signature",
    "score_signature",
    "signature_survival",
    "signature_test",
]


@shared_parameters
def cell_cycle_scores(adata: AnnData, *, key: tuple[str, str] = ("g1s_score", "g2m_score")) -> pd.DataFrame:
    """Return the G1/S and G2/M scores.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.cell_cycle_scores`.
    {key}

    Returns
    -------
    A row per cell.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.cell_cycle_scores(adata)
    >>> list(scp.get.cell_cycle_scores(adata))
    ['g1s_score', 'g2m_score']
    """
    return _scores(adata, key, "tl.cell_cycle_scores")


@shared_parameters
def pluripotency_score(adata: AnnData, *, key: str = "pluripotency_score") -> pd.DataFrame:
    """Return the pluripotency score.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.pluripotency_score`.
    {key}

    Returns
    -------
    A row per cell.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.pluripotency_score(adata)
    >>> scp.get.pluripotency_score(adata).shape
    (668, 1)
    """
    return _scores(adata, [key], "tl.pluripotency_score")


@shared_parameters
def score_signature(adata: AnnData, *, key: str = "signature_score") -> pd.DataFrame:
    """Return a signature's score.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.score_signature`.
    {key}

    Returns
    -------
    A row per cell or sample.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.score_signature(adata, "WONG_EMBRYONIC_STEM_CELL_CORE")
    >>> scp.get.score_signature(adata).shape
    (668, 1)
    """
    return _scores(adata, [key], "tl.score_signature")


@shared_parameters
def potency_signature(adata: AnnData, *, key: str = "potency_signature") -> pd.DataFrame:
    """Return a signature, as a table that can be saved and passed to :func:`scpotency.tl.score_signature`.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.potency_signature`.
    {key}

    Returns
    -------
    A row per gene: `gene`, `symbol`, `entrez` (human; -1 if unknown), `sign` (1 or -1), `t` and `pvalue_adj`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.potency_signature(adata, n_genes=15)
    >>> len(scp.get.potency_signature(adata))
    30
    """
    return stored_signature(adata, key).reset_index(drop=True)


@shared_parameters
def signature_test(adata: AnnData, *, key: str = "signature_test") -> pd.DataFrame:
    """Return the test of a signature.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.signature_test`.
    {key}

    Returns
    -------
    One row: the genes tested (`n_up`, `n_down`, `n_background`); `mean_t` and, from the random sets, `null_mean`,
    `null_sd` and `pvalue`; and `t_samples` and `pvalue_samples`, the test across samples.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signature_test(adata, "WONG_EMBRYONIC_STEM_CELL_CORE", groupby="label", group="Crypt")
    >>> len(scp.get.signature_test(adata))
    1
    """
    return stored(adata, key, made_by="tl.signature_test")["table"].reset_index(drop=True)


@shared_parameters
def signature_survival(
    adata: AnnData, *, key: str = "signature_survival", table: Literal["cox", "curves"] = "cox"
) -> pd.DataFrame:
    """Return Cox's model, or the Kaplan–Meier curves.

    Parameters
    ----------
    adata
        Holds the result of :func:`scpotency.tl.signature_survival`.
    {key}
    table
        Which table.

    Returns
    -------
    For `"cox"`, a row per `term`, the score first: `coefficient`, `standard_error`, `hazard_ratio`, its 95% interval
    (`ci_low`, `ci_high`) and Wald's `pvalue`. For `"curves"`, a row per `quantile` (1 scores lowest) and `time`:
    `n_at_risk`, `n_events`, `n_censored` and `survival`.

    Examples
    --------
    >>> import anndata, numpy as np, pandas as pd, scpotency as scp
    >>> rng = np.random.default_rng(0)
    >>> risk = rng.normal(size=200)
    >>> obs = {"signature_score": risk, "time": rng.exponential(np.exp(-risk)), "event": True}
    >>> cohort = anndata.AnnData(obs=pd.DataFrame(obs).rename(index=str))
    >>> scp.tl.signature_survival(cohort)
    >>> list(scp.get.signature_survival(cohort)["term"])
    ['signature_score']
    """
    result = stored(adata, key, made_by="tl.signature_survival")
    if table not in ("cox", "curves"):
        raise ValueError(f"table is {table!r}. Choose 'cox' or 'curves'.")
    return result["table" if table == "cox" else table].reset_index(drop=True)


def _scores(adata: AnnData, keys: Sequence[str], made_by: str) -> pd.DataFrame:
    for key in keys:
        stored(adata, key, made_by=made_by)
    return pd.DataFrame({key: obs_column(adata, key, argument="key").to_numpy() for key in keys}, index=adata.obs_names)
