"""Measures of the cells' quality: their libraries, and doublets."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse, stats

from .._core.blocks.block import Block
from .._core.blocks.library import count_units, library_facts, top_genes
from .._genes import MITOCHONDRIAL, RIBOSOMAL, GeneOptions, family_columns
from .._matrix import Expression, MatrixOptions, read_expression, require_in_memory
from .._obs import Groups
from .._results import obs_column
from .._utils import Message, Remedy, Seed, integer_seed

DEPTH_COLUMNS = ("total_counts", "n_counts", "nCount_RNA")
_CALLS = dict.fromkeys(("true", "doublet", "1", "1.0"), 1) | dict.fromkeys(("false", "singlet", "0", "0.0"), 0)
_FEWEST_FOR_SCRUBLET = 50
_DOMINANT_SHARE = 0.25  # Of a cell's counts.
_FEWEST_DOMINATED = 5
_DYING_SHARE = 0.1  # Mitochondrial counts, if also far above the other cells'.
_EMPTY_DEPTH = 0.2  # Of the median.


class NumberColumns:
    """Reads columns of `obs` as numbers, and remembers which."""

    def __init__(self, adata: AnnData) -> None:
        self.adata = adata
        self.used: list[str] = []

    def __contains__(self, name: str) -> bool:
        return name in self.adata.obs.columns

    def __getitem__(self, name: str) -> np.ndarray:
        self.used.append(name)
        return obs_column(self.adata, name, argument="column").to_numpy(dtype=np.float64, na_value=np.nan)


@dataclass(frozen=True)
class Libraries:
    """What tells doublets, empty droplets and dying cells from sound ones. What is unknown is the same in all cells."""

    depths: np.ndarray
    mitochondrial_shares: np.ndarray
    is_doublet: np.ndarray

    @classmethod
    def of(cls, adata: AnnData, matrix_options: MatrixOptions, genes: GeneOptions, n_jobs: int | None) -> Self:
        depths, shares = np.ones(adata.n_obs), np.zeros(adata.n_obs)
        # A graph and a score suffice for a root, so the matrix may be absent or scaled.
        with suppress(ValueError), warnings.catch_warnings(action="ignore", category=UserWarning):
            expression = read_expression(adata, matrix_options)
            facts, _ = library_covariates(NumberColumns(adata), expression, genes, n_jobs)
            depths = np.maximum(np.nan_to_num(facts["depth"]), 1)
            shares = np.nan_to_num(facts["mitochondrial share"])
        return cls(depths, shares, called_doublets(adata))

    def are_sound(self, cells: np.ndarray) -> np.ndarray:
        """Judge some cells against each other, as tissues and protocols differ."""
        depths, shares = self.depths[cells], self.mitochondrial_shares[cells]
        usual_share = np.median(shares) + 3 * stats.median_abs_deviation(shares, scale="normal")
        is_dying = shares > max(usual_share, _DYING_SHARE)
        is_empty = depths < _EMPTY_DEPTH * np.median(depths)
        return ~(is_dying | is_empty | self.is_doublet[cells])


def library_covariates(
    obs: NumberColumns, expression: Expression, genes: GeneOptions, n_jobs: int | None
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """Return depth, genes detected and the shares, and the value of one count in each cell if there are counts."""
    families = [family_columns(expression.var, family, genes) for family in (RIBOSOMAL, MITOCHONDRIAL)]
    facts = partial(library_facts, np.array(families, dtype=np.float32).T)
    blocks = expression.map(facts, n_jobs=n_jobs, description="Libraries")
    totals, least, n_genes, ribosomal, mitochondrial = np.vstack(list(blocks)).T
    totals[totals == 0] = np.nan
    units = count_units(least) if expression.scale.from_counts else None
    depth_columns = [name for name in DEPTH_COLUMNS if name in obs]
    if units is not None:
        depth = (totals / units).round()
    elif depth_columns:
        depth = obs[depth_columns[0]]
    else:  # Totals that were made equal differ by rounding alone.
        depth = totals if np.nanstd(totals) > 1e-3 * np.nanmean(totals) else np.full(len(totals), np.nan)
    shares = {"ribosomal share": ribosomal / totals, "mitochondrial share": mitochondrial / totals}
    return {"depth": depth, "genes detected": n_genes, **shares}, units


def dominant_genes(expression: Expression, groups: Groups, n_jobs: int | None) -> pd.DataFrame:
    """List each gene that holds over a quarter of the counts in several cells, and the group most affected."""
    blocks = expression.map(top_genes, n_jobs=n_jobs, description="Top genes")
    genes, shares = map(np.concatenate, zip(*blocks, strict=True))
    cells = pd.DataFrame({"gene": genes, "share": shares, "group": groups.codes})[shares > _DOMINANT_SHARE]
    rows = []
    for column, own in cells.groupby("gene"):
        if len(own) >= max(_FEWEST_DOMINATED, len(genes) / 1000):
            in_groups = np.bincount(own["group"][own["group"] >= 0], minlength=len(groups.names))
            group = groups.names[np.argmax(in_groups / groups.sizes)] if len(groups.names) > 1 else ""
            rows.append((str(expression.var.index[column]), len(own), own["share"].median(), group))
    table = pd.DataFrame(rows, columns=["gene", "n_cells", "median_share", "group"])
    return table.sort_values("n_cells", ascending=False, ignore_index=True)


def stored_doublets(obs: NumberColumns, key: str | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return doublet scores and, if there are any, calls. Without a `key`, those that Scrublet wrote."""
    if key is None:
        calls = _stored_calls(obs, "predicted_doublet") if "predicted_doublet" in obs else None
        if "doublet_score" in obs:
            return obs["doublet_score"], calls
        return calls, calls
    column = obs_column(obs.adata, key, argument="doublet_key")
    are_calls = pd.api.types.infer_dtype(column.dropna().to_numpy()) == "boolean"
    if not (are_calls or pd.api.types.is_numeric_dtype(column)):
        remedy = Remedy("Pass {doublet_key} scores, or True for doublets.")
        raise TypeError(Message(f"The column {key!r} holds {column.dtype}.", remedy))
    values = obs[key]
    return values, values if are_calls else None


def _stored_calls(obs: NumberColumns, key: str) -> np.ndarray | None:
    """Read calls that joining, saving or R may have turned into text or numbers. `None` if the column holds none."""
    obs.used.append(key)
    codes, labels = pd.factorize(obs_column(obs.adata, key, argument="doublet_key"))
    meanings = np.array([_CALLS.get(str(label).lower(), np.nan) for label in labels], dtype=np.float64)
    if np.isnan(meanings).all():
        return None
    return np.where(codes >= 0, meanings[codes], np.nan)


def called_doublets(adata: AnnData) -> np.ndarray:
    """Mark the cells that Scrublet has called doublets, if it was run."""
    _, calls = stored_doublets(NumberColumns(adata), None)
    return np.zeros(adata.n_obs, dtype=bool) if calls is None else calls > 0


def scrublet_scores(
    expression: Expression, units: np.ndarray | None, batches: np.ndarray | None, rng: Seed
) -> np.ndarray:
    """Run Scrublet on the counts of each batch, as doublets form within one. NaN for a batch that is too small."""
    import scanpy as sc

    require_in_memory(expression.source.matrix, needed_by="Scrublet")
    if units is None:
        cause = f"Scrublet needs counts, and {expression.source.name} holds none."
        raise ValueError(Message(cause, Remedy("Name them with {layer}.")))
    counts = sparse.csr_matrix(sparse.vstack(list(expression.map(Block.to_csr))))
    counts.data = (counts.data / np.repeat(units, np.diff(counts.indptr))).round().astype(np.float32)
    batches = np.zeros(len(units), dtype=int) if batches is None else batches
    seed = integer_seed(rng)
    scores = np.full(len(units), np.nan)
    for batch in np.unique(batches):
        cells = np.flatnonzero(batches == batch)
        if len(cells) >= _FEWEST_FOR_SCRUBLET:
            scratch = AnnData(counts[cells])
            # Any threshold spares the search for one, which needs scikit-image; only the scores are used.
            with np.errstate(invalid="ignore"):
                sc.pp.scrublet(scratch, threshold=1, verbose=False, random_state=seed)
            scores[cells] = scratch.obs["doublet_score"]
    if np.isnan(scores).all():
        cause = f"Scrublet needs a batch of at least {_FEWEST_FOR_SCRUBLET} cells."
        raise ValueError(Message(cause, Remedy("Leave out {run_scrublet}.", run_scrublet=True)))
    return scores
