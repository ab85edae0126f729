"""Genes along a score or a pseudotime: the cells' values, and curves for all cells, each group or each fate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.special import ndtri

from .._core.geometry.links import membership
from .._core.stats.local_regression import N_STEPS, local_linear
from .._genes import GeneNames, GeneOptions, on_shared_genes
from .._matrix import MatrixOptions, read_expression
from .._obs import as_list, read_groups
from .._results import resolve_score, score_values
from .._utils import InPython, Message, Remedy, check_between, loaded, warn


@dataclass(frozen=True)
class Trends:
    """The cells that have a position, with the genes that were asked for."""

    score: str
    positions: np.ndarray
    genes: list[str]
    logs: sparse.csr_array  # Cells × genes, log2(v + 1).
    curves: list[str]
    weights: sparse.csc_array  # Cells × curves.

    @classmethod
    def read(
        cls,
        adata: AnnData,
        genes: str | Sequence[str],
        score: str | None,
        groupby: str | None,
        fates: str | None,
        options: tuple[MatrixOptions, GeneOptions],
        n_jobs: int | None,
    ) -> Self:
        """Read no more of the matrix than those genes."""
        score = resolve_score(adata, score)
        positions = score_values(adata, score)
        if np.nanmin(positions) == np.nanmax(positions):
            raise ValueError(
                Message(
                    f"All cells have the same value of {score!r}, so it has no trend.", Remedy("Pass another {score}.")
                )
            )
        if groupby is not None and fates is not None:
            raise ValueError(Message("Curves are for groups or for fates.", Remedy("Leave out {groupby} or {fates}.")))
        cells = np.flatnonzero(~np.isnan(positions))
        curves, weights = _group_weights(adata, groupby) if fates is None else _fate_weights(adata, fates)
        expression, names = on_shared_genes(adata, read_expression(adata, options[0]), options[1], n_jobs)
        columns = _gene_columns(list(map(str, as_list(genes))), GeneNames(expression.var, options[1]))
        columns = _measured(columns, names.is_left_out)
        logs = expression.log_matrix(np.array(list(columns)), cells, n_jobs=n_jobs).astype(np.float64)
        return cls(score, positions[cells], list(columns.values()), logs, curves, sparse.csc_array(weights[cells]))

    def table(self, bandwidth: float) -> pd.DataFrame:
        """Return a row for each curve, step and gene."""
        check_between("bandwidth", bandwidth, 0.005, 1, allow_low=True, allow_high=True)
        low, high = self.positions.min(), self.positions.max()
        steps = np.rint((self.positions - low) / (high - low) * (N_STEPS - 1)).astype(int)
        fits = [local_linear(steps, self.logs, weights.toarray().ravel(), bandwidth) for weights in self.weights.T]
        mean, standard_error = np.stack(fits, axis=1).reshape(2, -1)
        margin = ndtri(0.975) * standard_error
        levels = [self.curves, np.linspace(low, high, N_STEPS), self.genes]
        table = pd.MultiIndex.from_product(levels, names=["group", "position", "gene"]).to_frame(index=False)
        estimates = pd.DataFrame({"mean": mean, "ci_low": mean - margin, "ci_high": mean + margin})
        return table[["gene", "group", "position"]].join(estimates.clip(lower=0))


def _gene_columns(genes: list[str], names: GeneNames) -> dict[int, str]:
    """Name a column for each gene: that of the very name, or else the first that stands for the gene."""
    own_names = names.var.index.astype(str)
    others = {gene: [gene] for gene in genes if gene not in own_names}
    matches = names.match(others) if others else {}
    found = {gene: matches[gene] if gene in others else np.flatnonzero(own_names == gene) for gene in genes}
    missing = [gene for gene, columns in found.items() if not len(columns)]
    if len(missing) == len(found):
        cause = f"The data, whose genes have names such as {own_names[0]!r}, have none of {genes[:10]}."
        raise KeyError(Message(cause, Remedy("Name other {genes}, or pass {gene_symbols}.")))
    if missing:
        warn(f"{len(missing):,} genes are not in the data: {missing[:10]}.")
    return {int(columns[0]): gene for gene, columns in found.items() if len(columns)}


def _measured(columns: dict[int, str], is_left_out: np.ndarray) -> dict[int, str]:
    """Drop the genes that one of several joined data sets lacks, as its zeros would pass for a trend."""
    unmeasured = [gene for column, gene in columns.items() if is_left_out[column]]
    cause = f"These genes were not measured in all the joined data sets, so they get no trend: {unmeasured[:10]}."
    remedy = "To see it, keep only the cells that measured them."
    if len(unmeasured) == len(columns):
        raise ValueError(Message(cause, remedy))
    if unmeasured:
        warn(Message(cause, remedy))
    return {column: gene for column, gene in columns.items() if not is_left_out[column]}


def _group_weights(adata: AnnData, groupby: str | None) -> tuple[list[str], sparse.csr_array]:
    groups = read_groups(adata, groupby)
    return groups.names, membership(groups.codes).astype(np.float64)


def _fate_weights(adata: AnnData, key: str) -> tuple[list[str], sparse.csr_array]:
    if key not in adata.obsm:
        cause = f"fates={key!r} is not in adata.obsm, which has: {', '.join(adata.obsm) or 'nothing'}."
        raise KeyError(Message(cause, InPython("CellRank's compute_fate_probabilities writes 'lineages_fwd'.")))
    stored = loaded(adata.obsm[key])
    weights = np.asarray(stored, dtype=np.float64).reshape(adata.n_obs, -1)
    if not (np.isfinite(weights) & (weights > -1e-6) & (weights < 1 + 1e-3)).all():
        raise ValueError(Message(f"adata.obsm[{key!r}] holds no probabilities.", Remedy("Pass other {fates}.")))
    names = getattr(stored, "columns", getattr(stored, "names", None))
    if names is None:  # Saving drops the names from CellRank's array, but not from its terminal states.
        states = adata.obs.dtypes.get(key.replace("lineages", "term_states"))
        names = getattr(states, "categories", [])
    if len(names) != weights.shape[1]:
        names = [f"Fate {number + 1}" for number in range(weights.shape[1])]
    return list(map(str, names)), sparse.csr_array(weights.clip(min=0))
