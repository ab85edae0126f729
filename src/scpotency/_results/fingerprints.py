"""Fingerprints, by which a result notices that what it was made from has changed."""

import zlib
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import in_memory

_BITS_PER_CELL = 4
_FEWEST_BITS = 2**12
_SAMPLED_CELLS = 1000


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


def cells_fingerprint(adata: AnnData, columns: Sequence[str], *, for_subsets: bool) -> dict[str, Any]:
    """Describe the cells by their values in some columns of `obs`, whatever their names and order."""
    if not columns:
        return {"n_cells": adata.n_obs}
    hashes = _cell_hashes(adata, columns)
    fingerprint: dict[str, Any] = {"n_cells": adata.n_obs, "columns": list(columns), "checksum": _checksum(hashes)}
    fingerprint["sample_names"], fingerprint["sample_values"] = _sample_hashes(adata, hashes)
    if for_subsets:
        bits = np.zeros(max(_FEWEST_BITS, 8 * (_BITS_PER_CELL * adata.n_obs // 8)), dtype=bool)
        bits[hashes % np.uint64(len(bits))] = True
        fingerprint["bloom_filter"] = np.packbits(bits)
    return fingerprint


def compare_cells(adata: AnnData, fingerprint: Mapping[str, Any]) -> Literal["same", "other cells", "other values"]:
    """Tell whether cells have come or gone, or else their values have changed."""
    is_same_size = adata.n_obs == fingerprint["n_cells"]
    columns = list(fingerprint.get("columns", []))
    if not columns or not set(columns) <= set(adata.obs.columns):
        return "same" if is_same_size else "other cells"
    hashes = _cell_hashes(adata, columns)
    if is_same_size:
        names, values = _sample_hashes(adata, hashes)
        is_shuffled = names == fingerprint["sample_names"] and values != fingerprint["sample_values"]
        return "other values" if is_shuffled or _checksum(hashes) != fingerprint["checksum"] else "same"
    if "bloom_filter" not in fingerprint:
        return "other cells"

    bits = np.unpackbits(fingerprint["bloom_filter"])
    n_known = np.count_nonzero(bits[hashes % np.uint64(len(bits))])
    n_by_chance = adata.n_obs * bits.mean()
    is_subset = n_known == adata.n_obs
    is_joined = n_known >= max(fingerprint["n_cells"], n_by_chance + 4 * np.sqrt(n_by_chance))
    return "other cells" if is_subset or is_joined else "other values"


def _cell_hashes(adata: AnnData, columns: Sequence[str]) -> np.ndarray:
    """Hash by our own rule, not that of pandas: stored fingerprints must match in every later release."""
    hashes = np.zeros(adata.n_obs, dtype=np.uint64)
    for name in columns:
        hashes += _value_codes(in_memory(adata.obs[[name]])[name])
        # The finaliser of SplitMix64.
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(factor)
    return hashes


def _value_codes(values: pd.Series | pd.Index) -> np.ndarray:
    """Give equal values equal codes, also after saving made text categorical or numbers single-precision."""
    if pd.api.types.is_numeric_dtype(values):
        with np.errstate(over="ignore"):
            numbers = values.to_numpy(dtype=np.float32, na_value=np.nan)
        return np.where(np.isnan(numbers), 0, numbers.view(np.uint32) + np.uint64(1))
    labels = values.array if isinstance(values.array, pd.Categorical) else pd.Categorical(values)
    if pd.api.types.is_numeric_dtype(labels.categories):
        codes = _value_codes(labels.categories)
    else:
        codes = np.array([zlib.crc32(str(label).encode(errors="replace")) for label in labels.categories], np.uint64)
    return np.append(codes, np.uint64(0))[labels.codes]  # Missing labels have the code -1.


def _sample_hashes(adata: AnnData, hashes: np.ndarray) -> tuple[int, int]:
    """Hash some cells' names and values in their order: values that were shuffled among cells keep their checksum."""
    sample = slice(None, None, 1 + adata.n_obs // _SAMPLED_CELLS)
    names = "\n".join(map(str, adata.obs_names[sample]))
    return zlib.crc32(names.encode(errors="replace")), zlib.crc32(hashes[sample].astype("<u8").tobytes())


def _checksum(hashes: np.ndarray) -> str:
    return f"{hashes.sum():016x}"
