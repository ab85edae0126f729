"""Find the root cell again after the cells were subset or reordered."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .records import is_rewritten, kind_of, params_of, stored
from .scores import score_values

ROOT_KEY = "potency_root"

_FIELDS_OF_ONE = ("cell", "index", "score", "n_candidates", "n_connected", "shares_name")  # In release 0.1's records.


def find_roots(adata: AnnData, key: str) -> pd.DataFrame:
    """Return the roots stored under `key`, the main one first. `index` is the present position, or -1 if it is gone."""
    result = stored(adata, key, "potency_root")
    roots = result["roots"] if "roots" in result else pd.DataFrame([result])[list(_FIELDS_OF_ONE)]
    roots = roots.reset_index(drop=True).astype({"cell": str})
    roots.loc[0, "index"] = result["index"]
    score = result["params"]["score"]
    roots["index"] = [_find_cell(adata, root, score) for root in roots.to_dict("records")]
    return roots.drop(columns="shares_name")


def _find_cell(adata: AnnData, root: dict[Any, Any], score: str) -> int:
    matches = np.flatnonzero(adata.obs_names == root["cell"])
    if len(matches) and root["shares_name"]:
        matches = matches[score_values(adata, score)[matches] == root["score"]]
    if not len(matches):
        return -1
    return int(root["index"] if root["index"] in matches else matches[0])


def move_root(adata: AnnData, key: str, index: int) -> None:
    """Note the root's present position, by which `users_root` knows `uns["iroot"]` for ours."""
    adata.uns[key] = {**adata.uns[key], "index": index}


def drop_root(adata: AnnData) -> None:
    """Remove the root that we chose earlier, and its pseudotime. One that was set by hand stays."""
    if kind_of(adata, ROOT_KEY) != "potency_root" or "groups" in params_of(adata, ROOT_KEY, "potency_root"):
        return
    made = params_of(adata, "dpt_pseudotime", "potency_pseudotime")
    if "score" in made and not is_rewritten(adata, "dpt_pseudotime"):  # From the user's own root, it has no score.
        written = {
            "dpt_pseudotime": True,
            "dpt_groups": made["n_branchings"],
            "dpt_lineage": made.get("n_lineages", 1) > 1,
        }
        for name in adata.obs.columns.intersection([name for name, is_ours in written.items() if is_ours]):
            del adata.obs[name]  # type: ignore[union-attr]
        del adata.uns["dpt_pseudotime"]
    if adata.uns.get("iroot") == adata.uns.pop(ROOT_KEY)["index"]:
        del adata.uns["iroot"]


def users_root(adata: AnnData) -> int | None:
    """Return `uns["iroot"]`, unless it is one of our roots."""
    index = adata.uns.get("iroot")
    ours = [entry["index"] for key, entry in adata.uns.items() if kind_of(adata, key) == "potency_root"]
    if index is None or index in ours:
        return None
    if not 0 <= index < adata.n_obs:
        raise ValueError(f"uns['iroot'] is {index}, past the {adata.n_obs} cells. Run scp.tl.potency_root.")
    return int(np.ravel(index)[0])  # R writes a number as an array.
