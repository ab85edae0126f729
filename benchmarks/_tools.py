"""What the benchmarks share: data and a clock."""

import os
import time
import tracemalloc
from pathlib import Path

import anndata
import numpy as np


def shared_folder():
    """The reference data, which cannot ship with the project."""
    folder = Path(os.environ.get("SCPOTENCY_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.exists():
        raise SystemExit("This benchmark needs the reference data: set SCPOTENCY_SHARED to its folder.")
    return folder


def resampled(name, n_cells, seed=0):
    """Draw cells of a real data set with replacement."""
    adata = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
    rows = np.random.default_rng(seed).integers(adata.n_obs, size=n_cells)
    obs = adata.obs.iloc[rows].set_axis([f"cell{i}" for i in range(n_cells)])
    return anndata.AnnData(adata.X[rows], obs=obs, var=adata.var)


def distinct_cells(name, n_cells, seed=0):
    """Resample, then thin: exact copies would be each other's only neighbours."""
    adata = resampled(name, n_cells, seed)
    for part in np.array_split(np.arange(adata.X.nnz), 20):
        adata.X.data[part] = np.random.default_rng([seed, part[0]]).binomial(adata.X.data[part].astype(int), 0.8)
    adata.X.eliminate_zeros()
    return adata


def extra_megabytes(function):
    """The most memory that Python, NumPy and numba held at once for the call."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def best_time(function, repeats=3, clock=time.perf_counter):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)
