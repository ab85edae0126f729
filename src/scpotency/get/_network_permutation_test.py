"""Tables of the test on shuffled networks."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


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
