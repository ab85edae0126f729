"""Find the root cell again after the cells were subset or reordered."""

import numpy as np
from anndata import AnnData

from .records import kind_of, stored
from .scores import score_values

ROOT_KEY = "potency_root"


def find_root(adata: AnnData, key: str) -> int | None:
    """Return the position of the root stored under `key`, or `None` if that cell is gone."""
    root = stored(adata, key, "potency_root")
    matches = np.flatnonzero(adata.obs_names == root["cell"])
    if len(matches) and root["shares_name"]:
        scores = score_values(adata, root["params"]["score"])
        matches = matches[scores[matches] == root["score"]]
    if not len(matches):
        return None
    return int(root["index"] if root["index"] in matches else matches[0])


def move_root(adata: AnnData, key: str, index: int) -> None:
    """Note the root's present position, by which `users_root` knows `uns["iroot"]` for ours."""
    adata.uns[key] = {**adata.uns[key], "index": index}


def users_root(adata: AnnData) -> int | None:
    """Return `uns["iroot"]`, unless it is one of our roots."""
    index = adata.uns.get("iroot")
    ours = [entry["index"] for key, entry in adata.uns.items() if kind_of(adata, key) == "potency_root"]
    if index is None or index in ours:
        return None
    if not 0 <= index < adata.n_obs:
        raise ValueError(f"uns['iroot'] is {index}, past the {adata.n_obs} cells. Run scp.tl.potency_root.")
    return int(index)
