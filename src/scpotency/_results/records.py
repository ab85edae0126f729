"""Find stored results again, and refuse those of another kind or made from what has since changed."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

from .._utils import InPython, Message, in_memory, loaded
from . import format_1
from .fingerprints import compare_cells
from .kinds import KINDS, function_of

Record = Mapping[str, Any]


class StaleResultError(ValueError):
    """A result no longer describes the object that holds it."""


def kind_of(adata: AnnData, key: str) -> str | None:
    """Return the kind of `uns[key]`, or `None` if that is no record of ours."""
    entry = adata.uns.get(key)
    if not isinstance(entry, Mapping) or "version" not in entry or not isinstance(entry.get("params"), Mapping):
        return None
    if "kind" not in entry:
        return format_1.kind_of(entry)
    # Merging the `uns` of separate analyses keeps only what they share, which is no longer a record.
    return entry["kind"] if "fingerprint" in entry and entry["kind"] in KINDS else None


def params_of(adata: AnnData, key: str, kind: str) -> Record:
    """Return the parameters of an earlier call, stale or not; none if there was no such call."""
    return loaded(adata.uns[key]["params"]) if kind_of(adata, key) == kind else {}


def stored(adata: AnnData, key: str, *kinds: str, all_cells: bool = False) -> Record:
    """Return the current record under `key`, which must be of one of the kinds.

    `all_cells` is for reading a summary out of a result that otherwise survives subsetting.
    """
    found = kind_of(adata, key)
    if found not in kinds:
        remedy = f"Run {' or '.join(map(function_of, kinds))} first, or pass the key that you gave it."
        if key not in adata.uns:
            raise KeyError(f"adata.uns has no {key!r}. {remedy}")
        content = "no result of scpotency" if found is None else f"a result of {function_of(found)}"
        raise ValueError(f"adata.uns[{key!r}] is {content}. {remedy}")
    require_current(adata, key, all_cells=all_cells)
    return loaded(adata.uns[key])


def params_if_kept(adata: AnnData, key: str, kind: str) -> Record:
    """Return the parameters of the current result `obs[key]`; none if it has lost its record, as in `ad.concat`."""
    if kind_of(adata, key) is None and key in adata.obs.columns:
        return {}
    return stored(adata, key, kind)["params"]


def is_stale(adata: AnnData, key: str, *, all_cells: bool = False) -> bool:
    """Tell whether `stored` would refuse `uns[key]` as out of date."""
    return bool(_stale_records(adata, key, all_cells=all_cells))


def obs_column(adata: AnnData, name: str, *, argument: str) -> pd.Series:
    """Return a column of `obs` in memory. A result of ours must be current."""
    if name not in adata.obs.columns:
        columns = ", ".join(map(str, adata.obs.columns)) or "none"
        cause = f"The cells have no column {name!r}. Their columns are: {columns}."
        raise KeyError(Message(cause, InPython(f"Compute it first, or pass one of these as {argument}=.")))
    require_current(adata, name)
    return in_memory(adata.obs[[name]])[name]


def require_current(adata: AnnData, key: str, *, all_cells: bool = False) -> None:
    """Raise if `uns[key]` is a stale record, naming the calls to repeat."""
    if stale := _stale_records(adata, key, all_cells=all_cells):
        first = next(iter(stale))
        subject = "it" if first == key else f"its source {first!r}"
        calls = dict.fromkeys(function_of(str(kind_of(adata, name))) for name in stale)
        cause = f"The result {key!r} is out of date: {stale[first]} since {subject} was computed."
        raise StaleResultError(Message(cause, InPython(f"Run {', then '.join(calls)} again.")))


def _stale_records(
    adata: AnnData, key: str, *, all_cells: bool = False, seen: frozenset[str] = frozenset()
) -> dict[str, str]:
    """Return the stale records from which this one descends, oldest first and itself last, with what changed."""
    kind = kind_of(adata, key)
    if kind is None or key in seen:
        return {}
    entry = adata.uns[key]
    needs_all_cells = all_cells or not KINDS[kind].survives_subsetting
    inspect = _inspect if "kind" in entry else _inspect_format_1
    inputs, change = inspect(adata, entry, needs_all_cells)
    stale: dict[str, str] = {}
    for name in inputs:
        stale |= _stale_records(adata, name, seen=seen | {key})
    return stale | {key: change} if stale or change else {}


def _inspect(adata: AnnData, entry: Record, needs_all_cells: bool) -> tuple[list[str], str]:
    """Return a record's inputs, and what has changed among them, if anything."""
    cells = loaded(entry["cells"])
    columns = [str(name) for name in cells.get("columns", [])]
    sources = dict(zip(loaded(entry.get("sources", [])), loaded(entry.get("source_fingerprints", [])), strict=True))
    inputs = [*columns, *map(str, sources)]
    for name, fingerprint in sources.items():
        if kind_of(adata, name) and adata.uns[name].get("fingerprint", "") != fingerprint:
            return inputs, f"{str(name)!r} has been computed again"
    comparison = compare_cells(adata, cells)
    if comparison == "other values":
        return inputs, f"the column {' or '.join(map(repr, columns))} has changed"
    if comparison == "other cells" and needs_all_cells:
        return inputs, f"the cells have gone from {cells['n_cells']:,} to {adata.n_obs:,}"
    return inputs, ""


def _inspect_format_1(adata: AnnData, entry: Record, needs_all_cells: bool) -> tuple[list[str], str]:
    inputs = format_1.inputs_of(entry)
    for name in inputs:
        if kind_of(adata, name) and "kind" in adata.uns[name]:
            return inputs, f"{name!r} has been computed again"
    if needs_all_cells and format_1.cells_counted(entry) > adata.n_obs:
        return inputs, "cells have been removed"
    return inputs, ""
