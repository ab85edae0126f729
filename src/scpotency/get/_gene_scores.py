"""Tables of the scores that come from gene sets."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from .._results import obs_column, params_if_kept


def cell_cycle_scores(adata: AnnData, *, key: tuple[str, str] = ("g1s_score", "g2m_score")) -> pd.DataFrame:
    """Return the G1/S and G2/M scores.

    {parameters_holder_and_key}

    Returns
    -------
    A row per cell.

    {examples_on_intestine}
    >>> scp.tl.cell_cycle_scores(adata)
    >>> list(scp.get.cell_cycle_scores(adata))
    ['g1s_score', 'g2m_score']
    """
    return _scores(adata, key, "cell_cycle_scores")


def pluripotency_score(adata: AnnData, *, key: str = "pluripotency_score") -> pd.DataFrame:
    """Return the pluripotency score.

    {parameters_holder_and_key}

    Returns
    -------
    A row per cell.

    {examples_on_intestine}
    >>> scp.tl.pluripotency_score(adata)
    >>> scp.get.pluripotency_score(adata).shape
    (668, 1)
    """
    return _scores(adata, [key], "pluripotency_score")


def score_signature(adata: AnnData, *, key: str = "signature_score") -> pd.DataFrame:
    """Return a signature's score.

    {parameters_holder_and_key}

    Returns
    -------
    A row per cell or sample.

    {examples_on_intestine}
    >>> scp.tl.score_signature(adata, "WONG_EMBRYONIC_STEM_CELL_CORE")
    >>> scp.get.score_signature(adata).shape
    (668, 1)
    """
    return _scores(adata, [key], "score_signature")


def _scores(adata: AnnData, keys: Sequence[str], kind: str) -> pd.DataFrame:
    for key in keys:
        params_if_kept(adata, key, kind)
    return pd.DataFrame({key: obs_column(adata, key, argument="key").to_numpy() for key in keys}, index=adata.obs_names)
