"""What the per-cell scores share: running a kernel over the cells, and storing the result."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.blocks.block import ExpressionBlock
from .._matrix.expression import Expression
from .._results.old import record
from .._results.writing import writable
from .._utils.log import logger, warn


def score_cells(
    expression: Expression, kernel: Callable[[ExpressionBlock], np.ndarray], *, n_jobs: int | None
) -> np.ndarray:
    """Return the kernel's value for every cell."""
    return np.concatenate(list(expression.map(kernel, n_jobs=n_jobs, description="Scoring cells")))


def store_score(
    adata: AnnData, scores: np.ndarray, *, method: str, params: Mapping[str, Any], key_added: str, copy: bool
) -> AnnData | None:
    """Say how the data was read and which cells have no score, then write `obs` and `uns`."""
    unscored = int(np.isnan(scores).sum())
    if unscored:
        warn(
            f"{unscored:,} of {len(scores):,} cells have no counts in the genes scored, or the same value in all of "
            f"them, so their {method} is NaN. sc.pp.filter_cells removes empty cells."
        )
    facts = [f"read {params['matrix']} as {params['scale']}"]
    if "organism" in params:
        facts.append(str(params["organism"]))
    facts.append(f"{params['genes_matched']:,} genes" + (f" on {params['network']}" if "network" in params else ""))
    logger.info("%s: %s", method, "; ".join(facts))
    adata = writable(adata, copy=copy)
    adata.obs[key_added] = scores
    adata.uns[key_added] = record({"method": method, **params})
    return adata if copy else None
