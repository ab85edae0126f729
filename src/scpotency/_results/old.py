"""Records without a kind, for the functions that have yet to move to `store` and `stored`."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from .._utils.lazy import loaded
from .writing import _storable, _version


def record(params: Mapping[str, Any], **results: Any) -> dict[str, Any]:
    """Build an `uns` entry that survives saving."""
    return _storable({"params": params, **results, "version": _version()})


def stored(adata: AnnData, key: str, *, made_by: str) -> Mapping[str, Any]:
    """Return `uns[key]`, or say which function writes it."""
    if key not in adata.uns:
        raise KeyError(f"adata.uns has no {key!r}. Run scp.{made_by} first, or pass the key that you gave it.")
    return loaded(adata.uns[key])
