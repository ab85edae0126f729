"""Time and peak memory of every public function at three sizes, beside scanpy's own steps.

Kernels are compiled before the clock starts. Plots are timed up to the finished image.
"""

import argparse
import io
import logging
import sys
import tempfile
import threading
import time
import warnings
from functools import partial
from importlib.util import find_spec
from itertools import chain

import anndata
import matplotlib.pyplot as plt
import numpy as np
import psutil
import scanpy as sc
from _tools import distinct_cells

import scpotency as scp

BY_LABEL = {"groupby": "label"}
# In an order in which each step finds what it needs.
STEPS = {
    "pp.map_genes": {},
    "pp.recipe_landscent": {"min_genes": 500, "max_mito": 0.5},
    "tl.signalling_entropy": {},
    "tl.ccat": {},
    "tl.expression_entropy": {},
    "tl.potency": {},
    "tl.explain_potency": BY_LABEL,
    "tl.potency_states": {},
    "tl.potency_heterogeneity": BY_LABEL,
    "tl.cell_cycle_scores": {},
    "tl.pluripotency_score": {},
    "tl.potency_diagnostics": {},
    "tl.compare_potency": BY_LABEL,
    "tl.decompose_potency": {"groupby": "is_treated", "within": "label"},
    "tl.regulated_heterogeneity": BY_LABEL,
    "tl.network_permutation_test": {**BY_LABEL, "group": "Ductal"},
    "tl.local_entropy": {"genes": ["Sox9", "Actb"]},
    "tl.rank_genes_entropy": {},
    "tl.rank_genes_potency": {},
    "tl.enrichment": {},
    "tl.potency_signature": {},
    "tl.score_signature": {},
    "tl.signature_test": {**BY_LABEL, "group": "Ductal"},
    "tl.signature_survival": {},
    "pp.random_matrix_genes": {},
    "tl.coexpression_clusters": {},
    "tl.landmarks": {},
    "tl.landmark_graph": {},
    "tl.potency_root": {},
    "tl.potency_pseudotime": {},
    "tl.potency_kernel": {},
    "tl.scent": {},
    "tl.landscent": {},
    "pp.ffaves": {},
    "pp.ffaves_thresholds": {},
    "pp.ffaves_impute": {},
    "pp.esfw": {},
    "tl.entropy_sort_scores": {"genes": ["Sox9", "Spp1", "Chga"]},
    "tl.gene_modules": {},
    "tl.rank_genes_entropy_sort": BY_LABEL,
    "tl.combinatorial_markers": BY_LABEL,
}
VIEW_OPTIONS = {
    "gene_trends": {"genes": ["Sox9", "Spp1", "Chga"]},
    "entropy_sort_curve": {"gene": "Sox9", "partner": "Spp1"},
    "esfw_accuracy": {"truth": "esfw_selected"},
    "ffaves_accuracy": {"truth": "ffaves"},
}


def measure(function, clock):
    """Return the seconds taken and the megabytes by which the process grew at most."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = clock()
    try:
        function()
    finally:
        done.set()
    seconds = clock() - start
    watcher.join()
    return seconds, (max(sizes) - sizes[0]) / 1e6


def draw(plot):
    plot()
    plt.gcf().savefig(io.BytesIO(), format="png")
    plt.close("all")


def scanpy_steps(counts):
    adata = counts.copy()
    yield "sc.pp.normalize_total, log1p", lambda: (sc.pp.normalize_total(adata), sc.pp.log1p(adata))
    yield "sc.pp.highly_variable_genes", partial(sc.pp.highly_variable_genes, adata, n_top_genes=2000)
    yield "sc.tl.score_genes", partial(sc.tl.score_genes, adata, adata.var_names[:100])
    yield "sc.pp.pca", partial(sc.pp.pca, adata)
    yield "sc.pp.neighbors", partial(sc.pp.neighbors, adata, transformer="pynndescent")
    yield "sc.tl.umap", partial(sc.tl.umap, adata)
    yield "sc.tl.rank_genes_groups", partial(sc.tl.rank_genes_groups, adata, "label", method="wilcoxon")
    yield "sc.pl.umap", partial(draw, partial(sc.pl.umap, adata, color="label", show=False))


def our_steps(counts):
    adata = counts.copy()
    adata.obs["time"] = np.random.default_rng(0).exponential(size=adata.n_obs)
    adata.obs["event"] = True
    adata.obs["is_treated"] = np.arange(adata.n_obs) % 2 == 0
    with tempfile.TemporaryDirectory() as folder:
        counts.write_h5ad(f"{folder}/counts.h5ad")
        yield "read", partial(scp.read, f"{folder}/counts.h5ad")
    holders = {}  # Each workflow keeps an object of its own, as it would replace the other's results.
    for name, options in STEPS.items():
        if name == "tl.potency_kernel" and not find_spec("cellrank"):
            continue
        fresh = anndata.AnnData(adata.X, obs=adata.obs[["label"]], var=adata.var[[]])
        step = getattr(getattr(scp, name[:2]), name[3:])
        if name in ("tl.scent", "tl.landscent"):  # Timed from nothing, as a user would run them.
            yield name, partial(step, fresh)
            holders[name[3:]] = fresh
        else:
            yield name, partial(step, adata, **options)
    for name in scp.get.__all__:
        yield f"get.{name}", partial(getattr(scp.get, name), holders.get(name, adata), **VIEW_OPTIONS.get(name, {}))
    for name in scp.pl.__all__:
        yield (
            f"pl.{name}",
            partial(draw, partial(getattr(scp.pl, name), holders.get(name, adata), **VIEW_OPTIONS.get(name, {}))),
        )


def run(n_cells, clock):
    counts = distinct_cells("pancreas_bastidas", n_cells)
    results = {}
    for name, step in chain(scanpy_steps(counts), our_steps(counts)):
        results[name] = measure(step, clock)
        print(f"{n_cells:,} cells, {name}: {results[name][0]:.2f} s", file=sys.stderr)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=20_000, help="the largest size; the others are 1/10 and 1/100")
    parser.add_argument("--cpu", action="store_true", help="count CPU time over all threads, on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    public = {f"{module}.{name}" for module in ("pp", "tl") for name in getattr(scp, module).__all__}
    if public != set(STEPS):
        raise SystemExit(f"STEPS and the public functions differ in {public ^ set(STEPS)}.")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    warnings.simplefilter("ignore")
    plt.switch_backend("Agg")
    sizes = [options.cells // 100, options.cells // 10, options.cells]
    _, small, medium, large = (run(n_cells, clock) for n_cells in (sizes[0], *sizes))
    print("| Function | " + " | ".join(f"{n:,} cells, s" for n in sizes) + " | Growth, last tenfold | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (seconds, megabytes) in large.items():
        times = f"{small[name][0]:.2f} | {medium[name][0]:.2f} | {seconds:.2f}"
        print(f"| `{name}` | {times} | {seconds / medium[name][0]:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
