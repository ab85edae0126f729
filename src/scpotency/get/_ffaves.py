"""Tables of what FFAVES found."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._matrix import Mask, read_mask
from .._results import StaleResultError, stored
from .._sorting import ffaves_behind, precision_and_recall, read_corrections, read_imputed, sparse_layer
from .._utils import check_counts, in_memory

_CORRECTIONS = pd.Index(["turned on", "turned off"])


def ffaves(adata: AnnData, *, key: str = "ffaves") -> pd.DataFrame:
    """Return the convergence record of :func:`~scpotency.pp.ffaves`.

    {parameters_holder_and_key}

    Returns
    -------
    One row for each `cycle`: the entries `turned_on` and `turned_off`, the sizes of the two sets that must settle
    (`false_positives` and `carried`), and their `change` in percent of all entries.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> table = scp.get.ffaves(adata)
    """
    record = stored(adata, key, "ffaves")
    table = record["table"].reset_index(drop=True)
    n_counted = table.loc[record["cycle"] - 1, ["turned_on", "turned_off"]].sum()
    if f"{key}_corrections" in adata.layers and sparse_layer(adata, f"{key}_corrections").count_nonzero() != n_counted:
        raise StaleResultError(
            f"The convergence of {key!r} counts other cells or genes than adata has now. Run scp.pp.ffaves again."
        )
    return table


def ffaves_corrections(adata: AnnData, *, cycle: int | None = None, key: str = "ffaves") -> pd.DataFrame:
    """List the entries that :func:`~scpotency.pp.ffaves` corrected.

    Parameters
    ----------
    {holder}
    cycle
        By default the one that FFAVES returned. Others need its `keep_cycles=True`.
    {key}

    Returns
    -------
    `cell`, `gene` and `correction`, which is `"turned on"` or `"turned off"`.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold", keep_cycles=True)
    >>> table = scp.get.ffaves_corrections(adata, cycle=2)
    """
    check_counts(cycle=cycle)
    corrections = read_corrections(adata, key, cycle)[1].tocoo()
    correction = pd.Categorical.from_codes((corrections.data < 0).astype(int), _CORRECTIONS)
    return _entries(adata, *corrections.coords).assign(correction=correction)


def ffaves_accuracy(
    adata: AnnData, *, truth: str = "truth", mask_obs: Mask = None, mask_var: Mask = None, key: str = "ffaves"
) -> pd.DataFrame:
    """Score the corrections of :func:`~scpotency.pp.ffaves` against a known truth.

    Parameters
    ----------
    {holder}
    truth
        The layer that is above 0 where a gene is truly on.
    mask_obs, mask_var
        Score only these cells and genes: boolean arrays, or columns of `obs` and `var`.
    {key}

    Returns
    -------
    `cycle`, `correction`, `precision` (the share of corrections that are right) and `recall` (the share of errors that
    were corrected), for every cycle that was kept.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> table = scp.get.ffaves_accuracy(adata, mask_obs="single", mask_var="structured")
    """
    record = stored(adata, key, "ffaves")
    cells = read_mask(in_memory(adata.obs), mask_obs, argument="mask_obs")
    genes = read_mask(in_memory(adata.var), mask_var)
    true = sparse_layer(adata, truth, remedy="Name the layer with the true states as truth=.")[cells][:, genes] > 0
    rows = []
    for cycle in record["table"]["cycle"] if record["params"]["keep_cycles"] else [record["cycle"]]:
        observed, corrections = (matrix[cells][:, genes] for matrix in read_corrections(adata, key, cycle))
        errors = true.astype(np.int8) - observed
        for name, sign in zip(_CORRECTIONS, (1, -1), strict=True):
            rows.append((cycle, name, *precision_and_recall(corrections == sign, errors == sign)))
    return pd.DataFrame(rows, columns=["cycle", "correction", "precision", "recall"])


def ffaves_thresholds(adata: AnnData, *, key: str = "ffaves_threshold", ffaves_key: str | None = None) -> pd.DataFrame:
    """Return the thresholds from :func:`~scpotency.pp.ffaves_thresholds`.

    Parameters
    ----------
    {holder}
    key, ffaves_key
        The `key_added` of that call, and of FFAVES: by default the run that the call used.

    Returns
    -------
    For each corrected `gene`: the threshold that FFAVES `used`, and the `fitted` one.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_thresholds(adata)
    >>> table = scp.get.ffaves_thresholds(adata)
    """
    var = in_memory(adata.var)
    if key not in var:
        raise KeyError(f"adata.var has no {key!r}. Run scp.pp.ffaves_thresholds first, or pass the key you gave it.")
    cutoffs = f"{ffaves_behind(adata, key, 'ffaves_thresholds', ffaves_key)}_cutoff"
    if cutoffs not in var:
        raise KeyError(f"adata.var has no {cutoffs!r}. Run scp.pp.ffaves first, or pass its key as ffaves_key.")
    table = pd.DataFrame({"gene": var.index, "used": var[cutoffs].array, "fitted": var[key].array})
    return table.dropna(subset="fitted").reset_index(drop=True)


def ffaves_impute(adata: AnnData, *, key: str = "ffaves_imputed") -> pd.DataFrame:
    """List the entries that :func:`~scpotency.pp.ffaves_impute` filled.

    {parameters_holder_and_key}

    Returns
    -------
    `cell`, `gene` and the new `value`.

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_impute(adata)
    >>> table = scp.get.ffaves_impute(adata)
    """
    values, _, turned_on = read_imputed(adata, key)
    filled = turned_on.multiply(values).tocoo()
    return _entries(adata, *filled.coords).assign(value=filled.data)


def _entries(adata: AnnData, cells: np.ndarray, genes: np.ndarray) -> pd.DataFrame:
    cell_names, gene_names = pd.Categorical(adata.obs_names), pd.Categorical(adata.var_names)
    return pd.DataFrame({"cell": cell_names[cells], "gene": gene_names[genes]})
