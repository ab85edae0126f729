"""How far a score follows things other than potency."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse, stats

from .._cells.graph import find_graph, has_our_graph
from .._core.blocks.block import Block
from .._core.blocks.library import library_facts, rank_correlation, rank_correlation_ratio
from .._genes.families import MITOCHONDRIAL, RIBOSOMAL, family_columns
from .._genes.options import GeneOptions, Orthologs
from .._genes.organism import stated_organism
from .._matrix.containers import require_in_memory
from .._matrix.expression import Expression, read_expression
from .._matrix.options import MatrixOptions
from .._matrix.scale import ScaleName
from .._network.edges import NetworkInput
from .._network.on_network import MIN_GENES
from .._obs.groups import read_groups
from .._results.old import record
from .._results.records import obs_column
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger
from .._utils.seeds import Seed, integer_seed
from ._cell_cycle_scores import cell_cycle_scores
from ._diagnosis import COVARIATE, SCORE, SIGNIFICANT, findings, summarise
from ._potency import potency
from ._signalling_entropy import ccat, signalling_entropy

__all__ = ["potency_diagnostics"]

_SCORES: dict[str, Callable[..., Any]] = {
    "potency": potency,
    "signalling_entropy": signalling_entropy,
    "ccat": ccat,
}
_PHASE_COLUMNS = (("g1s_score", "g2m_score"), ("S_score", "G2M_score"))
_DEPTH_COLUMNS = ("total_counts", "n_counts", "nCount_RNA")
_TOP_SHARE = 0.1
_DOUBLET_SHARE = 0.05
_FEWEST_FOR_SCRUBLET = 50


@shared_parameters
def potency_diagnostics(
    adata: AnnData,
    *,
    score: str | None = None,
    batch_key: str | None = None,
    state_key: str | None = None,
    doublet_key: str | None = None,
    run_scrublet: bool = False,
    network: NetworkInput = "consensus",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    min_genes: int = MIN_GENES,
    key_added: str = "potency_diagnostics",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Say how far to trust a score on these cells.

    The score is correlated with depth, genes detected, ribosomal and mitochondrial share, cell cycle, batch and
    doublet score, and with the other potency scores. Its top state is tested for doublets. Cell-cycle and potency
    scores in `obs` are used, and missing ones are computed without being stored. A correlation is a warning, not a
    verdict: progenitors often are larger, and do cycle.

    Parameters
    ----------
    adata
        Cells × all measured genes, with a score: in memory, backed or dask.
    score
        Column of `obs`. By default `"potency"` if it is there, and otherwise `"signalling_entropy"`.
    batch_key
        Column of `obs` with the batches.
    state_key
        Column of `obs` whose first category is the top state. By default `"potency_state"` if it was made from this
        score and has several states, and otherwise the top tenth of cells.
    doublet_key
        Column of `obs` with doublet scores or `True` for doublets. By default what `sc.pp.scrublet` wrote. Without
        calls, the 5% of cells with the highest doublet scores count as doublets.
    run_scrublet
        If there is no such column, run `sc.pp.scrublet` on a scratch copy. It needs counts, in memory.
    {network}
    {matrix}
    {genes}
    {key_added}
    rng
        Seed for Scrublet.
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`: `"summary"`, a few plain sentences that are also logged; `"table"`, see
    :func:`scpotency.get.potency_diagnostics`; and `"doublets"`, if they were checked.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_diagnostics(adata)
    >>> "agrees in direction" in " ".join(adata.uns["potency_diagnostics"]["summary"])
    True
    """
    if score is None:
        score = "signalling_entropy" if "signalling_entropy" in adata.obs and "potency" not in adata.obs else "potency"
    if key_added == score:
        raise ValueError(f"key_added={key_added!r} would overwrite the score's record. Choose another name.")
    values = score_values(adata, score)
    batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key").codes
    top_name, is_top = _top_cells(adata, score, values, state_key)
    doublet_scores, calls = _stored_doublets(adata, doublet_key)
    expression = read_expression(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum=None))
    genes = GeneOptions.of(adata, organism, gene_symbols, orthologs)

    covariates, unit = _library_covariates(adata, expression, genes, n_jobs)
    if doublet_scores is None and run_scrublet:
        doublet_scores = _scrublet(expression, unit, batches, rng)
    others = _OtherScores(adata, expression, {**genes.arguments, "n_jobs": n_jobs})
    covariates |= others.cell_cycle()

    rows = [(name, COVARIATE, *rank_correlation(values, other)) for name, other in covariates.items()]
    if batches is not None:
        rows.append(("batch", COVARIATE, *rank_correlation_ratio(values, batches)))
    if doublet_scores is not None:
        rows.append(("doublet score", COVARIATE, *rank_correlation(values, doublet_scores)))
    method = _params(adata, score).get("method", score)
    rivals = {}
    for name in _SCORES:
        if name != method and (other := others.score(name, network=network, min_genes=min_genes)) is not None:
            rivals[name] = other
            rows.append((name, SCORE, *rank_correlation(values, other)))
    table = findings(rows)
    pairs = {(a, b): rank_correlation(rivals[a], rivals[b]) for a, b in combinations(rivals, 2)}
    doublets = None if doublet_scores is None else _doublet_test(values, is_top, top_name, doublet_scores, calls)
    summary = summarise(score, method, table, pairs, doublets, others.problems)
    for sentence in summary:
        logger.info("%s", sentence)

    adata = writable(adata, copy=copy)
    params = {"score": score, "batch_key": batch_key, "doublet_key": doublet_key, **expression.provenance}
    adata.uns[key_added] = record(params, table=table, doublets=doublets, summary=summary)
    return adata if copy else None


class _OtherScores:
    """Scores to compare with: the stored ones, or else ones computed on a scratch object that shares the matrix."""

    def __init__(self, adata: AnnData, expression: Expression, options: dict[str, Any]) -> None:
        self.adata = adata
        self.problems: dict[str, str] = {}
        scale = expression.scale
        self._options = {"use_raw": False, "scale": scale.name, "pseudocount": scale.pseudocount, **options}
        with warnings.catch_warnings(action="ignore"):  # About repeated names, which the user has heard before.
            self._scratch = AnnData(expression.source.matrix, var=expression.var.copy())
        if (graph := find_graph(adata, None)) and not has_our_graph(adata):
            self._scratch.obsp["connectivities"] = adata.obsp[graph]
        if organism := stated_organism(adata):
            self._scratch.uns["organism"] = organism

    def cell_cycle(self) -> dict[str, np.ndarray]:
        keys = next((keys for keys in _PHASE_COLUMNS if all(key in self.adata.obs for key in keys)), None)
        if keys is not None:
            phases = [_numbers(self.adata, key) for key in keys]
        elif self._compute("cell cycle", cell_cycle_scores):
            phases = [_numbers(self._scratch, key) for key in _PHASE_COLUMNS[0]]
        else:
            return {}
        return dict(zip(("G1/S score", "G2/M score"), phases, strict=True))

    def score(self, name: str, **options: Any) -> np.ndarray | None:
        if name in self.adata.obs and _params(self.adata, name).get("method") == name:
            return _numbers(self.adata, name)
        return _numbers(self._scratch, name) if self._compute(name, _SCORES[name], **options) else None

    def _compute(self, name: str, function: Callable[..., Any], **options: Any) -> bool:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning), _unlogged():
                function(self._scratch, **self._options, **options)
        except ValueError as problem:  # Too few known genes: the other checks still stand, and the summary says so.
            self.problems[name] = str(problem)
            return False
        return True


@contextmanager
def _unlogged() -> Iterator[None]:
    """Drop the lines of scores that the user did not ask for. A filter, unlike a level, leaves their progress bars."""

    def drop(_: object) -> bool:
        return False

    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)


def _params(adata: AnnData, key: str) -> Mapping[str, Any]:
    entry = adata.uns.get(key)
    params = entry.get("params") if isinstance(entry, Mapping) else None
    return params if isinstance(params, Mapping) else {}


def _numbers(adata: AnnData, key: str) -> np.ndarray:
    return obs_column(adata, key, argument="column").to_numpy(dtype=np.float64, na_value=np.nan)


def _library_covariates(
    adata: AnnData, expression: Expression, genes: GeneOptions, n_jobs: int | None
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """Return depth, genes detected and the shares, and the value of one count in each cell if there are counts."""
    marks = [family_columns(expression.var, family, genes) for family in (RIBOSOMAL, MITOCHONDRIAL)]
    facts = partial(library_facts, np.array(marks, dtype=np.float32).T)
    totals, least, n_genes, *sums = np.vstack(list(expression.map(facts, n_jobs=n_jobs, description="Libraries"))).T
    totals[totals == 0] = np.nan
    unit = None
    if expression.scale.from_counts:  # After normalising, a cell's least value is what one count became.
        are_whole = np.mean(np.abs(least - least.round())[n_genes > 0] < 0.01) > 0.9
        unit = np.ones(len(least)) if are_whole else least
        depth = (totals / unit).round()
    elif key := next((key for key in _DEPTH_COLUMNS if key in adata.obs), None):
        depth = _numbers(adata, key)
    else:  # Totals that were made equal differ by rounding alone.
        depth = totals if np.nanstd(totals) > 1e-3 * np.nanmean(totals) else np.full(len(totals), np.nan)
    shares = {"ribosomal share": sums[0] / totals, "mitochondrial share": sums[1] / totals}
    return {"depth": depth, "genes detected": n_genes, **shares}, unit


def _top_cells(adata: AnnData, score: str, values: np.ndarray, state_key: str | None) -> tuple[str, np.ndarray]:
    from_score = "potency_state" in adata.obs and _params(adata, "potency_state").get("score") == score
    if state_key is not None or from_score:
        states = read_groups(adata, state_key or "potency_state", argument="state_key")
        if len(states.names) > 1:
            return states.names[0], states.codes == 0
    return "the top tenth of cells", values > np.nanquantile(values, 1 - _TOP_SHARE)


def _stored_doublets(adata: AnnData, key: str | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return doublet scores and, if there are any, calls."""
    if key is None:
        calls = _stored_doublets(adata, "predicted_doublet")[1] if "predicted_doublet" in adata.obs else None
        return (_numbers(adata, "doublet_score") if "doublet_score" in adata.obs else calls), calls
    column = obs_column(adata, key, argument="doublet_key")
    if pd.api.types.infer_dtype(column.dropna().to_numpy()) == "boolean":
        calls = column.astype("boolean").to_numpy(dtype=np.float64, na_value=np.nan)
        return calls, calls
    if not pd.api.types.is_numeric_dtype(column):
        raise TypeError(f"adata.obs[{key!r}] holds {column.dtype}. Pass doublet_key= scores, or True for doublets.")
    return _numbers(adata, key), None


def _scrublet(expression: Expression, unit: np.ndarray | None, batches: np.ndarray | None, rng: Any) -> np.ndarray:
    import scanpy as sc

    require_in_memory(expression.source.matrix, needed_by="run_scrublet=True")
    if unit is None:
        raise ValueError(f"Scrublet needs counts, and {expression.source.name} holds none. Name them with layer=.")
    counts = sparse.csr_matrix(sparse.vstack(list(expression.map(Block.to_csr))))
    counts.data = (counts.data / np.repeat(unit, np.diff(counts.indptr))).round().astype(np.float32)
    batches = np.zeros(len(unit), dtype=int) if batches is None else batches
    seed = integer_seed(rng)
    scores = np.full(len(unit), np.nan)
    for batch in np.unique(batches):  # Doublets form within a batch.
        cells = np.flatnonzero(batches == batch)
        if len(cells) >= _FEWEST_FOR_SCRUBLET:
            scratch = AnnData(counts[cells])
            # Any threshold spares the search for one, which needs scikit-image; only the scores are used.
            with np.errstate(invalid="ignore"):
                sc.pp.scrublet(scratch, threshold=1, verbose=False, random_state=seed)
            scores[cells] = scratch.obs["doublet_score"]
    if np.isnan(scores).all():
        raise ValueError(f"Scrublet needs a batch of at least {_FEWEST_FOR_SCRUBLET} cells. Leave out run_scrublet.")
    return scores


def _doublet_test(
    values: np.ndarray, is_top: np.ndarray, top_name: str, scores: np.ndarray, calls: np.ndarray | None
) -> dict[str, Any] | None:
    known = ~np.isnan(values) & ~np.isnan(scores if calls is None else calls)
    is_top = is_top[known]
    if is_top.all() or not is_top.any():
        return None
    is_doublet = scores[known] > np.quantile(scores[known], 1 - _DOUBLET_SHARE) if calls is None else calls[known] > 0
    top, rest = is_doublet[is_top].mean(), is_doublet[~is_top].mean()
    p = stats.hypergeom.sf(is_doublet[is_top].sum() - 1, len(is_top), is_doublet.sum(), is_top.sum())
    return {
        "top": top_name,
        "n_top": int(is_top.sum()),
        "share_in_top": float(top),
        "share_in_rest": float(rest),
        "p_value": float(p),
        "called": calls is not None,
        "enriched": bool(p < SIGNIFICANT and top >= 2 * rest),
    }
