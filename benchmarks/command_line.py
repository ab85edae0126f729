"""Time and peak memory of whole commands, from the start of Python, on small and large inputs."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TABLE_CELLS = 10_000


def write_inputs(folder, n_cells):
    import scipy.io
    from _tools import distinct_cells

    import scpotency as scp

    scp.datasets.intestine().write_h5ad(folder / "small.h5ad")
    adata = distinct_cells("pbmc_zheng", n_cells)
    adata.write_h5ad(folder / "large.h5ad")
    (folder / "10x").mkdir()
    scipy.io.mmwrite(folder / "10x" / "matrix.mtx", adata.X.T.astype("int32"))
    (folder / "10x" / "genes.tsv").write_text("\n".join(adata.var_names))
    (folder / "10x" / "barcodes.tsv").write_text("\n".join(adata.obs_names))
    by_gene = adata[:TABLE_CELLS].X.T.tocsr().astype("int32")
    with (folder / "table.csv").open("w") as file:
        print("gene", *adata.obs_names[:TABLE_CELLS], sep=",", file=file)
        for gene, row in zip(adata.var_names, by_gene, strict=True):
            print(gene, str(row.toarray()[0].tolist())[1:-1].replace(" ", ""), sep=",", file=file)


def measure(folder, command, kernels):
    """Return seconds, CPU seconds and peak GiB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "scpotency", *command.split(), "--quiet"],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder / kernels)},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: scpotency {command}")
    peak = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=200_000)
    n_cells = parser.parse_args().cells
    run, select = "run {} -fo out.h5ad --report out.html --table out.csv".format, "select-genes {} -fo out.h5ad".format
    cases = [
        ("`demo`, first run", "demo", "demo-kernels"),
        ("`demo`", "demo", "demo-kernels"),
        ("`run`, 668 cells, first run", run("small.h5ad"), "kernels"),
        ("`run`, 668 cells", run("small.h5ad"), "kernels"),
        ("`select-genes`, 668 cells, first run", select("small.h5ad"), "kernels"),
        ("`select-genes`, 668 cells", select("small.h5ad"), "kernels"),
        (f"`run`, CSV of {min(n_cells, TABLE_CELLS):,} cells", run("table.csv"), "kernels"),
        (f"`run`, .h5ad of {n_cells:,} cells on disk", run("large.h5ad --memory 0"), "kernels"),
        (f"`run`, 10x folder of {n_cells:,} cells on disk", run("10x --memory 0"), "kernels"),
        (
            f"`select-genes`, binary, {n_cells:,} cells on disk",
            select("large.h5ad --flavor binary --memory 0"),
            "kernels",
        ),
    ]
    with tempfile.TemporaryDirectory() as name:
        # In a process of its own: a child's peak memory starts at its parent's.
        writer = multiprocessing.Process(target=write_inputs, args=(Path(name), n_cells))
        writer.start()
        writer.join()
        print("| Command | Seconds | CPU seconds | Peak GiB |\n|---|--:|--:|--:|")
        for label, command, kernels in cases:
            print("| {} | {:.1f} | {:.1f} | {:.2f} |".format(label, *measure(Path(name), command, kernels)), flush=True)


if __name__ == "__main__":
    main()
