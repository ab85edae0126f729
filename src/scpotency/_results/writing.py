"""Write a result into an AnnData: all of it, or nothing."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import pandas as pd
from anndata import AnnData, ImplicitModificationWarning

from .._utils import in_memory, warn
from .fingerprints import cells_fingerprint, content_hash
from .kinds import KINDS, SCORES, function_of
from .records import kind_of
from .scores import score_kind

_SCANPY_KEYS = "diffmap diffmap_evals draw_graph hvg iroot leiden log1p louvain neighbors paga pca scrublet tsne umap"


def store(
    adata: AnnData,
    key: str,
    kind: str,
    params: Mapping[str, Any],
    results: Mapping[str, Any] | None = None,
    *,
    columns: Iterable[str | None] = (),
    sources: Iterable[str] = (),
    copy: bool = False,
    **slots: Mapping[str, Any],
) -> AnnData | None:
    """Write the record `uns[key]`, and the entries of `slots` (`obs=`, `obsm=`, ...), of which `None` removes one.

    `columns` of `obs` and the records under `sources` are what the result was made from: when they change, it is
    stale. Returns what a public function returns.
    """
    read = list(dict.fromkeys(name for name in columns if name is not None))
    sources = list(sources)
    for name in dict.fromkeys([key, *slots.get("obs", {})]):
        check_key(adata, name, kind)
    if inputs := {key, *slots.get("obs", {})} & set(read) or {key} & set(sources):
        raise ValueError(f"The result would overwrite its input {inputs.pop()!r}. Choose another key_added.")

    record = _storable({"params": params, **(results or {})})
    values = {name: in_memory(adata.obs[[name]])[name] for name in read}
    if key in slots.get("obs", {}):  # To notice if someone else writes over it.
        values[key] = pd.Series(slots["obs"][key])
    is_per_cell = KINDS[kind].survives_subsetting
    record["cells"] = cells_fingerprint(adata.obs_names, values, params.get("score"), per_cell=is_per_cell)
    if sources:
        record["sources"] = sources
        record["source_fingerprints"] = [adata.uns[name].get("fingerprint", "") for name in sources]
    record["fingerprint"] = content_hash({"record": record, "obs": slots.get("obs"), "var": slots.get("var")})
    record |= {"kind": kind, "version": _version()}

    adata = writable(adata, copy=copy)
    for slot, entries in slots.items():
        for name, value in entries.items():
            if value is not None:
                getattr(adata, slot)[name] = value
            elif name in getattr(adata, slot):
                del getattr(adata, slot)[name]
    adata.uns[key] = record
    return adata if copy else None


def check_key(adata: AnnData, key: str, kind: str) -> None:
    """Refuse to replace a result of another kind, or of scanpy. One score may replace another."""
    entry = adata.uns.get(key)
    is_graph = isinstance(entry, Mapping) and "connectivities_key" in entry
    if is_graph or key in _SCANPY_KEYS.split() or (key == "rank_genes_groups" and kind != "rank_genes_entropy_sort"):
        raise ValueError(f"That would overwrite {key!r}, which is scanpy's. Choose another key_added.")
    found = kind_of(adata, key) or score_kind(adata, key)
    if found not in (None, kind) and not {found, kind} <= set(SCORES):
        raise ValueError(f"That would overwrite {key!r}, from {function_of(str(found))}. Choose another key_added.")


def writable(adata: AnnData, *, copy: bool) -> AnnData:
    """Return the object to write into."""
    if copy:
        return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    if adata.isbacked and adata.is_view:
        raise ValueError("A subset of a backed object cannot hold results. Pass copy=True, or use the whole file.")
    if adata.is_view:  # anndata's own warning would point into this package.
        warn("adata is a view, so it becomes a copy that holds the result.", ImplicitModificationWarning)
        adata.uns = dict(adata.uns)
    return adata


@contextmanager
def all_or_nothing(adata: AnnData, *, copy: bool) -> Iterator[AnnData]:
    """Yield the object that several steps write into, and restore its annotations after an error or Ctrl-C.

    Steps must replace entries, never change them in place.
    """
    adata = writable(adata, copy=copy)
    obs, var = adata.obs.copy(), adata.var.copy()
    entries = {slot: dict(getattr(adata, slot)) for slot in ("uns", "obsm", "obsp")}
    try:
        yield adata
    except BaseException:
        adata.obs, adata.var = obs, var
        for slot, before in entries.items():
            setattr(adata, slot, before)
        raise


def _storable(value: Any) -> Any:
    """Keep to what survives saving. `None` is left out, as older readers cannot decode it."""
    if isinstance(value, Mapping):
        return {str(key): _storable(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple | pd.Index | pd.Series):
        return list(value)
    if isinstance(value, PurePath):
        return value.name
    return value


@cache
def _version() -> str:
    return version("scpotency")
