"""What each workflow found for each cell."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import ROOT_KEY, STATE_KEY, StaleResultError, find_roots, landmarks_of, stored
from .._utils import InPython, Message, in_memory, message_of
from ._landmarks import warn_of_replaced_landmarks
from ._trajectory import potency_pseudotime


def scent(adata: AnnData, *, key: str = "scent") -> pd.DataFrame:
    """Return what :func:`scpotency.tl.scent` found for each cell.

    Parameters
    ----------
    {after_tool}
    {key}

    Returns
    -------
    A row per cell: `score`, `state`, `cluster`, `landmark`.

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> scp.get.scent(adata).shape
    (668, 4)
    """
    return _cells_of_run(adata, key, "scent")


def landscent(adata: AnnData, *, key: str = "landscent") -> pd.DataFrame:
    """Return what :func:`scpotency.tl.landscent` found for each cell.

    Parameters
    ----------
    {after_tool}
    {key}

    Returns
    -------
    A row per cell: `score`, `state`, `cluster`, `landmark` (the cell state), `pseudotime`, `branch` if branches
    were looked for, and `is_root`.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> int(scp.get.landscent(adata)["is_root"].sum())
    1
    """
    cells = _cells_of_run(adata, key, "landscent")
    if "no_root" in stored(adata, key, "landscent"):
        return cells.assign(pseudotime=np.nan, is_root=False)
    for name, column in potency_pseudotime(adata).drop(columns="score", errors="ignore").items():
        cells[str(name)] = column.array
    return cells.assign(is_root=np.isin(np.arange(adata.n_obs), find_roots(adata, ROOT_KEY)["index"]))


def _cells_of_run(adata: AnnData, key: str, workflow: str) -> pd.DataFrame:
    try:
        result = stored(adata, key, workflow)
    except StaleResultError as error:  # The workflow repeats its steps, so they need not be named.
        remedy = InPython(f"Run scp.tl.{workflow} again; with copy=True, each workflow keeps its own results.")
        raise StaleResultError(Message(message_of(error).cause, remedy)) from None
    warn_of_replaced_landmarks(adata, result, "landmark", workflow)
    params = result["params"]
    names = {
        params["score"]: "score",
        STATE_KEY: "state",
        params["groupby"]: "cluster",
        landmarks_of(result): "landmark",
    }
    return in_memory(adata.obs[list(names)]).rename(columns=names)
