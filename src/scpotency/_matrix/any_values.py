"""Matrices for methods that take any non-negative values, ATAC peaks and on/off states among them."""

from contextlib import suppress

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.blocks.block import Block
from .blocks import map_blocks
from .choice import choose_matrix
from .containers import sample_rows
from .expression import Expression
from .scale import Scale, UnreadableError, infer_scale
from .source import Source, layer_names, select_matrix

_TARGET_SUM = 1e4
_CELLS_FOR_SCALE = 64  # Each costs a sort, which would take a third of the time on a small set.
_LARGEST_USUAL_LOG = 18  # log2 of a quarter of a million. It decides only where nothing else shows the scale.


def choose_unscaled(adata: AnnData) -> Source:
    """Return `X`, unless it is empty or scaled gene by gene: then the counts or `raw` that a score would read."""
    if isinstance(adata, AnnData) and adata.X is None:
        return choose_matrix(adata, layer=None, use_raw=None, stated=None).source
    source = select_matrix(adata)
    if adata.raw is None and not layer_names(adata):
        return source
    is_marked = {"mean", "std"} <= set(source.var.columns)  # By sc.pp.scale, which need not centre.
    if is_marked or (sample_rows(source.matrix).data < 0).any():
        with suppress(ValueError):  # With nothing better, reading X will tell whether it serves.
            return choose_matrix(adata, layer=None, use_raw=None, stated=None).source
    return source


def as_expression(source: Source) -> Expression:
    """Read all columns. Linear values and logged counts are normalised; other logarithms and small values are kept."""
    sample = sample_rows(source.matrix)
    scale = _scale_of(source, sample)
    needs_normalising = scale.base is None or _are_whole(scale.base**sample.data)
    target_sum = _TARGET_SUM if needs_normalising else None
    return Expression(source, scale, np.ones(len(source.var), bool), target_sum, sample)


def _scale_of(source: Source, sample: sparse.csr_array) -> Scale:
    few_cells = sample[:: 1 + sample.shape[0] // _CELLS_FOR_SCALE]
    if few_cells.nnz and ((sample.data > 0) & np.isfinite(sample.data)).all():  # Reading the blocks names bad values.
        with suppress(UnreadableError):
            return infer_scale(few_cells, source.name, recorded_base=None, marked_scaled=False)
    largest = max(map_blocks(source.matrix, _largest_value, n_jobs=1))
    return Scale(None if largest > _LARGEST_USUAL_LOG else np.e)


def _largest_value(block: Block) -> float:
    return float(block.data.max(initial=0))


def _are_whole(values: np.ndarray) -> bool:
    return np.allclose(values, np.rint(values), rtol=1e-5)
