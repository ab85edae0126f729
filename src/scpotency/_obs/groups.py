"""Groups of cells: their codes, names and colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results.records import obs_column


@dataclass(frozen=True)
class Groups:
    """The groups of an `obs` column that have cells."""

    codes: np.ndarray  # Each cell's position in `names`; -1 for a cell in no group.
    names: list[str]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def read_groups(
    adata: AnnData,
    column: str | None,
    *,
    argument: str = "groupby",
    only: Sequence[Any] | None = None,
    among: np.ndarray | None = None,
) -> Groups:
    """Read a column's groups in their own order, or `only` those named; `among` masks the cells that count.

    Without a column, all cells are one group.
    """
    if column is None:
        labels = pd.Categorical.from_codes(np.zeros(adata.n_obs, dtype=int), ["all"])
    else:
        labels = pd.Categorical(obs_column(adata, column, argument=argument))
    codes = labels.codes.astype(np.intp) if among is None else np.where(among, labels.codes, -1).astype(np.intp)
    names = [str(name) for name in labels.categories]
    present = np.flatnonzero(Groups(codes, names).sizes)
    if not len(present):
        raise ValueError(f"No usable cell has a label in adata.obs[{column!r}]. Pass another {argument}.")
    if only is not None:
        position = {key: code for code in present for key in (names[code], labels.categories[code])}
        wanted = [only] if isinstance(only, str) else list(only)
        if unknown := [name for name in wanted if name not in position and str(name) not in position]:
            known = ", ".join(names[code] for code in present[:30])
            raise ValueError(f"adata.obs[{column!r}] has no usable cells labelled {unknown}. Choose from: {known}.")
        present = np.array([position[name if name in position else str(name)] for name in wanted], dtype=np.intp)
        if not 0 < len(set(present)) == len(present):
            raise ValueError(f"Name at least one group of adata.obs[{column!r}], and each only once: got {wanted}.")
    recode = np.full(len(names) + 1, -1)
    recode[present] = np.arange(len(present))
    return Groups(recode[codes], [names[code] for code in present])
