"""Find the cells' depth of sequencing, and the best way to tell what it does to a score."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._cells import DEPTH_COLUMNS
from .._core.blocks.block import ExpressionBlock
from .._core.blocks.library import count_units, library_facts
from .._core.scores.downsampling import Probes, choose_probes, score_counts
from .._core.stats.depth import Depth
from .._core.stats.replicates import Units
from .._genes import GeneOptions, on_shared_genes
from .._matrix import Expression, MatrixOptions, matrix_arguments, read_expression
from .._obs import Experiment
from .._results import Record, is_absolute, kind_of, obs_column, params_if_kept, score_kind
from .._utils import Message, Remedy, logger, warn
from .left_out import Rescoring

DepthKey: TypeAlias = str | Literal[False] | None  # None looks for the depth, and False ignores it.

_LARGEST_MISFIT = 0.25  # Of the score's standard deviation. Dropping rare genes since scoring stays below it.
_MOST_COUNTS = 2**30


def read_depth(
    adata: AnnData, experiment: Experiment, depth_key: DepthKey, n_comparisons: int
) -> tuple[Depth | None, str | None]:
    """Return the depth of the cells used, if it can be known, and the column of `obs` that tells it, if any."""
    if depth_key is False:
        return None, None
    score, cells = experiment.score, experiment.used
    errors = f"{score}_se"
    if depth_key is None and is_absolute(adata, score) and errors in adata.obs.columns:
        return Depth.of_potency(experiment.scores[cells], _numbers(adata, errors)[cells]), errors
    follows_depth = score_kind(adata, score) not in (None, "potency")
    if depth_key is None and follows_depth:
        if depth := _with_probes(adata, experiment, n_comparisons):
            return depth, None
        logger.info("No matrix of counts gives %r again, so the effect of depth can only be estimated roughly.", score)
    column = depth_key or next((name for name in DEPTH_COLUMNS if name in adata.obs.columns and name != score), None)
    if column is not None:
        return Depth.of_counts(_numbers(adata, column)[cells]), column
    if not follows_depth:
        return None, None
    with suppress(ValueError):  # The matrix has been scaled or dropped since the cells were scored.
        depths, _ = _read_counts(read_expression(adata, MatrixOptions(target_sum=None)), np.arange(0))
        return Depth.of_counts(depths[cells]), None
    if kind_of(adata, score):
        cause = f"{score!r} rises with the depth of sequencing, and the matrix no longer tells each cell's depth."
        warn(Message(cause, Remedy("Name a column of total counts with {depth_key}.")))
    return None, None


def _numbers(adata: AnnData, name: str) -> np.ndarray:
    column = obs_column(adata, name, argument="depth_key")
    if not pd.api.types.is_numeric_dtype(column):
        raise TypeError(Message(f"The column {name!r} holds {column.dtype}.", Remedy("Pass {depth_key} total counts.")))
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _with_probes(adata: AnnData, experiment: Experiment, n_comparisons: int) -> Depth | None:
    """Keep some cells' counts to downsample, if the counts are there and still give the score."""
    params = params_if_kept(adata, experiment.score, str(score_kind(adata, experiment.score)))
    expression = _matrix_of_counts(adata, params)
    if expression is None:
        return None
    genes = GeneOptions.of(adata, str(params.get("organism", "auto")), None, None)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Scoring has said what there is to say.
        if "genes_left_out" in params:
            try:
                expression, _ = on_shared_genes(adata, expression, genes, None)
            except ValueError:  # The score read the genes through the user's orthologues, which are not stored.
                return None
        rescoring = Rescoring.of(adata, experiment.score, expression, genes, None)
    if rescoring is None:
        return None

    cells = np.flatnonzero(experiment.used)
    stored = experiment.scores[cells]
    chosen = choose_probes(stored, Units(experiment.groups.codes[cells], experiment.levels).of_cell)
    depths, counts = _read_counts(expression, cells[chosen])
    scores = score_counts(counts, rescoring.scorer, rescoring.target_sum)
    if not np.sqrt(np.mean((scores - stored[chosen]) ** 2)) <= _LARGEST_MISFIT * stored.std():
        return None
    of_cell = np.full(len(cells), -1)
    of_cell[chosen] = np.arange(len(chosen))
    probes = Probes(of_cell, counts, scores, rescoring.scorer, rescoring.target_sum, n_comparisons)
    return Depth.of_counts(depths[cells], probes)


def _matrix_of_counts(adata: AnnData, params: Record) -> Expression | None:
    """Find counts, at most rescaled and logged: in the matrix that was scored, or else in another."""
    any_matrix = MatrixOptions(target_sum=None)
    for options in (replace(any_matrix, **matrix_arguments(str(params.get("matrix", "X")))), any_matrix):
        with suppress(KeyError, ValueError):
            expression = read_expression(adata, options)
            if expression.scale.from_counts:
                return expression
    return None


def _read_counts(expression: Expression, cells: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Return every cell's total, in counts if the matrix was made from them, and the counts of some cells."""
    is_wanted = np.isin(np.arange(expression.n_cells), cells)
    facts, rows = zip(*expression.map(partial(_libraries, is_wanted), description="Libraries"), strict=True)
    totals, least, _ = np.vstack(facts).T
    units = count_units(least) if expression.scale.from_counts and totals.any() else np.ones(len(totals))
    counts = sparse.vstack(rows, format="csr")[np.argsort(np.argsort(cells))]
    counts.sort_indices()  # So that the draws do not depend on how the matrix is stored.
    counts.data /= np.repeat(units[cells].astype(np.float32), np.diff(counts.indptr))
    counts.data = counts.data.round().clip(1, _MOST_COUNTS).astype(np.int32)
    return totals / units, counts


def _libraries(is_wanted: np.ndarray, block: ExpressionBlock) -> tuple[np.ndarray, sparse.csr_array]:
    no_families = np.zeros((block.n_columns, 0), dtype=np.float32)
    return library_facts(no_families, block), block.keep_rows(is_wanted[block.rows]).to_csr()
