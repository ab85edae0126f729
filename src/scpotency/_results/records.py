"""Find stored results again, and refuse those of another kind or made from what has since changed."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

from .._utils import InPython, Message, in_memory, loaded
from . import format_1
from .fingerprints import CellComparison
from .kinds import KINDS, WORKFLOWS, function_of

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


def stored(adata: AnnData, key: str, *kinds: str) -> Record:
    """Return the current record under `key`, which must be of one of the kinds."""
    found = kind_of(adata, key)
    if found not in kinds:
        remedy = f"Run {' or '.join(map(function_of, kinds))} first, or pass the key that you gave it."
        if key not in adata.uns:
            raise KeyError(f"adata.uns has no {key!r}. {remedy}")
        content = "no result of scpotency" if found is None else f"a result of {function_of(found)}"
        raise ValueError(f"adata.uns[{key!r}] is {content}. {remedy}")
    require_current(adata, key)
    return loaded(adata.uns[key])


def params_if_kept(adata: AnnData, key: str, kind: str) -> Record:
    """Return the parameters of the current result `obs[key]`; none after `ad.concat`, or if it was rewritten."""
    found = kind_of(adata, key)
    if key in adata.obs.columns and (found is None or (found == kind and is_rewritten(adata, key))):
        return {}
    return stored(adata, key, kind)["params"]


def is_stale(adata: AnnData, key: str) -> bool:
    """Tell whether `stored` would refuse `uns[key]` as out of date."""
    return bool(_stale_records(adata, key))


def is_rewritten(adata: AnnData, key: str) -> bool:
    """Tell whether someone else has written over our column `obs[key]`, which its record then no longer describes."""
    cells = adata.uns[key].get("cells") if kind_of(adata, key) else None
    return cells is not None and CellComparison(adata, cells).is_rewritten(key)


def with_renamed_inputs(entry: Record, new_names: Mapping[str, str]) -> Record:
    """Return a record that refers to columns and other records by their new names."""
    if (entry.get("kind") or format_1.kind_of(entry)) in WORKFLOWS:  # Their steps are read under fixed keys.
        return entry

    def renamed(fields: Record, *names: str) -> dict[str, Any]:
        found = {name: fields[name] for name in names if name in fields}
        for name, old in found.items():
            found[name] = new_names.get(old, old) if isinstance(old, str) else [new_names.get(x, x) for x in old]
        return {**fields, **found}

    record = renamed(entry, "sources")
    record["params"] = renamed(entry["params"], *format_1.INPUT_PARAMETERS, "basis")
    return record | {"cells": renamed(entry["cells"], "columns")} if "cells" in entry else record


def obs_column(adata: AnnData, name: str, *, argument: str) -> pd.Series:
    """Return a column of `obs` in memory. A result of ours must be current."""
    if name not in adata.obs.columns:
        columns = ", ".join(map(str, adata.obs.columns)) or "none"
        cause = f"The cells have no column {name!r}. Their columns are: {columns}."
        raise KeyError(Message(cause, InPython(f"Compute it first, or pass one of these as {argument}=.")))
    if not is_rewritten(adata, name):
        require_current(adata, name)
    return in_memory(adata.obs[[name]])[name]


def require_current(adata: AnnData, key: str, *, all_cells: bool = False) -> None:
    """Raise if `uns[key]` is a stale record, naming the calls to repeat. `all_cells` judges it as a summary."""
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
    needs_all_cells = all_cells or not KINDS[kind].survives_subsetting
    inspect = _inspect if "kind" in adata.uns[key] else _inspect_format_1
    inputs, change = inspect(adata, key, needs_all_cells)
    stale: dict[str, str] = {}
    for name in inputs:
        if not is_rewritten(adata, name):
            stale |= _stale_records(adata, name, seen=seen | {key})
    return stale | {key: change} if stale or change else {}


def _inspect(adata: AnnData, key: str, needs_all_cells: bool) -> tuple[list[str], str]:
    """Return a record's inputs, and what has changed among them, if anything."""
    entry = adata.uns[key]
    cells = CellComparison(adata, entry["cells"])
    sources = dict(zip(loaded(entry.get("sources", [])), loaded(entry.get("source_fingerprints", [])), strict=True))
    inputs = [name for name in (*cells.columns, *map(str, sources)) if name != key]
    for name, fingerprint in sources.items():
        if kind_of(adata, name) and adata.uns[name].get("fingerprint", "") != fingerprint:
            return inputs, f"{str(name)!r} has been replaced"
    changed, has_other_cells = cells.changes(output=key)
    changed += [str(name) for name in sources if is_rewritten(adata, name)]
    if has_other_cells and needs_all_cells:
        before, now = entry["cells"]["n_cells"], adata.n_obs
        return inputs, f"the cells have gone from {before:,} to {now:,}" if before != now else "the cells have changed"
    return inputs, f"the column {changed[0]!r} has changed" if changed else ""


def _inspect_format_1(adata: AnnData, key: str, needs_all_cells: bool) -> tuple[list[str], str]:
    entry = adata.uns[key]
    inputs = format_1.inputs_of(entry)
    for name in inputs:
        if kind_of(adata, name) and "kind" in adata.uns[name]:
            return inputs, f"{name!r} has been replaced"
    if needs_all_cells and format_1.has_lost_cells(adata, entry):
        return inputs, "cells have been removed or relabelled"
    return inputs, ""
