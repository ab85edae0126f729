"""Fingerprints, by which a result notices that what it was made from has changed."""

import re
import zlib
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import in_memory, loaded

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_BITS_PER_CELL = 4
_FEWEST_BITS = 2**15
_SAMPLED_CELLS = 1000
_MOST_EDITED = 0.2  # Of a column's cells. Beyond that share it is no longer ours.


def content_hash(value: Any) -> str:
    """Hash a record as it is written. The hash is only ever compared with stored copies of itself."""
    if isinstance(value, Mapping):
        content = repr([(key, content_hash(item)) for key, item in value.items()]).encode()
    elif isinstance(value, pd.DataFrame | pd.Series):
        content = pd.util.hash_pandas_object(value, categorize=False).to_numpy().tobytes()
    elif isinstance(value, pd.Categorical):
        content = value.codes.tobytes()
    elif isinstance(value, np.ndarray):
        content = repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes()
    else:
        content = repr(value).encode()
    return blake2b(content, digest_size=8).hexdigest()


def cells_fingerprint(
    cells: pd.Index, columns: Mapping[str, pd.Series], score: str | None, *, per_cell: bool
) -> dict[str, Any]:
    """Describe each column by a checksum over all cells, and by its values in a sample of named cells.

    A summary shows the labels' names, whereas a per-cell result depends only on how they group the cells.
    """
    if not columns:
        return {"n_cells": len(cells)}
    sample = _uniquely_named(cells)
    sample = sample[:: 1 + len(sample) // _SAMPLED_CELLS]
    hashes = [_value_hashes(values) for values in columns.values()]
    are_labels = [per_cell and name != score and values.dtype.kind != "f" for name, values in columns.items()]
    fingerprint = {
        "n_cells": len(cells),
        "columns": list(columns),
        "are_labels": are_labels,
        "checksums": list(map(_checksum, hashes, are_labels)),
    }
    if len(sample):
        fingerprint["sample_names"] = cells[sample].astype(str).to_numpy(dtype=object)
        fingerprint["sample_values"] = np.array([own[sample] for own in hashes]).astype(np.uint32)
    if per_cell and not all(are_labels):
        bits = np.zeros(max(_FEWEST_BITS, 8 * (_BITS_PER_CELL * len(cells) // 8)), dtype=bool)
        bits[np.array(hashes)[~np.array(are_labels)] % np.uint64(len(bits))] = True
        fingerprint["bloom_filter"] = np.packbits(bits)
    return fingerprint


class CellComparison:
    """The present cells, set against a fingerprint. Columns that have been deleted are not held against it."""

    def __init__(self, adata: AnnData, fingerprint: Mapping[str, Any]) -> None:
        self._adata, self._then = adata, loaded(fingerprint)
        self.columns = [str(name) for name in self._then.get("columns", [])]
        self._rows = {name: row for row, name in enumerate(self.columns) if name in adata.obs.columns}
        self._sample = find_cells(adata, self._then.get("sample_names", []))

    def changes(self, *, output: str) -> tuple[list[str], bool]:
        """Return the columns other than `output` whose values have changed, and whether cells have come or gone."""
        hashes = {name: _value_hashes(self._values(name)) for name in self._rows if name != output}
        numbers = [name for name in hashes if not self._is_label(name)]
        has_other_cells = self._adata.n_obs != self._then["n_cells"]
        if not has_other_cells:
            checksums = {name: self._then["checksums"][row] for name, row in self._rows.items()}
            changed = [name for name in hashes if _checksum(hashes[name], self._is_label(name)) != checksums[name]]
            are_same_cells = (self._sample >= 0).all() or not set(numbers) <= set(changed)
            if changed and are_same_cells:
                return changed, False
            has_other_cells = bool(changed)

        # Cells from another object have values that the filter lacks, and some may bear the names of sampled ones.
        filtered = numbers if has_other_cells and "bloom_filter" in self._then else []
        tolerance = max((1 - self._in_filter(hashes[name]).mean() for name in filtered), default=0) / 2
        changed = [name for name in filtered if self._is_unrelated(hashes[name])]
        for name in hashes:
            then, now = self._sampled(name)
            differing = max(_n_split(then, now), _n_split(now, then)) if self._is_label(name) else (then != now).sum()
            if differing > tolerance * len(now) and name not in changed:
                changed.append(name)
        return changed, has_other_cells

    def is_rewritten(self, name: str) -> bool:
        """Tell whether a column holds other content. Masking cells, or renaming or merging labels, is only an edit."""
        if name not in self._rows:
            return False
        then, now = self._sampled(name)
        then, now = then[now != 0], now[now != 0]
        if self._is_label(name):
            return _n_split(then, now) > _MOST_EDITED * len(now)
        if len(now):
            return bool((then != now).mean() > _MOST_EDITED)
        return self._is_unrelated(_value_hashes(self._values(name)))

    def _values(self, name: str) -> pd.Series:
        obs = self._adata.obs
        return obs[name] if isinstance(obs, pd.DataFrame) else in_memory(obs[[name]])[name]

    def _is_label(self, name: str) -> bool:
        return bool(self._then["are_labels"][self._rows[name]])

    def _sampled(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the former and present hashes of the sampled cells that are still there."""
        is_found = self._sample >= 0
        now = _value_hashes(self._values(name).iloc[self._sample[is_found]]).astype(np.uint32)
        return self._then["sample_values"][self._rows[name], is_found] if len(now) else now, now

    def _in_filter(self, hashes: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(self._then["bloom_filter"]).view(bool)
        return bits[hashes % np.uint64(len(bits))]

    def _is_unrelated(self, hashes: np.ndarray) -> bool:
        """Tell whether the filter holds no more of the values than chance would have it."""
        if self._in_filter(hashes[hashes != 0]).all():
            return False
        is_known = self._in_filter(pd.unique(hashes))
        n_by_chance = len(is_known) * np.unpackbits(self._then["bloom_filter"]).mean()
        return bool(is_known.sum() < n_by_chance + 4 * np.sqrt(n_by_chance))


def find_cells(adata: AnnData, names: Any) -> np.ndarray:
    """Return the positions of named cells; -1 where no cell, or more than one, has the name."""
    if adata.obs_names.is_unique:
        return adata.obs_names.get_indexer(names)
    positions = _uniquely_named(adata.obs_names)
    return np.append(positions, -1)[adata.obs_names[positions].get_indexer(names)]


def _uniquely_named(cells: pd.Index) -> np.ndarray:
    return np.arange(len(cells)) if cells.is_unique else np.flatnonzero(~cells.duplicated(keep=False))


def _n_split(first: np.ndarray, second: np.ndarray) -> int:
    """Count the cells whose second label is not the commonest among those with their first."""
    pairs, sizes = np.unique([first, second], axis=1, return_counts=True)
    return len(first) - int(pd.Series(sizes).groupby(pairs[0]).max().sum())


def _checksum(hashes: np.ndarray, is_label: bool) -> str:
    """Sum the values or, so that labels may be renamed, the sizes of their groups."""
    terms = _mixed(np.bincount(pd.factorize(hashes)[0])) if is_label else hashes
    return f"{terms.sum():016x}"


def _value_hashes(values: pd.Series | pd.Index) -> np.ndarray:
    """Hash by our own rule, not that of pandas: stored fingerprints must match in every later release.

    A value keeps its hash as a category, in single precision and as text. A missing one has 0.
    """
    if pd.api.types.is_numeric_dtype(values):
        with np.errstate(over="ignore"):
            numbers = values.to_numpy(dtype=np.float32, na_value=np.nan)
        return _mixed(np.where(np.isnan(numbers), 0, numbers.view(np.uint32) + np.uint64(1)))
    labels = values.array if isinstance(values.array, pd.Categorical) else pd.Categorical(values)
    texts = [str(label) for label in labels.categories]
    of_text = _mixed(np.array([zlib.crc32(text.encode(errors="replace")) for text in texts]))
    of_number = _value_hashes(pd.Index([float(text) if _NUMBER.fullmatch(text) else np.nan for text in texts], float))
    hashes = np.where(of_number != 0, of_number, of_text)
    return np.append(hashes, np.uint64(0))[labels.codes]  # Missing labels have the code -1.


def _mixed(codes: np.ndarray) -> np.ndarray:
    """Apply the finaliser of SplitMix64."""
    hashes = codes.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    return hashes
