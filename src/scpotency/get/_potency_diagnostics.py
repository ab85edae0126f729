"""The table of a score's diagnostics."""

import pandas as pd
from anndata import AnnData

from .._results import stored


def potency_diagnostics(adata: AnnData, *, key: str = "potency_diagnostics") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_diagnostics`.

    {parameters_holder_and_key}

    Returns
    -------
    A row per `check`. Its `kind` is `"covariate"` or `"score"`. `correlation` is Spearman's, and NaN for something
    absent or constant; for batch it is the root of the share of rank variance explained, from 0 to 1. `p_value` takes
    cells as independent. `flagged` marks a covariate with a correlation of ±0.5 or beyond (p < 0.01), and a score
    with a negative one (p < 0.05). The verdict is in `attrs["verdict"]`, and the sentences in `attrs["summary"]`.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_diagnostics(adata)
    >>> list(scp.get.potency_diagnostics(adata).columns)
    ['check', 'kind', 'correlation', 'p_value', 'flagged']
    """
    result = stored(adata, key, "potency_diagnostics")
    table = result["table"].reset_index(drop=True)
    table.attrs["summary"] = [str(sentence) for sentence in result["summary"]]
    table.attrs["verdict"] = result.get("verdict")
    return table
