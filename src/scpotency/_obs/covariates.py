"""Columns of `obs` as the terms of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.stats.depth_curve import DepthCurve
from .._core.stats.gene_regression import GeneModel, OwnCells, make_design
from .._results import obs_column
from .groups import as_list

_MOST_GENE_TERMS = 200
_MOST_TERMS_ON_OWN_CELLS = 16  # Each gene then needs its own matrix of terms × terms.


@dataclass(frozen=True)
class Terms:
    """Numbers standardised, and an indicator for every label."""

    matrix: sparse.csr_array  # cells × terms
    scales: np.ndarray  # What each term was divided by.
    named: dict[str, int]  # The columns that a table of effects lists: all but each covariate's first label.


@dataclass(frozen=True)
class Covariates:
    """Columns of `obs`, numbers or labels."""

    names: list[str]
    columns: list[pd.Series]
    complete: np.ndarray  # The cells that have a value in all of them.

    @classmethod
    def of(cls, adata: AnnData, names: str | Sequence[str] | None) -> Self:
        names = [] if names is None else as_list(names)
        columns = [obs_column(adata, name, argument="covariates") for name in names]
        complete = np.ones(adata.n_obs, dtype=bool)
        for column in columns:
            complete &= column.notna().to_numpy()
        return cls(names, columns, complete)

    def terms(self, cells: np.ndarray, *, most: int) -> Terms:
        """Code the covariates of the masked cells, as at most so many terms."""
        n_cells = np.count_nonzero(cells)
        parts = [sparse.csr_array((n_cells, 0))]
        scales: list[float] = []
        named = {}
        for name, column in zip(self.names, self.columns, strict=True):
            if pd.api.types.is_numeric_dtype(column):
                values, scale = _standardised(name, column.to_numpy(dtype=np.float64, na_value=np.nan)[cells])
                codes = np.zeros(n_cells, dtype=np.intp)
                named[name] = len(scales)
                scales.append(scale)
            else:
                values = np.ones(n_cells)
                codes, labels = pd.factorize(column[cells])
                in_order = np.argsort(pd.factorize(labels, sort=True)[0])
                named |= {f"{name}: {labels[code]}": len(scales) + code for code in in_order[1:]}
                scales += [1] * len(labels)
            if len(scales) > most:
                raise ValueError(
                    f"With {name!r} the covariates make {len(scales):,} terms, and this model takes at most {most:,}. "
                    "Each label is a term: merge labels, convert numbers stored as text, or pass fewer covariates."
                )
            parts.append(sparse.csr_array((values, codes, np.arange(n_cells + 1))))
        return Terms(sparse.hstack(parts, format="csr"), np.array(scales), named)

    def of_cells(self, cells: np.ndarray) -> Self:
        """Keep the cells at these positions."""
        return replace(self, columns=[column.iloc[cells] for column in self.columns], complete=self.complete[cells])

    def gene_terms(self, cells: np.ndarray, own_cells: OwnCells = None) -> sparse.csr_array:
        """Code the covariates of the masked cells for the genes' linear model."""
        return self.terms(cells, most=_MOST_TERMS_ON_OWN_CELLS if own_cells else _MOST_GENE_TERMS).matrix

    def gene_model(self, predictor: np.ndarray, own_cells: OwnCells, depth: DepthCurve | None = None) -> GeneModel:
        """Set up the genes' linear model on the cells that have the predictor and all covariates."""
        used = self.complete & ~np.isnan(predictor)
        if not used.any():
            raise ValueError("None of the chosen cells has the score and every covariate. Check these columns for NaN.")
        # Where a gene is expressed, depth all but fixes its value, and what it leaves is far from normal.
        own_depth = None if depth is None else replace(depth.of_cells(used), is_covariate=own_cells != "expressed")
        return GeneModel(make_design(predictor[used], self.gene_terms(used, own_cells), used, own_depth), own_cells)


def _standardised(name: str, values: np.ndarray) -> tuple[np.ndarray, float]:
    if np.isinf(values).any():
        raise ValueError(f"The covariate {name!r} has infinite values. Set them to NaN to leave them out.")
    if not np.ptp(values):
        return np.zeros(len(values)), 1
    return (values - values.mean()) / values.std(), values.std()
