"""Store what FFAVES found, find it again, and derive values and thresholds from it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.sorting.bits import to_csr
from .._core.sorting.columns import best_thresholds
from .._core.sorting.ffaves import CORRECTED, Run
from .._core.sorting.imputation import fill_values, state_components
from .._matrix import layer_names
from .._results import StaleResultError, kind_of, stored
from .._utils import Seed, in_memory, loaded, logger, thread_map, warn
from .reading import count_nonzero, pack_states, read_columns
from .source import SortingSource


class Gains(NamedTuple):
    """What a run of FFAVES did to the genes' numbers of cells."""

    n_cells: np.ndarray  # turned on, less those turned off
    observed: sparse.csr_array | None  # the on/off matrix before, or None if all that was detected was on


def ffaves_layers(
    adata: AnnData, key: str, bits: np.ndarray, run: Run, *, n_jobs: int | None
) -> dict[str, sparse.csr_matrix | None]:
    """Return the layers of a run, and `None` for the cycles that an earlier run left."""
    n_cells = adata.n_obs
    earlier = [name for name in layer_names(adata) if re.fullmatch(rf"{re.escape(key)}_cycle_\d+", name)]
    joins: list[Callable[..., np.ndarray]] = [np.bitwise_xor, lambda toggled, on: toggled & ~on, np.bitwise_and]
    unpacked = thread_map(lambda join: to_csr(join(run.toggled, bits), n_cells), joins, n_jobs=n_jobs)
    corrected, turned_on, turned_off = unpacked
    return {
        **dict.fromkeys(earlier),
        **{f"{key}_cycle_{number}": flags for number, flags in enumerate(run.flags, 1)},
        key: corrected,
        f"{key}_corrections": turned_on - turned_off,
    }


def sparse_layer(adata: AnnData, name: str, *, remedy: str = "Run scp.pp.ffaves first.") -> sparse.csr_array:
    if name not in adata.layers:
        raise KeyError(f"adata has no layer {name!r}. {remedy}")
    return sparse.csr_array(loaded(adata.layers[name]))


def read_corrections(adata: AnnData, key: str, cycle: int | None = None) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the observed on/off matrix, and a cycle's corrections as 1 and -1."""
    # The layers alone suffice for the cycle that was returned, as after `ad.concat`.
    record = stored(adata, key, "ffaves") if cycle is not None or key in adata.uns else {}
    corrections = sparse_layer(adata, f"{key}_corrections")
    observed = sparse_layer(adata, key) - corrections
    if cycle is None or cycle == record["cycle"]:
        return observed, corrections
    n_cycles = len(record["table"])
    if not (record["params"]["keep_cycles"] and cycle <= n_cycles):
        raise KeyError(f"Cycle {cycle} is not stored. FFAVES ran {n_cycles}, and stores them with keep_cycles=True.")
    toggled = sparse_layer(adata, f"{key}_cycle_{cycle}").astype(np.int8)
    toggled.data &= CORRECTED
    return observed, toggled - 2 * toggled.multiply(observed)


def read_gains(adata: AnnData, key: str) -> Gains:
    n_cells = sparse_layer(adata, f"{key}_corrections").sum(axis=0)
    cutoffs = in_memory(adata.var).get(f"{key}_cutoff")
    detected_is_on = cutoffs is not None and not cutoffs.any()
    return Gains(n_cells, None if detected_is_on else read_corrections(adata, key)[0])


def ffaves_behind(adata: AnnData, key: str, kind: str, ffaves_key: str | None = None) -> str:
    """Return the key of the FFAVES run from which a result comes, which must be the current run.

    The result may lack a record: `ad.concat` drops it, and release 0.1 wrote none for thresholds.
    """
    if key in adata.uns:
        recorded = str(stored(adata, key, kind)["params"]["ffaves_key"])
        if ffaves_key not in (None, recorded):
            raise ValueError(f"{key!r} was made from {recorded!r}, not {ffaves_key!r}. Leave out ffaves_key.")
        return recorded
    ffaves_key = ffaves_key or "ffaves"
    if kind_of(adata, ffaves_key) and "fingerprint" in stored(adata, ffaves_key, "ffaves"):
        raise StaleResultError(f"The result {key!r} is older than {ffaves_key!r}. Run scp.pp.{kind} again.")
    return ffaves_key


def read_imputed(adata: AnnData, key: str) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
    """Return the imputed matrix, and which of its entries were observed on, and which were turned on."""
    values = sparse_layer(adata, key, remedy="Run scp.pp.ffaves_impute first, or pass the key that you gave it.")
    observed, corrections = read_corrections(adata, ffaves_behind(adata, key, "ffaves_impute"))
    return values, observed, corrections > 0


def precision_and_recall(made: sparse.csr_array, needed: sparse.csr_array) -> tuple[float, float]:
    n_right = made.multiply(needed).nnz
    return n_right / made.nnz if made.nnz else np.nan, n_right / needed.nnz if needed.nnz else np.nan


def fit_thresholds(
    adata: AnnData, key: str, source: SortingSource, *, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the corrected genes' least values that count as on, and all genes' values that on lies above."""
    n_nonzero = count_nonzero(source, needed_by="pp.ffaves_thresholds", n_jobs=n_jobs)
    genes = np.unique(sparse_layer(adata, f"{key}_corrections").indices)
    values = read_columns(source, genes, n_nonzero, n_jobs=n_jobs)
    thresholds = np.full(adata.n_vars, np.nan)
    thresholds[genes] = best_thresholds(values, sparse_layer(adata, key)[:, genes].tocsc())
    cutoffs = source.var[f"{key}_cutoff"].to_numpy(copy=True)
    cutoffs[genes] = np.nextafter(thresholds[genes].astype(values.dtype), 0)
    return thresholds, cutoffs


def impute(
    adata: AnnData,
    key: str,
    source: SortingSource,
    points: np.ndarray | None,
    n_neighbors: int,
    rng: Seed,
    n_jobs: int | None,
) -> tuple[np.ndarray | sparse.csr_matrix, int]:
    """Return the matrix with values where FFAVES turned a gene on, and their number."""
    n_nonzero = count_nonzero(source, needed_by="pp.ffaves_impute", n_jobs=n_jobs)
    turned_on = sparse_layer(adata, f"{key}_corrections") > 0
    genes = np.unique(turned_on.indices)
    gaps = turned_on[:, genes].tocsc()
    filled = np.full(gaps.nnz, np.nan)
    if gaps.nnz and adata.n_obs > 1:
        on = sparse_layer(adata, key)
        points = state_components(on, genes, rng) if points is None else points
        on_bits = pack_states(on, np.zeros(adata.n_vars), n_jobs=n_jobs)[genes]
        values = read_columns(source, genes, n_nonzero, n_jobs=n_jobs)
        filled = fill_values(values, on_bits, gaps, points, min(n_neighbors, adata.n_obs - 1), n_jobs)
        del values  # Nearly as large as the result.
    known = ~np.isnan(filled)
    if not known.all():
        warn(f"{(~known).sum():,} zeros were left alone, as FFAVES trusts no value above 0 of their gene.")
    rows = gaps.indices[known]
    columns = np.repeat(genes, np.diff(gaps.indptr))[known]
    logger.info("Filled %s entries of %s, in %s genes.", len(rows), source.name, len(genes))
    matrix = source.matrix if isinstance(source.columns, slice) else source.matrix[:, source.columns]
    return _replaced(matrix, rows, columns, filled[known]), len(rows)


def _replaced(
    matrix: np.ndarray | sparse.spmatrix, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> np.ndarray | sparse.csr_matrix:
    dtype = np.result_type(matrix.dtype, np.float32)  # Wide enough to keep the other values exactly.
    if not sparse.issparse(matrix):
        dense = np.array(matrix, dtype=dtype)
        dense[rows, columns] = values
        return dense
    new = sparse.csr_matrix((values, (rows, columns)), shape=matrix.shape, dtype=dtype)
    old = sparse.csr_matrix(matrix)
    replaced = old + new  # The only copy of the matrix.
    if replaced.nnz < old.nnz + new.nnz:  # Some were added to a value below the threshold.
        replaced[rows, columns] = values
    return replaced
