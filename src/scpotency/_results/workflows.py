"""Let both workflows keep their results in one object, though each writes its own landmarks under the same key."""

from anndata import AnnData

from .._utils import InPython, logger
from .records import Record, is_stale, kind_of, params_of, with_renamed_inputs

_KEY = "landmark"


def landmarks_of(run: Record) -> str:
    """Return the key of a workflow's landmarks."""
    return str(run["params"].get("landmarks", _KEY))


def set_landmarks_aside(adata: AnnData, workflow: str) -> None:
    """Copy the landmarks to a key of this workflow's own, if a run of it is still current and is about to lose them."""
    runs = [key for key in adata.uns if kind_of(adata, key) == workflow and _rests_on_landmarks(adata, key)]
    new_key = f"{workflow}_{_KEY}"
    is_users = (new_key in adata.obs.columns or new_key in adata.uns) and kind_of(adata, new_key) != "landmarks"
    if not runs or is_users:
        return
    new_names = {_KEY: new_key}
    adata.obs[new_key] = adata.obs[_KEY]
    adata.uns[new_key] = with_renamed_inputs(adata.uns[_KEY], new_names)
    adata.uns.pop(f"{new_key}_colors", None)
    for key in runs:
        run = adata.uns[key]
        sources = [new_names.get(name, name) for name in run["sources"]]
        adata.uns[key] = {**run, "sources": sources, "params": {**run["params"], "landmarks": new_key}}
    has_graph = params_of(adata, "landmark_graph", "landmark_graph").get("landmarks") == _KEY
    if has_graph and workflow == "scent":
        adata.uns["landmark_graph"] = with_renamed_inputs(adata.uns["landmark_graph"], new_names)
    logger.info(InPython(f"The landmarks of scp.tl.{workflow} are kept as {new_key!r}."))


def _rests_on_landmarks(adata: AnnData, key: str) -> bool:
    run = adata.uns[key]
    # A record of format 1 names no sources, so it cannot be pointed at others.
    if "sources" not in run or landmarks_of(run) != _KEY or _KEY not in adata.obs.columns:
        return False
    return kind_of(adata, _KEY) == "landmarks" and not is_stale(adata, key)
