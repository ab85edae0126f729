"""The speed of FFAVES and ESFW.

python benchmarks/entropy_sorting.py [--cpu] [--large [CELLS]] [--source NAME]
"""

import argparse
import json
import logging
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import anndata
import numpy as np
from _tools import best_time, resampled, shared_folder
from scipy import sparse
from threadpoolctl import threadpool_limits

import scpotency as scp

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import sorting_plainly as plainly

LARGE_GENES = 15_000
CALLS = {
    "FFAVES": scp.pp.ffaves,
    "Binary ESFW": partial(scp.pp.esfw, flavor="binary"),
    "Continuous ESFW": partial(scp.pp.esfw, flavor="continuous"),
}


def against_the_originals(clock):
    folder = shared_folder() / "reference" / "entropy-sorting"
    reference, stored = np.load(folder / "synthetic.npz"), json.loads((folder / "timings.json").read_text())
    values, on, corrected = reference["X"], reference["B"], reference["default_corrected"]
    cases = {
        "FFAVES": (on, "ffaves", plainly.ffaves),
        "Binary ESFW": (corrected, "esfw", plainly.binary_weights),
        "Continuous ESFW": (values, "esfs", plainly.continuous_weights),
    }
    header("1,200 × 1,519", "One thread, s", "Original (stored)", "Plain NumPy", "Gain of two threads")
    for name, (matrix, program, plain) in cases.items():
        run = partial(CALLS[name], anndata.AnnData(matrix.astype(np.float32)))
        seconds = best_time(partial(run, n_jobs=1), 7, clock)
        with threadpool_limits(1):
            baseline = best_time(partial(plain, matrix), 1, clock)
        original = stored["synthetic"][program]["original_cpu_s"]
        row(name, f"{seconds:.3f}", f"{original / seconds:.0f}×", f"{baseline / seconds:.0f}×", gain(run, 7))


def on_real_data(clock):
    adata = anndata.read_h5ad(shared_folder() / "data" / "pbmc_zheng.h5ad")
    header(f"pbmc_zheng, {adata.n_obs:,} × {adata.n_vars:,}", "One thread, s", "Gain of two threads")
    for name, call in CALLS.items():
        repeats = 1 if name == "FFAVES" else 3
        seconds = best_time(partial(call, adata, n_jobs=1), repeats, clock)
        row(
            name, f"{seconds:.2f}", gain(partial(call, adata), repeats, seconds if clock is time.perf_counter else None)
        )


def at_scale(source, n_cells, clock):
    """Resampled cells, thinned so that no two are the same."""
    adata = resampled(source, n_cells)
    adata = adata[:, np.sort(np.argsort(-adata.X.getnnz(axis=0), kind="stable")[:LARGE_GENES])].copy()
    counts = np.random.default_rng(0).binomial(np.ceil(adata.X.data).astype(np.int64), 0.8).astype(np.float32)
    adata.X = sparse.csr_matrix((counts, adata.X.indices, adata.X.indptr), shape=adata.shape)
    adata.X.eliminate_zeros()
    density = adata.X.nnz / np.prod(adata.shape)
    header(
        f"{source}, {adata.n_obs:,} × {adata.n_vars:,}, {density:.0%} non-zero",
        "One thread, s",
        "Peak beyond the input, GB",
    )
    for name, call in CALLS.items():
        tracemalloc.start()  # It sees NumPy's and numba's arrays, the stored result among them.
        seconds = best_time(partial(call, adata, n_jobs=1), 1, clock)
        row(name, f"{seconds:.1f}", f"{tracemalloc.get_traced_memory()[1] / 1e9:.2f}")
        tracemalloc.stop()


def gain(run, repeats, one_thread=None):
    one_thread = one_thread or best_time(partial(run, n_jobs=1), repeats)
    return f"{one_thread / best_time(partial(run, n_jobs=2), repeats):.2f}×"


def header(*names):
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="time one thread by CPU time, on a busy machine")
    parser.add_argument("--large", type=int, nargs="?", const=50_000, help="run only so many cells × 15,000 genes")
    parser.add_argument("--source", default="pbmc_zheng", help="the data set that --large draws from")
    options = parser.parse_args()
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    clock = time.process_time if options.cpu else time.perf_counter
    for call in CALLS.values():  # Compile, or load the kernels.
        call(scp.datasets.entropy_sorting_synthetic())
    if options.large:
        at_scale(options.source, options.large, clock)
    else:
        against_the_originals(clock)
        on_real_data(clock)


if __name__ == "__main__":
    main()
