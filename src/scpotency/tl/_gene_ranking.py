"""What the gene rankings share: multiple testing, the order of the table, and saying what was found."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .._results.old import stored
from .._utils.log import logger, warn
from ..datasets._gene_sets import entrez_sets


def check_testing(correction: str, alpha: float) -> None:
    """Refuse an unknown correction or level before any work is done."""
    if correction not in ("bonferroni", "fdr"):
        raise ValueError(f"correction is {correction!r}. Choose 'bonferroni' or 'fdr'.")
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha is {alpha!r}. Give a level above 0 and up to 1, such as 0.05.")


def stored_ranking(adata: AnnData, key: str) -> Mapping[str, Any]:
    """Return a ranking that `ranked` made, and refuse other entries, such as markers in scanpy's layout."""
    makers = "tl.rank_genes_potency or scp.tl.rank_genes_entropy"
    entry = stored(adata, key, made_by=makers)
    if not isinstance(entry, Mapping) or "transcription_factor" not in entry.get("table", ()):
        raise ValueError(f"adata.uns[{key!r}] is no ranking from scp.{makers}. Pass the key of one.")
    return entry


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
        warn(
            "No gene was recognised, so none is flagged as a transcription factor. "
            "Pass gene_symbols=, organism= or orthologs= if you need the flag or the embedded gene sets."
        )
    tested, found = table["t"].count(), table["t"][table["significant"]]
    if not tested:
        warn(f"No gene could be tested: {untestable}.")
    elif found.empty:
        remedy = " correction='fdr' is less strict." if correction == "bonferroni" else ""
        warn(f"None of the {tested:,} genes tested is significant at {alpha:g}.{remedy}")
    else:
        logger.info("Of %d genes tested, %d are up and %d down.", tested, (found > 0).sum(), (found < 0).sum())
    return table.sort_values("t", ascending=False, kind="stable", ignore_index=True)
