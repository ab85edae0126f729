"""How far a score follows things other than potency."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from .._cells import NumberColumns, dominant_genes, library_covariates, scrublet_scores, stored_doublets
from .._core.stats.rank_tests import rank_correlation, rank_correlation_ratio
from .._genes import GeneOptions, Orthologs
from .._matrix import Expression, MatrixOptions, ScaleName, read_expression
from .._network import MIN_GENES, NetworkInput
from .._obs import Groups, evident_batches, read_groups
from .._potency import absolute_key, judge_hierarchy
from .._results import (
    COVARIATE,
    SCORE,
    STATE_KEY,
    all_or_nothing,
    batch_sentence,
    doublet_finding,
    doublet_sentence,
    findings,
    is_absolute,
    params_of,
    resolve_score,
    resolve_state_score,
    score_kind,
    score_values,
    store,
    summarise,
)
from .._utils import Seed, logger, message_of
from ._gene_scores import cell_cycle_scores
from ._potency import potency
from ._signalling_entropy import ccat, signalling_entropy

_PHASE_COLUMNS = (("g1s_score", "g2m_score"), ("S_score", "G2M_score"))
_TOP_SHARE = 0.1


def potency_diagnostics(
    adata: AnnData,
    *,
    score: str | None = None,
    groupby: str | None = None,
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
    """Say whether the cells form a hierarchy, and how far to trust a score on them.

    The verdict is `"hierarchy"`, `"no progenitors"` or `"uncertain"`. It is based on
    :func:`~scpotency.tl.potency`, which is computed if needed, and any other score must agree with that.
    :doc:`/verdict` has the rules.

    The score is also correlated with depth, genes detected, ribosomal and mitochondrial share, cell cycle, batch and
    doublet score, and with the other potency scores. The most potent cells are tested for doublets. Cell-cycle and
    potency scores in `obs` are used, and missing ones are computed without being stored. A correlation does not change
    the verdict, as progenitors often do hold more RNA and do divide.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask.
    {score}
        If there is no score, :func:`~scpotency.tl.potency` is run first.
    groupby
        Column of `obs` with cell types, to name the one in which a single gene dominates.
    batch_key
        Column of `obs` with the batches. By default one with a name such as `batch`, `sample` or `donor`.
    state_key
        Column of `obs` whose first category holds the most potent cells. By default `"potency_state"`, if it was made
        from this score and has several states; otherwise the top tenth of cells is tested.
    doublet_key
        Column of `obs` with doublet scores or `True` for doublets. By default what `sc.pp.scrublet` wrote. If there
        are only scores, the 5% of cells with the highest ones count as doublets.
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
    Writes `uns[key_added]`: the `"verdict"` and its `"reason"`; `"summary"`, a few plain sentences that begin with
    these and are also logged; `"table"`, see :func:`scpotency.get.potency_diagnostics`; `"dominant_genes"`, if there
    are any; and `"doublets"`, if they were checked.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_diagnostics(adata)
    >>> adata.uns["potency_diagnostics"]["verdict"]
    'hierarchy'
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum=None)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    if state_key:
        score = resolve_state_score(adata, score, state_key)
    else:
        score = resolve_score(adata, score, default="potency")
    with all_or_nothing(adata, copy=copy) as adata:
        if score == "potency" and score not in adata.obs.columns:
            potency(adata, **matrix_options.arguments, **gene_options.arguments, batch_key=batch_key, n_jobs=n_jobs)
        values = score_values(adata, score)
        kind = "potency" if absolute_key(adata, score) else score_kind(adata, score)
        obs = NumberColumns(adata)
        named_batches = None if batch_key is None else read_groups(adata, batch_key, argument="batch_key")
        batches = named_batches or evident_batches(adata, besides=[groupby])
        batch_key = None if batches is None else batches.column
        groups = read_groups(adata, groupby)
        doublet_scores, calls = stored_doublets(obs, doublet_key)
        if state_key is None and (doublet_scores is not None or run_scrublet):
            are_of_score = STATE_KEY in obs and params_of(adata, STATE_KEY, "potency_states").get("score") == score
            state_key = STATE_KEY if are_of_score else None
        top, is_top = _top_cells(values, read_groups(adata, state_key, argument="state_key"))
        expression = read_expression(adata, matrix_options)

        hierarchy = judge_hierarchy(adata, score, matrix_options, gene_options, n_jobs=n_jobs)
        dominant = dominant_genes(expression, groups, n_jobs)
        covariates, units = library_covariates(obs, expression, gene_options, n_jobs)
        if doublet_scores is None and run_scrublet:
            # A column that was only guessed may hold donors who shared a run, and so its doublets.
            runs = None if named_batches is None else named_batches.codes
            doublet_scores = scrublet_scores(expression, units, runs, rng)
        others = _OtherScores(obs, expression, gene_options, n_jobs)
        covariates |= others.cell_cycle()
        rivals = others.potency_scores(kind, network=network, min_genes=min_genes)

        rows = [(name, COVARIATE, *rank_correlation(values, other)) for name, other in covariates.items()]
        if batches is not None:
            rows.append(("batch", COVARIATE, *rank_correlation_ratio(values, batches.codes)))
        doublets = None
        if doublet_scores is not None:
            rows.append(("doublet score", COVARIATE, *rank_correlation(values, doublet_scores)))
            evidence = doublet_scores if calls is None else calls
            doublets = doublet_finding(top, is_top, ~np.isnan(values), evidence, are_calls=calls is not None)
        rows += [(name, SCORE, *rank_correlation(values, other)) for name, other in rivals.items()]
        table = findings(rows)
        notes = [doublet_sentence(doublets, have_scores=doublet_scores is not None), batch_sentence(batch_key)]
        summary = summarise(score, kind, hierarchy.verdict, hierarchy.reason, table, dominant, notes, others.problems)
        for sentence in summary:
            logger.info("%s", sentence)

        params = {"score": score, "groupby": groupby, "batch_key": batch_key, "doublet_key": doublet_key}
        params |= expression.provenance
        results: dict[str, Any] = {
            "verdict": hierarchy.verdict,
            "reason": hierarchy.reason,
            "summary": summary,
            "table": table,
        }
        results |= {"doublets": doublets, "dominant_genes": dominant if len(dominant) else None}
        columns = [score, groupby, batch_key, state_key, *obs.used]
        store(adata, key_added, "potency_diagnostics", params, results, columns=columns)
    return adata if copy else None


def _top_cells(values: np.ndarray, states: Groups) -> tuple[str, np.ndarray]:
    if len(states.names) > 1:
        return states.names[0], states.codes == 0
    return "the top tenth of cells", values > np.nanquantile(values, 1 - _TOP_SHARE)


class _OtherScores:
    """Scores to compare with: the stored ones, or else ones computed on a scratch object that shares the matrix."""

    def __init__(self, obs: NumberColumns, expression: Expression, genes: GeneOptions, n_jobs: int | None) -> None:
        self.problems: dict[str, str] = {}
        self._obs = obs
        matrix = {"use_raw": False, "scale": expression.scale.name, "pseudocount": expression.scale.pseudocount}
        self._options = {**matrix, **genes.arguments, "n_jobs": n_jobs}
        with warnings.catch_warnings(action="ignore"):  # About repeated names, which the user has heard before.
            self._scratch = AnnData(expression.source.matrix, var=expression.var.copy())
        if genes.stated_organism:
            self._scratch.uns["organism"] = genes.stated_organism

    def cell_cycle(self) -> dict[str, np.ndarray]:
        for g1s, g2m in _PHASE_COLUMNS:
            if g1s in self._obs and g2m in self._obs:
                return {"G1/S score": self._obs[g1s], "G2/M score": self._obs[g2m]}
        if not self._compute("cell cycle", cell_cycle_scores):
            return {}
        return {"G1/S score": self._computed("g1s_score"), "G2/M score": self._computed("g2m_score")}

    def potency_scores(self, except_kind: str | None, **network_options: Any) -> dict[str, np.ndarray]:
        functions: dict[str, Callable[..., object]] = {
            "potency": partial(potency, n_steps=0),
            "signalling_entropy": partial(signalling_entropy, **network_options),
            "ccat": partial(ccat, **network_options),
        }
        scores = {}
        for name, function in functions.items():
            if name == except_kind:
                continue
            is_current = name != "potency" or is_absolute(self._obs.adata, name)
            if is_current and name in self._obs and score_kind(self._obs.adata, name) == name:
                scores[name] = self._obs[name]
            elif self._compute(name, function):
                scores[name] = self._computed(name)
        return scores

    def _compute(self, name: str, function: Callable[..., object]) -> bool:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning), _unlogged():
                function(self._scratch, **self._options)
        except ValueError as problem:  # Too few known genes: the other checks still stand, and the summary says so.
            self.problems[name] = message_of(problem).cause
            return False
        return True

    def _computed(self, name: str) -> np.ndarray:
        return np.asarray(self._scratch.obs[name], dtype=np.float64)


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
