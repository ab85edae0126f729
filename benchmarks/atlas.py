"""From a file on disk to scores and states: time and peak memory as cells grow, and on dask workers."""

import argparse
import logging
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import h5py
import numpy as np
from _tools import resampled

import scpotency as scp

PIECE = 20_000
WAYS = {"backed": "backed", "lazy": "`read_lazy`", "1": "one dask worker", "2": "two dask workers"}


def write(path, n_cells):
    """Repeat a piece of resampled blood cells, about 700 genes each."""
    piece = resampled("pbmc_zheng", PIECE)
    piece.X.indptr = piece.X.indptr.astype(np.int64)
    piece.write_h5ad(path)
    with h5py.File(path, "a") as file:
        matrix = anndata.io.sparse_dataset(file["X"])
        for _ in range(n_cells // PIECE - 1):
            matrix.append(piece.X)
        obs = piece.obs.iloc[np.arange(matrix.shape[0]) % PIECE].reset_index(drop=True).rename(index=str)
        anndata.io.write_elem(file, "obs", obs)


def measure(path, way):
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    if way.isdigit():
        from distributed import Client

        client = Client(n_workers=int(way), threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        client.run(lambda: scp.tl.signalling_entropy(scp.datasets.intestine(), n_jobs=1))
    start = time.perf_counter()
    adata = anndata.read_h5ad(path, backed="r") if way == "backed" else anndata.experimental.read_lazy(path)
    scp.tl.signalling_entropy(adata)
    scp.tl.potency_states(adata)
    seconds = time.perf_counter() - start
    scores = np.asarray(adata.obs["signalling_entropy"])
    np.testing.assert_array_equal(scores[-PIECE:], scores[:PIECE])
    peak = "" if way.isdigit() else f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f}"
    print(f"| {adata.n_obs:,} | {WAYS[way]} | {seconds:.1f} | {peak} |", flush=True)
    if way.isdigit():
        client.shutdown()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[100_000, 1_000_000], help="6 kB of disk a cell")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        path, step = options.step
        return write(path, options.cells[0]) if step == "write" else measure(path, step)
    print("| Cells | Read as | Seconds | Peak GiB |\n|--:|---|--:|--:|", flush=True)
    for n_cells in options.cells:
        with tempfile.TemporaryDirectory() as folder:
            for step in ["write", *options.ways]:  # A process each, for its own peak.
                arguments = ["--cells", str(n_cells), "--step", str(Path(folder) / "cells.h5ad"), step]
                subprocess.run([sys.executable, __file__, *arguments], check=True)


if __name__ == "__main__":
    main()
