"""Columns of `obs` as the terms of the genes' models: covariates, and one group against others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.gene_regression import GeneModel, make_design
from .covariates import design_matrix, read_covariates
from .groups import read_groups

_MOST_TERMS = 200
_MOST_TERMS_PER_GENE = 16  # Each gene then needs its own matrix of terms × terms.


def gene_model(adata: AnnData, predictor: np.ndarray, covariates: Sequence[str], own_cells: str | None) -> GeneModel:
    """Set up the genes' linear model on the cells that have the predictor and all covariates."""
    columns, complete = read_covariates(adata, covariates)
    used = complete & ~np.isnan(predictor)
    if not used.any():
        raise ValueError("None of the chosen cells has the score and every covariate. Check these columns for NaN.")
    terms = design_matrix(columns, used)
    if terms.shape[1] > (most := _MOST_TERMS_PER_GENE if own_cells else _MOST_TERMS):
        raise ValueError(
            f"The covariates make {terms.shape[1]:,} terms, and this model takes at most {most}. Each label of a "
            "column is a term: merge labels, convert numbers stored as text, or pass fewer covariates."
        )
    return GeneModel(make_design(predictor[used], terms, used), own_cells)


def group_mask(adata: AnnData, groupby: str | None, group: Any) -> np.ndarray:
    """Tell the cells of one or several groups; all cells without `groupby`."""
    if (groupby is None) != (group is None):
        raise ValueError("groupby= and group= go together: name a column of adata.obs, and the label to keep in it.")
    return read_groups(adata, groupby, only=None if group is None else as_list(group)).codes >= 0


def read_contrast(adata: AnnData, groupby: str, group: Any, reference: Any) -> tuple[np.ndarray, dict[str, str]]:
    """Return 1 for the cells of `group` (by default the first), 0 for `reference` and -1 for others, and the names."""
    chosen = as_list(read_groups(adata, groupby).names[0] if group is None else group)
    rest = isinstance(reference, str) and reference == "rest"
    inside = group_mask(adata, groupby, chosen)
    others = read_groups(adata, groupby, only=None if rest else as_list(reference)).codes >= 0
    if not rest and (inside & others).any():
        raise ValueError(f"group={chosen} and reference={reference!r} share cells. Name different groups.")
    names = {"groupby": groupby, "group": label_text(chosen), "reference": label_text(reference)}
    return np.select([inside, others], [1, 0], -1).astype(np.int8), names


def label_text(group: Any) -> str:
    """Return one label or several as text, for `uns` and for plots."""
    return ", ".join(map(str, as_list(group)))


def as_list(names: Any) -> list[Any]:
    """Accept one name in place of several."""
    return list(names) if pd.api.types.is_list_like(names) else [names]
