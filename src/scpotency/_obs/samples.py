"""Decide what the replicates of a test are: donors or samples, or else cells."""

import re
from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import obs_column
from .._utils import Message, Remedy, logger
from .groups import Groups, read_groups

SampleKey: TypeAlias = str | Literal[False] | None  # None looks for a column, and False makes cells the replicates.

# Individuals come first, as two samples of one donor are not independent. A batch may hold many donors, or half of one.
_SAMPLE_NAMES = (
    *("donor", "patient", "individual", "subject", "participant", "mouse", "animal"),
    *("sample", "biosample", "specimen", "biologicalreplicate", "replicate", "origident"),
)
_BATCH_NAMES = ("batch", "dataset", "study", "library", *_SAMPLE_NAMES)
_SUFFIX = re.compile(r"(id|uuid|name|label|number|no)$")


def read_samples(
    adata: AnnData, sample_key: SampleKey, *, among: np.ndarray | None = None, besides: Collection[str | None] = ()
) -> Groups | None:
    """Return the samples that are the replicates, or `None` where cells are.

    Without a `sample_key`, an evident column is taken, and the log says so. `among` masks the cells that are tested,
    and `besides` names the columns that the test already uses as its groups, which are never taken unasked.
    Cells that have no sample get the code -1. Record `samples.column` as the `sample_key`.
    """
    if sample_key is False:
        return None
    if sample_key is not None:
        return read_groups(adata, sample_key, argument="sample_key", among=among)
    samples = _evident_groups(adata, _SAMPLE_NAMES, among, besides)
    if samples is not None:
        cause = f"The {len(samples.names):,} samples in the column {samples.column!r} are the replicates."
        remedy = Remedy("Name another column with {sample_key}.")
        logger.info(Message(cause, remedy, Remedy("If cells are the replicates, pass {sample_key}.", sample_key=False)))
    return samples


def evident_batches(adata: AnnData, *, besides: Collection[str | None] = ()) -> Groups | None:
    """Return the batches of a column that is named like one of batches, or else like one of samples."""
    return _evident_groups(adata, _BATCH_NAMES, None, besides)


def batch_columns(adata: AnnData) -> list[str]:
    """List the columns that are named like those of batches or samples."""
    return [name for name in adata.obs.columns if isinstance(name, str) and _stem(name) in _BATCH_NAMES]


def _evident_groups(
    adata: AnnData, names: Sequence[str], among: np.ndarray | None, besides: Collection[str | None]
) -> Groups | None:
    """Find the first column that has one of these names, and that splits the cells into several groups."""
    tested = np.ones(adata.n_obs, dtype=bool) if among is None else among
    stems = {name: _stem(name) for name in adata.obs.columns if isinstance(name, str) and name not in besides}
    candidates = [name for wanted in names for name, stem in stems.items() if stem == wanted]
    for name in candidates:
        column = obs_column(adata, name, argument="sample_key")[tested]
        if pd.api.types.is_bool_dtype(column) or 2 * column.count() <= len(column):
            continue
        # With a label for each row, as in a cohort of bulk samples, the rows are the replicates already.
        if 1 < column.nunique() < column.count() and not _has_fractions(column):
            return read_groups(adata, name, argument="sample_key", among=among)
    return None


def _stem(name: str) -> str:
    """Read `Donor ID`, `donor_id` and `donorID` all as `donor`."""
    letters = re.sub(r"[^a-z0-9]", "", name.lower())
    return _SUFFIX.sub("", letters)


def _has_fractions(column: pd.Series) -> bool:
    return pd.api.types.is_float_dtype(column) and bool((column.dropna() % 1).any())
