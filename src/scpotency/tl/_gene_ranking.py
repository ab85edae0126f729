"""What the gene rankings share: multiple testing, the order of the table, and saying what was found."""

import warnings
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import stats

from .._log import logger
from ..datasets._gene_sets import entrez_sets


def check_testing(correction: str, alpha: float) -> None:
    """Refuse an unknown correction or level before any work is done."""
    if correction not in ("bonferroni", "fdr"):
        raise ValueError(f"correction is {correction!r}. Choose 'bonferroni' or 'fdr'.")
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha is {alpha!r}. Give a level above 0 and up to 1, such as 0.05.")


def check_count(**counts: int | None) -> None:
    """Refuse what is not a whole number from 1, or `None`."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"{name} is {count!r}. Give a whole number from 1.")


def adjust(pvalues: np.ndarray, correction: str) -> np.ndarray:
    """Adjust for the number of p-values that are not NaN."""
    tested = ~np.isnan(pvalues)
    adjusted = np.minimum(pvalues * tested.sum(), 1)
    if correction == "fdr" and tested.any():
        adjusted[tested] = stats.false_discovery_control(pvalues[tested])
    return adjusted


def ranked(table: pd.DataFrame, *, correction: str, alpha: float, untestable: str) -> pd.DataFrame:
    """Call significance, flag transcription factors and sort by t. `untestable` says why no gene could be tested."""
    (factors,) = entrez_sets("transcription_factors").values()
    adjusted = adjust(table["pvalue"].to_numpy(), correction)
    table = table.assign(
        pvalue_adj=adjusted, significant=adjusted < alpha, transcription_factor=np.isin(table["entrez"], factors)
    )
    if (table["entrez"] < 0).all():
        warnings.warn(
            "No gene was recognised, so none is flagged as a transcription factor. "
            "Pass gene_symbols=, organism= or orthologs= if you need the flag or the embedded gene sets.",
            stacklevel=3,
        )
    tested, found = table["t"].count(), table["t"][table["significant"]]
    if not tested:
        warnings.warn(f"No gene could be tested: {untestable}.", stacklevel=3)
    elif found.empty:
        remedy = " correction='fdr' is less strict." if correction == "bonferroni" else ""
        warnings.warn(f"None of the {tested:,} genes tested is significant at {alpha:g}.{remedy}", stacklevel=3)
    else:
        logger.info("Of %d genes tested, %d are up and %d down.", tested, (found > 0).sum(), (found < 0).sum())
    return table.sort_values("t", ascending=False, kind="stable", ignore_index=True)
