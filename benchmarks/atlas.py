"""From a file on disk to scores: time and peak memory as cells grow, and on dask workers."""

import argparse
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from _tools import distinct_cells

import scpotency as scp

PIECE = 20_000
WAYS = {"backed": "backed", "lazy": "`read_lazy`", "1": "one dask worker", "2": "two dask workers"}
CALLS = {
    "alone": ("potency", lambda adata: scp.tl.potency(adata, n_steps=0)),
    "smoothed": ("potency", scp.tl.potency),
    "entropy": ("signalling_entropy", lambda adata: (scp.tl.signalling_entropy(adata), scp.tl.potency_states(adata))),
}


def write(path, n_cells):
    """Write blood cells, a piece at a time."""
    piece = distinct_cells("pbmc_zheng", PIECE)
    piece.X.indptr = piece.X.indptr.astype(np.int64)
    piece.write_h5ad(path)
    with h5py.File(path, "a") as file:
        matrix = anndata.io.sparse_dataset(file["X"])
        obs = [piece.obs]
        for seed in range(1, n_cells // PIECE):
            piece = distinct_cells("pbmc_zheng", PIECE, seed)
            matrix.append(piece.X)
            obs.append(piece.obs)
        anndata.io.write_elem(file, "obs", pd.concat(obs, ignore_index=True).rename(index=str))
    with open(path, "rb+") as file:  # Or the first call would be timed against the write-back.
        os.fsync(file.fileno())


def measure(path, call, way):
    score, compute = CALLS[call]
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".* too few to score")
    if way.isdigit():
        from distributed import Client

        client = Client(n_workers=int(way), threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        client.run(lambda: getattr(scp.tl, score)(scp.datasets.intestine(), n_jobs=1))
    start = time.perf_counter()
    adata = anndata.read_h5ad(path, backed="r") if way == "backed" else anndata.experimental.read_lazy(path)
    compute(adata)
    seconds = time.perf_counter() - start
    peak = "" if way.isdigit() else f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f}"
    last = anndata.read_h5ad(path, backed="r")[adata.n_obs - 100 :].to_memory()
    getattr(scp.tl, score)(last)
    np.testing.assert_array_equal(np.asarray(adata.obs[score])[-100:], last.obs[score])
    print(f"| {adata.n_obs:,} | {call} | {WAYS[way]} | {seconds:.1f} | {peak} |", flush=True)
    if way.isdigit():
        client.shutdown()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[100_000, 1_000_000], help="6 kB of disk a cell")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    parser.add_argument("--step", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        path, *step = options.step
        return measure(path, *step) if step else write(path, options.cells[0])
    print("| Cells | Call | Read as | Seconds | Peak GiB |\n|--:|---|---|--:|--:|", flush=True)
    for n_cells in options.cells:
        with tempfile.TemporaryDirectory() as folder:
            for step in [(), *product(options.calls, options.ways)]:  # A process each, for its own peak.
                arguments = ["--cells", str(n_cells), "--step", str(Path(folder) / "cells.h5ad"), *step]
                subprocess.run([sys.executable, __file__, *arguments], check=True)


if __name__ == "__main__":
    main()
