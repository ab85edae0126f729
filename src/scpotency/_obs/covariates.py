"""Columns of `obs` as a sparse design matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._results.records import obs_column

_MOST_COLUMNS = 1000


def read_covariates(adata: AnnData, names: Sequence[str]) -> tuple[list[pd.Series], np.ndarray]:
    """Return the columns, and which cells have a value in all of them."""
    columns = [obs_column(adata, name, argument="covariates") for name in names]
    complete = np.ones(adata.n_obs, dtype=bool)
    for column in columns:
        complete &= column.notna().to_numpy()
    return columns, complete


def design_matrix(columns: list[pd.Series], cells: np.ndarray) -> sparse.csr_array:
    """Return numbers standardised and labels as indicators, for the masked cells."""
    n_cells = np.count_nonzero(cells)
    parts = [sparse.csr_array((n_cells, 0))]
    for column in columns:
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(dtype=np.float64, na_value=np.nan)[cells]
            if np.isinf(values).any():
                raise ValueError(
                    f"The covariate {column.name!r} has infinite values. Set them to NaN to leave them out."
                )
            values = (values - values.mean()) / values.std() if np.ptp(values) else np.zeros(n_cells)
            codes = np.zeros(n_cells, dtype=np.intp)
        else:
            values, codes = np.ones(n_cells), pd.factorize(column[cells])[0]
        parts.append(sparse.csr_array((values, codes, np.arange(n_cells + 1))))
        if sum(part.shape[1] for part in parts) > _MOST_COLUMNS:
            raise ValueError(
                f"With {column.name!r} the covariates have over {_MOST_COLUMNS:,} levels. "
                "Leave it out, or convert it if it holds numbers."
            )
    return sparse.hstack(parts, format="csr")
