"""What the benchmarks share: data and a clock."""

import os
import time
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


def best_time(function, repeats=3, clock=time.perf_counter):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)
