"""Time tl.potency against scanpy's PCA and neighbours on the same cells.

python benchmarks/potency_speed.py [N_CELLS ...]
"""

import logging
import sys
import time
from functools import partial

import scanpy as sc
from _tools import best_time, distinct_cells, extra_megabytes

import scpotency as scp


def scanpy_graph(adata):
    """Return the seconds that PCA and neighbours take, without the preparation, and the graph."""
    scratch = adata.copy()
    sc.pp.normalize_total(scratch, target_sum=1e4)
    sc.pp.log1p(scratch)
    sc.pp.highly_variable_genes(scratch, n_top_genes=2000)
    start = time.perf_counter()
    sc.pp.pca(scratch)
    sc.pp.neighbors(scratch)
    return time.perf_counter() - start, scratch.obsp["connectivities"]


def main():
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    warm_up = distinct_cells("pbmc_zheng", 9000)  # Enough for scanpy to compile its approximate search.
    first = best_time(partial(scp.tl.potency, scp.datasets.intestine()), repeats=1)
    scp.tl.potency_diagnostics(scp.tl.potency(warm_up, copy=True))
    scanpy_graph(warm_up)
    print(f"First call, on the demo data: {first:.1f} s\n")
    print("| Cells | Call | Seconds | Over PCA and neighbours | Extra MB |\n|--:|---|--:|--:|--:|")
    for n_cells in map(int, sys.argv[1:] or [10_000, 100_000]):
        adata = distinct_cells("pbmc_zheng", n_cells)
        baseline, adata.obsp["connectivities"] = scanpy_graph(adata)
        print(f"| {n_cells:,} | `sc.pp.pca`, `sc.pp.neighbors` | {baseline:.2f} | 1 | |")
        calls = {
            "`tl.potency`, from the cell alone": partial(scp.tl.potency, adata, n_steps=0),
            "`tl.potency`, the user's graph": partial(scp.tl.potency, adata, neighbors_key="neighbors"),
            "`tl.potency`, its own graph": partial(scp.tl.potency, adata),
            "`tl.explain_potency`": partial(scp.tl.explain_potency, adata, "label", group="CD34+"),
            "`tl.potency_diagnostics`": partial(scp.tl.potency_diagnostics, adata),
        }
        for name, call in calls.items():
            seconds = best_time(call, repeats=2)
            print(f"| {n_cells:,} | {name} | {seconds:.2f} | {seconds / baseline:.2f} | {extra_megabytes(call):.0f} |")


if __name__ == "__main__":
    main()
