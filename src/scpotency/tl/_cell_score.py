"""What the per-cell scores share: running a kernel over the cells, and storing the result."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.blocks.block import ExpressionBlock
from .._matrix import Expression
from .._results import store
from .._utils import InPython, Message, OnCommandLine, logger, warn


def score_cells(
    expression: Expression, kernel: Callable[[ExpressionBlock], np.ndarray], *, n_jobs: int | None
) -> np.ndarray:
    return np.concatenate(list(expression.map(kernel, n_jobs=n_jobs, description="Scoring cells")))


def store_score(
    adata: AnnData,
    scores: np.ndarray,
    *,
    method: str,
    params: Mapping[str, Any],
    results: Mapping[str, Any] | None = None,
    key_added: str,
    copy: bool,
) -> AnnData | None:
    """Say how the data was read and which cells have no score, then write `obs` and `uns`."""
    n_unscored = np.isnan(scores).sum()
    if n_unscored:
        cause = (
            f"{n_unscored:,} of {len(scores):,} cells have no counts in the genes scored, or the same value in all of "
            "them, so their score is NaN."
        )
        in_python = InPython("sc.pp.filter_cells removes empty cells.")
        warn(Message(cause, in_python, OnCommandLine("With 10x input, {min_detected} removes empty cells.")))
    log_reading(method, params)
    return store(adata, key_added, method, {"method": method, **params}, results, obs={key_added: scores}, copy=copy)


def log_reading(method: str, params: Mapping[str, Any]) -> None:
    """Say in one line how the data was read."""
    scale = "values that are not logged" if params["scale"] == "linear" else f"{params['scale']} values"
    facts = [f"read {params['matrix']} as {scale}"]
    if "organism" in params:
        facts.append(f"organism {params['organism']}")
    in_network = f" in the network {params['network']!r}" if "network" in params else ""
    facts.append(f"{params['genes_matched']:,} genes used{in_network}")
    logger.info("%s: %s", method, "; ".join(facts))
