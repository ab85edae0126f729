"""Cells' depth, and their scores, with some genes left out.

A gene's counting noise is part of any score that is computed from it. It is no part of the score of the other genes.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..blocks.block import Block
from ..blocks.rows import keep_columns, normalise
from .draw import lower_quartiles

Scorer: TypeAlias = Callable[[Block], np.ndarray]


def without_genes(
    masks: np.ndarray, scorer: Scorer | None, target_sum: float | None, block: Block
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return totals and scores without each mask's genes, as masks × cells, and what a molecule is worth in each cell.

    The block must not be scaled yet. Without a `scorer` the scores are NaN.
    """
    totals, scores = np.full((2, len(masks), block.n_rows), np.nan)
    columns = np.arange(block.n_columns, dtype=np.int32)
    for number, is_left_out in enumerate(masks):
        new_index = np.where(is_left_out, np.int32(-1), columns)
        indptr, indices, values = keep_columns(block.indptr, block.indices, block.data, new_index)
        scaled, totals[number] = normalise(indptr, values, 0.0, float(target_sum or 0))
        if scorer is not None:
            scores[number] = scorer(Block(block.start, indptr, indices, scaled, block.n_columns))
    return totals, scores, lower_quartiles(block.indptr, block.data)
