"""Give values to the entries that FFAVES turned on."""

import numpy as np
from anndata import AnnData
from scipy import sparse
from threadpoolctl import threadpool_limits

from .._core.geometry.nearest import neighbor_distances
from .._core.sorting.columns import fill_values
from .._results.old import record
from .._results.writing import writable
from .._sorting.corrections import ffaves_source, sparse_layer
from .._sorting.reading import count_nonzero, read_columns
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed, integer_seed

__all__ = ["ffaves_impute"]

_N_COMPONENTS = 20


@shared_parameters
def ffaves_impute(
    adata: AnnData,
    *,
    layer: str | None = None,
    n_neighbors: int = 30,
    use_rep: str | None = None,
    ffaves_key: str = "ffaves",
    key_added: str = "ffaves_imputed",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Fill the false zeros that :func:`~scpotency.pp.ffaves` found, and leave every other value alone.

    An entry that was turned on gets the gene's mean in the nearest cells where it is observed and confirmed on. Its
    mean in all such cells counts as one more neighbour.

    Parameters
    ----------
    adata
        The object that FFAVES ran on, in memory.
    layer
        The values; by default the matrix that FFAVES read. Normalised values suit best.
    n_neighbors
        How many cells to look at.
    use_rep
        The `obsm` entry in which cells are near. By default, components of the corrected genes' on/off states.
    ffaves_key
        The `key_added` of FFAVES.
    {key_added}
    rng
        Seed or generator for those components.
    {n_jobs}
    {copy}

    Returns
    -------
    Sets the following, in a copy if `copy=True`.

    `layers["ffaves_imputed"]`
        The filled matrix, in floating point; sparse if the input is.
    `uns["ffaves_imputed"]`
        `n_filled`, and the parameters.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_impute(adata)
    """
    check_counts(n_neighbors=n_neighbors)
    source = ffaves_source(adata, ffaves_key, layer, needed_by="pp.ffaves_impute")
    if use_rep is not None and use_rep not in adata.obsm:
        raise KeyError(f"use_rep={use_rep!r} is not in adata.obsm, which has: {', '.join(adata.obsm) or 'nothing'}.")
    n_nonzero = count_nonzero(source, needed_by="pp.ffaves_impute", n_jobs=n_jobs)
    turned_on = sparse_layer(adata, f"{ffaves_key}_corrections") > 0
    genes = np.unique(turned_on.indices)
    gaps = turned_on[:, genes].tocsc()
    filled = np.full(gaps.nnz, np.nan)
    if gaps.nnz and adata.n_obs > 1:
        on = sparse_layer(adata, ffaves_key)[:, genes]
        points = _components(on, rng) if use_rep is None else np.asarray(adata.obsm[use_rep], dtype=np.float32)
        if not np.isfinite(points).all():
            raise ValueError(f"adata.obsm[{use_rep!r}] has missing or infinite values. Pass another use_rep.")
        graph = neighbor_distances(points, min(n_neighbors, adata.n_obs - 1), n_jobs=n_jobs)
        filled = fill_values(read_columns(source, genes, n_nonzero, n_jobs=n_jobs), on.tocsc() - gaps, gaps, graph)
    known = ~np.isnan(filled)
    if not known.all():
        warn(f"{(~known).sum():,} entries were left alone: no cell has a confirmed value of their gene.")
    cells, columns = gaps.indices[known], np.repeat(genes, np.diff(gaps.indptr))[known]
    imputed = _replaced(source.matrix, cells, columns, filled[known])
    logger.info("Filled %s entries of %s, in %s genes.", len(cells), source.name, len(genes))

    adata = writable(adata, copy=copy)
    adata.layers[key_added] = imputed
    layer = layer or adata.uns[ffaves_key]["params"].get("layer")
    params = {"layer": layer, "n_neighbors": n_neighbors, "use_rep": use_rep, "ffaves_key": ffaves_key}
    adata.uns[key_added] = record(params, n_filled=len(cells))
    return adata if copy else None


def _components(on: sparse.csr_array, rng: Seed) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    seed = integer_seed(rng)
    with threadpool_limits(1):  # Sums over threads round differently, which would change neighbours.
        left, sizes, _ = randomized_svd(
            on.astype(np.float32), min(_N_COMPONENTS, *on.shape), n_iter=3, random_state=seed
        )
    return left * sizes


def _replaced(
    matrix: np.ndarray | sparse.spmatrix, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> np.ndarray | sparse.csr_matrix:
    dtype = np.result_type(matrix.dtype, np.float32)  # Wide enough to keep the other values exactly.
    if not sparse.issparse(matrix):
        dense = np.array(matrix, dtype=dtype)
        dense[rows, columns] = values
        return dense
    old = sparse.csr_matrix(matrix, dtype=dtype, copy=True)
    new = sparse.csr_matrix((values, (rows, columns)), shape=matrix.shape, dtype=dtype)
    return old - old.multiply(new > 0) + new
