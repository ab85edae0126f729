"""Measures of the cells' quality: their libraries, and doublets."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.blocks.block import Block
from .._core.blocks.library import count_units, library_facts
from .._genes import MITOCHONDRIAL, RIBOSOMAL, GeneOptions, family_columns
from .._matrix import Expression, require_in_memory
from .._results import obs_column
from .._utils import Message, Remedy, Seed, integer_seed

DEPTH_COLUMNS = ("total_counts", "n_counts", "nCount_RNA")
_FEWEST_FOR_SCRUBLET = 50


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


def stored_doublets(obs: NumberColumns, key: str | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return doublet scores and, if there are any, calls. Without a `key`, those that Scrublet wrote."""
    if key is None:
        calls = stored_doublets(obs, "predicted_doublet")[1] if "predicted_doublet" in obs else None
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
