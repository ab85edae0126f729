"""Find the root cell again after the cells were subset or reordered."""

import numpy as np
from anndata import AnnData

from .scores import score_values


def find_root(adata: AnnData, key: str) -> int | None:
    """Return the position of the root stored under `key`, or `None` if that cell is gone."""
    root = adata.uns[key]
    matches = np.flatnonzero(adata.obs_names == root["cell"])
    if len(matches) and root["shares_name"]:
        matches = matches[score_values(adata, root["params"]["score"])[matches] == root["score"]]
    if not len(matches):
        return None
    return int(root["index"] if root["index"] in matches else matches[0])
