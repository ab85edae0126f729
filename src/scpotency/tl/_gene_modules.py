"""Cluster genes by their entropy sort scores."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._core.sorting.dependence import NO_STRUCTURE
from .._core.sorting.pairs import PairScorer, ess_matrix
from .._matrix import Mask
from .._results import store
from .._sorting import (
    MIN_CELLS_ADJUSTED,
    SortingOptions,
    Threshold,
    cluster_genes,
    embed_genes,
    of_all_genes,
    on_measured_genes,
    read_genes,
    sorting_source,
    source_records,
    weigh_adjusted,
)
from .._utils import Seed, check_counts, integer_seed, logger, warn

_FEWEST_GENES, _MOST_GENES = 10, 8000


def gene_modules(
    adata: AnnData,
    *,
    mask_var: Mask = "esfw_selected",
    n_modules: int | None = None,
    min_size: int = 50,
    n_neighbors: int = 20,
    flavor: Literal["binary", "continuous", "cesfw"] = "continuous",
    layer: str | None = None,
    use_raw: bool | None = None,
    threshold: Threshold = 0,
    percentile: float = 97.5,
    key_added: str = "gene_module",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Group the selected genes into modules: embed the rows of their ESS matrix with UMAP, and cluster that.

    Parameters
    ----------
    adata
        Cells × genes, usually after :func:`~scpotency.pp.esfw`.
    mask_var
        From 10 to 8,000 genes: a boolean array, a column of `var`, or `None` for all.
    n_modules
        Make so many modules with k-means. By default HDBSCAN finds their number, and may leave genes out; there are
        none if no two genes depend on each other beyond sequencing depth.
    min_size
        The smallest module that HDBSCAN makes.
    n_neighbors
        Neighbours of a gene in the UMAP.
    flavor
        The ESS to use, as in :func:`~scpotency.tl.entropy_sort_scores`. It is signed by expression.
    {sorting_matrix}
    {key_prefix}
    rng
        Seed or generator.
    {n_jobs}
    {copy}

    {returns_and_sets}

    `var["gene_module"]`
        `"M1"` for the largest module, and so on; missing for other genes.
    `varm["gene_module_umap"]`
        The genes' coordinates; NaN for genes that were not chosen.
    `uns["gene_module"]`
        Whether the genes have any structure beyond sequencing depth (`has_structure`), and the parameters.

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata, n_top_genes=500)
    >>> scp.tl.gene_modules(adata, n_modules=5)  # doctest: +SKIP
    """
    options = SortingOptions(flavor, threshold, percentile, n_jobs)
    check_counts(n_modules=n_modules)
    check_counts(2, min_size=min_size, n_neighbors=n_neighbors)
    source = sorting_source(adata, layer, use_raw)
    if isinstance(mask_var, str) and mask_var == "esfw_selected" and mask_var not in source.var:
        raise KeyError("adata.var has no 'esfw_selected'. Run scp.pp.esfw first, or choose genes with mask_var.")
    sources = source_records(adata, key_added, layer, mask_var)
    source = on_measured_genes(adata, source, n_jobs=n_jobs)
    mask = source.chosen(mask_var)
    if mask.sum() > _MOST_GENES:
        raise ValueError(f"mask_var has {mask.sum():,} genes, and the limit is {_MOST_GENES:,}. Run scp.pp.esfw.")
    genes, prepared = read_genes(source, mask, options, min_cells=1)
    n_needed = max(_FEWEST_GENES, n_modules or 0)
    if len(genes) < n_needed:
        raise ValueError(f"mask_var has {len(genes)} genes that vary, but {n_needed} are needed. Choose more.")

    seed = integer_seed(rng)
    ess = ess_matrix(PairScorer(prepared, flavor=options.code, by_expression=True), n_jobs=n_jobs)
    points = embed_genes(ess, n_neighbors, seed)
    modules = cluster_genes(points, n_modules, min_size, seed)
    # Depth alone would group genes by their means. The default ESFW tells what they share beyond it.
    weighed = weigh_adjusted(source, mask, None, None, min_cells=MIN_CELLS_ADJUSTED, n_jobs=n_jobs)
    has_structure = weighed is not None and weighed.has_structure
    if not has_structure and n_modules is None:
        modules[:] = -1
    n_found = modules.max() + 1
    if not has_structure:
        warn(f"{NO_STRUCTURE} {'Do not rely on these modules' if n_found else 'There are no modules'}.")
    elif n_found == 0:
        warn(f"HDBSCAN found no modules of {min_size} genes. Lower min_size, or give n_modules.")
    logger.info("Put %s of %s genes into %s modules.", (modules >= 0).sum(), len(genes), n_found)

    names = pd.Index([f"M{number + 1}" for number in range(max(1, n_found))])
    var = {key_added: pd.Categorical.from_codes(of_all_genes(modules, genes, adata.n_vars, -1), names)}
    varm = {f"{key_added}_umap": of_all_genes(points, genes, adata.n_vars)}
    params: dict[str, object] = {"n_modules": n_modules, "min_size": min_size, "n_neighbors": n_neighbors}
    params |= {"flavor": flavor, **source.arguments}
    results = {"has_structure": has_structure}
    return store(adata, key_added, "gene_modules", params, results, sources=sources, copy=copy, var=var, varm=varm)
