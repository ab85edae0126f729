"""The speed of FFAVES and ESFW.

python benchmarks/entropy_sorting.py [small] [real] [large] [deep] [--cpu] [--authors]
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
DEFAULTS = "FFAVES", "ESFW"
CALLS = {
    "FFAVES": scp.pp.ffaves,
    "FFAVES, original=True": partial(scp.pp.ffaves, original=True),
    "ESFW": scp.pp.esfw,
    "Binary ESFW": partial(scp.pp.esfw, flavor="binary"),
    "Continuous ESFW": partial(scp.pp.esfw, flavor="continuous"),
}


def against_the_originals(clock):
    folder = shared_folder() / "reference" / "entropy-sorting"
    reference, stored = np.load(folder / "synthetic.npz"), json.loads((folder / "timings.json").read_text())
    values, on, corrected = reference["X"], reference["B"], reference["default_corrected"]
    cases = {
        "FFAVES": (on, "ffaves", None),
        "FFAVES, original=True": (on, "ffaves", partial(plainly.ffaves, original=True)),
        "ESFW": (values, "esfs", None),
        "Binary ESFW": (corrected, "esfw", plainly.binary_weights),
        "Continuous ESFW": (values, "esfs", plainly.continuous_weights),
    }
    header("1,200 × 1,519", "One thread, s", "Original (stored)", "Plain NumPy", "Gain of two threads")
    for name, (matrix, program, plain) in cases.items():
        run = partial(CALLS[name], anndata.AnnData(matrix.astype(np.float32)))
        seconds = best_time(partial(run, n_jobs=1), 7, clock)
        with threadpool_limits(1):
            over_plain = f"{best_time(partial(plain, matrix), 1, clock) / seconds:.0f}×" if plain else ""
        original = stored["synthetic"][program]["original_cpu_s"]
        row(name, f"{seconds:.3f}", f"{original / seconds:.0f}×", over_plain, gain(run, 7, clock))


def on_real_data(clock):
    adata = anndata.read_h5ad(shared_folder() / "data" / "pbmc_zheng.h5ad")
    header(f"pbmc_zheng, {adata.n_obs:,} × {adata.n_vars:,}", "One thread, s", "Gain of two threads")
    for name in DEFAULTS:
        call = CALLS[name]
        row(name, f"{best_time(partial(call, adata, n_jobs=1), 2, clock):.2f}", gain(partial(call, adata), 2, clock))


def at_scale(source, n_cells, names, clock):
    """Resampled cells, thinned so that no two are the same."""
    adata = resampled(source, n_cells)
    adata = adata[:, np.sort(np.argsort(-adata.X.getnnz(axis=0), kind="stable")[:LARGE_GENES])].copy()
    counts = np.random.default_rng(0).binomial(np.ceil(adata.X.data).astype(np.int64), 0.8).astype(np.float32)
    adata.X = sparse.csr_matrix((counts, adata.X.indices, adata.X.indptr), shape=adata.shape)
    adata.X.eliminate_zeros()
    density = adata.X.nnz / np.prod(adata.shape)
    title = f"{source}, {adata.n_obs:,} × {adata.n_vars:,}, {density:.0%} non-zero"
    header(title, "One thread, s", "Peak beyond the input, GB", "Gain of two threads")
    for name in names:
        run = partial(CALLS[name], adata)
        tracemalloc.start()  # It sees NumPy's and numba's arrays, the stored result among them.
        seconds = best_time(partial(run, n_jobs=1), 1, clock)
        peak = tracemalloc.get_traced_memory()[1] / 1e9
        tracemalloc.stop()
        row(name, f"{seconds:.1f}", f"{peak:.2f}", gain(run, 1, clock, seconds))


def gain(run, repeats, clock, one_thread=None):
    if clock is time.process_time:  # A busy machine has no second core to give.
        return ""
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
    parser.add_argument("parts", nargs="*", default=["small", "real", "large", "deep"])
    parser.add_argument("--authors", action="store_true", help="also time the authors' methods on large and deep cells")
    options = parser.parse_args()
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    clock = time.process_time if options.cpu else time.perf_counter
    for call in CALLS.values():  # Compile, or load the kernels.
        call(scp.datasets.entropy_sorting_synthetic())
    names = CALLS if options.authors else DEFAULTS
    parts = {
        "small": against_the_originals,
        "real": on_real_data,
        "large": partial(at_scale, "pbmc_zheng", 50_000, names),
        "deep": partial(at_scale, "embryo_deng", 5_000, names),
    }
    for name in options.parts:
        parts[name](clock)


if __name__ == "__main__":
    main()
