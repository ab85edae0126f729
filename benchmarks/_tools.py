"""What the benchmarks share: data and a clock."""

import os
import time
import tracemalloc
from functools import cache
from pathlib import Path

import anndata
import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

_MIXED, _SIMILAR, _CELLS_PER_DRAW = 8, 40, 20_000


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
    """Make each cell from an eighth of the counts of eight similar real cells, so that none is a near-copy."""
    real, similar = _with_neighbors(name)
    rng = np.random.default_rng(seed)
    origins = rng.integers(real.n_obs, size=n_cells)
    pieces = []
    for some in np.array_split(origins, -(-n_cells // _CELLS_PER_DRAW)):
        eighths = sparse.vstack([real.X] * _MIXED, format="csr")
        eighths.data = rng.binomial(eighths.data.astype(int), 1 / _MIXED).astype(np.float32)
        eighths.eliminate_zeros()
        chosen = rng.permuted(similar[some], axis=1)[:, :_MIXED] + real.n_obs * np.arange(_MIXED)
        parts = np.ones(chosen.size, np.float32), chosen.ravel(), np.arange(0, chosen.size + 1, _MIXED)
        pieces.append((sparse.csr_matrix(parts, (len(some), eighths.shape[0])) @ eighths).sorted_indices())
    obs = real.obs.iloc[origins].set_axis([f"cell{i}" for i in range(n_cells)])
    return anndata.AnnData(sparse.vstack(pieces, format="csr"), obs=obs, var=real.var.copy())


@cache
def _with_neighbors(name):
    real = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad")
    logs = (1e4 * normalize(real.X, "l1")).log1p()
    points = PCA(30, svd_solver="arpack", random_state=0).fit_transform(logs)
    return real, NearestNeighbors(n_neighbors=_SIMILAR).fit(points).kneighbors(return_distance=False)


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
