"""CPU time and peak memory of `scp.read` in each format."""

import argparse
import logging
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io
from _tools import resampled
from every_function import measure

import scpotency as scp

HTSEQ_CELLS = 200


def write_inputs(folder, n_cells):
    """Write each format, and return their paths."""
    adata = resampled("pbmc_zheng", n_cells)
    counts = adata.X.astype(np.int32)
    adata.write_h5ad(folder / "a.h5ad")

    (folder / "10x").mkdir()
    scipy.io.mmwrite(folder / "10x" / "matrix.mtx", counts.T)
    (folder / "10x" / "genes.tsv").write_text("\n".join(adata.var_names))
    (folder / "10x" / "barcodes.tsv").write_text("\n".join(adata.obs_names))

    with h5py.File(folder / "a.loom", "w") as file:
        matrix = file.create_dataset("matrix", adata.shape[::-1], "f4", chunks=(64, 64), compression=2)
        for start in range(0, n_cells, 640):
            matrix[:, start : start + 640] = counts[start : start + 640].T.toarray()
        file["row_attrs/Gene"], file["col_attrs/CellID"] = list(adata.var_names), list(adata.obs_names)

    with (folder / "wide.csv").open("w") as file:
        print("gene", *adata.obs_names, sep=",", file=file)
        for gene, row in zip(adata.var_names, counts.T.tocsr(), strict=True):
            print(gene, str(row.toarray()[0].tolist())[1:-1].replace(" ", ""), sep=",", file=file)

    entries = counts.tocoo()
    long = {"gene": adata.var_names[entries.col], "cell": adata.obs_names[entries.row], "count": entries.data}
    pd.DataFrame(long).to_csv(folder / "long.tsv", sep="\t", index=False)

    (folder / "htseq").mkdir()
    for cell, row in enumerate(counts[:HTSEQ_CELLS]):
        pd.Series(row.toarray()[0], adata.var_names).to_csv(folder / "htseq" / f"{cell}.txt", sep="\t", header=False)
    return {
        ".h5ad": folder / "a.h5ad",
        "Matrix folder": folder / "10x",
        "Loom": folder / "a.loom",
        "Wide table": folder / "wide.csv",
        "Long table": folder / "long.tsv",
        f"{HTSEQ_CELLS} HTSeq files": folder / "htseq",
        "Two samples": [folder / "a.h5ad", folder / "10x"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=10_000)
    n_cells = parser.parse_args().cells
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        print("| Input | CPU seconds | Growth in MB |\n|---|--:|--:|")
        for label, path in write_inputs(Path(folder), n_cells).items():
            seconds, megabytes = measure(partial(scp.read, path), time.process_time)
            print(f"| {label} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
