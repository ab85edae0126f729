"""Keep some cells and genes of an object whose matrices may be on disk."""

from collections.abc import Iterator

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._utils import Message, Remedy, logger
from .stores import SLOTS, layers_of
from .workspace import Matrix, Workspace, indptr_of

_EMPTY_DROPLET = 20  # Genes.


def without_empty_droplets(adata: AnnData, workspace: Workspace, min_detected: int | None) -> AnnData:
    """Leave out empty droplets, which would otherwise decide the states and the root."""
    detected = np.diff(indptr_of(adata.X))
    empty = np.count_nonzero(detected < _EMPTY_DROPLET)
    if min_detected is None and 3 * empty > len(detected) and adata.n_vars > 50 * _EMPTY_DROPLET:
        cause = (
            f"{empty:,} of the {len(detected):,} barcodes have fewer than {_EMPTY_DROPLET} genes, as in a raw matrix."
        )
        remedy = Remedy("Or keep only the cells, for example with {min_detected}.", min_detected=200)
        raise ValueError(Message(cause, "Use the filtered matrix.", remedy))
    keep = detected >= (min_detected or 0)
    if not keep.any():
        cause = f"No barcode has {min_detected} genes; the most is {detected.max():,}."
        raise ValueError(Message(cause, Remedy("Lower {min_detected}.")))
    if keep.all():
        return adata
    logger.info(f"Kept the {keep.sum():,} of {len(keep):,} barcodes that have {min_detected} genes or more.")
    return subset(adata, keep, np.ones(adata.n_vars, dtype=bool), workspace)


def subset(
    adata: AnnData, cells: np.ndarray, genes: np.ndarray, workspace: Workspace, raw_genes: np.ndarray | None = None
) -> AnnData:
    """Return the cells and genes that the masks mark. The matrices of `adata` are used up."""

    def cut(matrix: Matrix, columns: np.ndarray) -> Matrix:
        return workspace.stack(_kept_blocks(workspace.rows(matrix), cells, columns))

    kept = AnnData(**{slot: getattr(adata, slot) for slot in SLOTS})[cells, genes].copy()
    parts = {slot: getattr(kept, slot) for slot in SLOTS}
    if adata.raw is not None and raw_genes is not None:
        parts["raw"] = {"X": cut(adata.raw.X, raw_genes), "var": adata.raw.var[raw_genes]}
    layers = {name: cut(layer, genes) for name, layer in layers_of(adata).items()}
    return AnnData(None if adata.X is None else cut(adata.X, genes), layers=layers, **parts)


def _kept_blocks(
    blocks: Iterator[sparse.csr_matrix], rows: np.ndarray, columns: np.ndarray
) -> Iterator[sparse.csr_matrix]:
    for block in blocks:
        kept, rows = block[rows[: block.shape[0]]], rows[block.shape[0] :]
        yield kept if columns.all() else kept[:, columns]
