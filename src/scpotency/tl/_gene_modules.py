"""Cluster genes by their entropy sort scores."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData

from .._core.sorting.pairs import PairScorer, map_rows
from .._matrix.source import select_matrix
from .._results.old import record
from .._results.writing import writable
from .._sorting.options import Mask, flavor_code, read_mask
from .._sorting.reading import Threshold, read_genes
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed, integer_seed

__all__ = ["gene_modules"]

_FEWEST_GENES, _MOST_GENES = 10, 8000
_MIN_DISTANCE = 0.1


@shared_parameters
def gene_modules(
    adata: AnnData,
    *,
    mask_var: Mask = "esfw_selected",
    n_modules: int | None = None,
    min_size: int = 50,
    n_neighbors: int = 20,
    flavor: Literal["binary", "continuous", "cesfw"] = "continuous",
    layer: str | None = None,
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
        Make so many modules with k-means. By default HDBSCAN finds their number, and may leave genes out.
    min_size
        The smallest module that HDBSCAN makes.
    n_neighbors
        Neighbours of a gene in the UMAP.
    flavor
        The ESS to use, as in :func:`~scpotency.tl.entropy_sort_scores`. It is signed by expression.
    layer
        The layer to read instead of `X`.
    threshold
        Binary: a gene is on above this number, one number for each gene, or column of `var`.
    percentile
        Otherwise: each gene is clipped at this percentile, and divided by it.
    key_added
        Name and prefix of the results.
    rng
        Seed or generator.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

    `var["gene_module"]`
        `"M1"` for the largest module, and so on; missing for other genes.
    `varm["gene_module_umap"]`
        The genes' coordinates; NaN for genes that were not chosen.
    `uns["gene_module"]`
        The parameters.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.pp.esfw(adata, n_top_genes=500)
    >>> scp.tl.gene_modules(adata, n_modules=5)  # doctest: +SKIP
    """
    code = flavor_code(flavor, percentile)
    check_counts(n_modules=n_modules)
    check_counts(2, min_size=min_size, n_neighbors=n_neighbors)
    source = select_matrix(adata, layer=layer)
    if isinstance(mask_var, str) and mask_var == "esfw_selected" and mask_var not in source.var:
        raise KeyError("adata.var has no 'esfw_selected'. Run scp.pp.esfw first, or choose genes with mask_var.")
    mask = read_mask(source.var, mask_var)
    if mask.sum() > _MOST_GENES:
        raise ValueError(
            f"mask_var has {mask.sum():,} genes, and the limit is {_MOST_GENES:,}. Select with scp.pp.esfw."
        )
    reading: dict[str, Any] = {"flavor": code, "threshold": threshold, "percentile": percentile}
    genes, prepared = read_genes(source, mask, **reading, min_cells=1, n_jobs=n_jobs)
    if len(genes) < (needed := max(_FEWEST_GENES, n_modules or 0)):
        raise ValueError(f"mask_var has {len(genes)} genes that vary, but {needed} are needed. Choose more.")

    scorer = PairScorer(prepared, flavor=code, by_expression=True)
    ess = map_rows(lambda rows: scorer.all_pairs(rows)[2].ess.astype(np.float32), np.arange(len(genes)), n_jobs=n_jobs)
    seed = integer_seed(rng)
    embedded = _embed(np.concatenate(list(ess)).reshape(len(genes), -1), min(n_neighbors, len(genes) - 1), seed)
    labels = _cluster(embedded, n_modules, min_size, seed)
    sizes = np.bincount(labels[labels >= 0])
    if len(sizes) == 0:
        warn(f"HDBSCAN found no modules of {min_size} genes. Lower min_size, or give n_modules.")
    logger.info("Put %s of %s genes into %s modules.", sizes.sum(), len(genes), len(sizes))
    codes, coordinates = np.full(adata.n_vars, -1), np.full((adata.n_vars, 2), np.nan, np.float32)
    codes[genes] = np.append(np.argsort(-sizes, kind="stable").argsort(), -1)[labels]
    coordinates[genes] = embedded

    adata = writable(adata, copy=copy)
    names = pd.Index([f"M{number + 1}" for number in range(max(1, len(sizes)))])
    adata.var[key_added] = pd.Categorical.from_codes(codes, names)
    adata.varm[f"{key_added}_umap"] = coordinates
    params = {
        "n_modules": n_modules,
        "min_size": min_size,
        "n_neighbors": n_neighbors,
        "flavor": flavor,
        "layer": layer,
    }
    adata.uns[key_added] = record(params)
    return adata if copy else None


def _embed(ess: np.ndarray, n_neighbors: int, seed: int) -> np.ndarray:
    scratch = AnnData(ess)
    sc.pp.neighbors(scratch, n_neighbors=n_neighbors, use_rep="X", random_state=seed)
    sc.tl.umap(scratch, min_dist=_MIN_DISTANCE, random_state=seed)
    return scratch.obsm["X_umap"]


def _cluster(points: np.ndarray, n_modules: int | None, min_size: int, seed: int) -> np.ndarray:
    if n_modules is not None:
        from sklearn.cluster import KMeans

        return KMeans(n_modules, n_init=10, random_state=seed).fit_predict(points)
    if len(points) < 2 * min_size:
        return np.full(len(points), -1)
    from hdbscan import HDBSCAN

    return HDBSCAN(min_cluster_size=min_size, core_dist_n_jobs=1).fit_predict(points)
