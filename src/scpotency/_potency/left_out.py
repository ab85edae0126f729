"""A stored score computed again without the genes that are to be tested against it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self
from zlib import crc32

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.block import Block
from .._core.blocks.library import count_units
from .._core.blocks.nodes import NodeMap
from .._core.scores import potency
from .._core.scores.cell_scores import degree_correlation, set_entropy, share_entropy
from .._core.scores.left_out import Scorer, without_genes
from .._core.stats.depth_curve import DepthCurve
from .._genes import GeneOptions, map_genes, sets_in_table
from .._matrix import Expression
from .._network import NetworkInput, place_on_network
from .._results import Record, params_if_kept, score_kind, score_values, stored, unsmoothed
from .._utils import Message, Remedy, logger, message_of, warn
from ..datasets._networks import NETWORKS
from ..datasets._potency_model import potency_model

_N_FOLDS = 5
_USUAL_TARGET_SUM = 1e4
_LEAST_AGREEMENT = 0.7  # The correlation with the stored score, below which the matrix gives another score.


def gene_folds(genes: pd.DataFrame) -> np.ndarray:
    """Deal the genes into folds, as folds × genes, alike in any order. Columns of one human gene stay together."""
    by_name = [crc32(name.encode()) for name in genes["gene"]]
    folds = np.where(genes["entrez"] >= 0, genes["entrez"], by_name) % _N_FOLDS
    return folds == np.arange(_N_FOLDS)[:, None]


@dataclass(frozen=True)
class Rescoring:
    """How to compute a column of `obs` again."""

    column: str
    kind: str
    stored: np.ndarray
    scorer: Scorer
    target_sum: float | None
    has_record: bool  # Without one, only the name says that the column is ours.

    @classmethod
    def of(
        cls, adata: AnnData, column: str, expression: Expression, options: GeneOptions, network: NetworkInput | None
    ) -> Self | None:
        """Follow the score's record. There is nothing to follow for a column of the user's own."""
        # The smoothed score is not used, as a cell's neighbours were chosen by the very genes that are tested.
        column = unsmoothed(adata, column)
        kind = score_kind(adata, column) if column in adata.obs.columns else None
        if kind is None:
            return None
        params = params_if_kept(adata, column, kind)
        sets = stored(adata, column, kind).get("gene_sets") if params else None
        try:
            scorer = _scorer(kind, params, sets, expression, options, network)
        except ValueError as error:
            if network is not None:
                raise
            _say_used_as_it_is(column, message_of(error), is_sure=bool(params))
            return None
        target_sum = params.get("target_sum") if params else _USUAL_TARGET_SUM
        return cls(column, kind, score_values(adata, column), scorer, target_sum, bool(params))


@dataclass(frozen=True)
class LeftOut:
    """Each cell without the genes of each of some masks, as masks × cells.

    Where the score could not be computed again, there are no `scores`, and one row of `depths` with all genes.
    """

    depths: np.ndarray  # In counts, or for other units in multiples of what one molecule seems to be worth.
    scores: np.ndarray | None
    is_absolute: bool = False

    def curves(self, *, is_top_state: bool = False) -> list[DepthCurve]:
        """Return how each mask's predictor may follow depth. Noise alone puts more shallow cells in a top state."""
        return [DepthCurve(depths, self.is_absolute and not is_top_state) for depths in self.depths]

    def like(self, predictor: np.ndarray, *, is_top_state: bool = False) -> np.ndarray:
        """Return the predictor for each mask: with its own mean and spread, or with as many cells in the top state."""
        used = ~np.isnan(predictor)
        result = np.tile(predictor, (len(self.depths), 1))
        if self.scores is None or not used.any():
            return result
        for row, scores in zip(result, self.scores[:, used], strict=True):
            # A cell that is now too shallow to score says nothing.
            standard = pd.Series(scores).pipe(lambda each: (each - each.mean()) / each.std(ddof=0)).fillna(0)
            if is_top_state:
                row[used] = standard.rank(method="max", ascending=False) <= predictor[used].sum()
            else:
                row[used] = standard * predictor[used].std() + predictor[used].mean()
        return result


def leave_out(expression: Expression, masks: np.ndarray, rescoring: Rescoring | None, n_jobs: int | None) -> LeftOut:
    """Measure the cells without each mask's genes, in one pass."""
    if rescoring is None:
        return LeftOut(read_depths(expression, n_jobs)[None], None)
    then_no_gene = np.vstack([masks, np.zeros(masks.shape[1], dtype=bool)])
    depths, scores = _measure(expression, then_no_gene, rescoring.scorer, rescoring.target_sum, n_jobs)
    if not _agree(scores[-1], rescoring.stored):
        remedy = Remedy("Read the matrix that it came from, with {layer} or {use_raw}, or score the cells again.")
        reason = Message("This matrix gives other values.", remedy)
        _say_used_as_it_is(rescoring.column, reason, is_sure=rescoring.has_record)
        return LeftOut(depths[-1:], None)
    logger.info("Each gene is tested against %r as computed without that gene.", rescoring.column)
    return LeftOut(depths[:-1], scores[:-1], rescoring.kind == "potency")


def read_depths(expression: Expression, n_jobs: int | None) -> np.ndarray:
    """Return each cell's depth, as in `LeftOut`, with all its genes."""
    no_gene = np.zeros((1, len(expression.var)), dtype=bool)
    depths, _ = _measure(expression, no_gene, None, None, n_jobs)
    return depths[0]


def _measure(
    expression: Expression, masks: np.ndarray, scorer: Scorer | None, target_sum: float | None, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    work = partial(without_genes, masks, scorer, target_sum)
    blocks = replace(expression, target_sum=None).map(work, n_jobs=n_jobs, description="Measuring cells")
    totals, scores, molecule_sizes = (np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True))
    return np.nan_to_num(totals / count_units(molecule_sizes)) if totals.any() else totals, scores


def _scorer(
    kind: str,
    params: Record,
    sets: pd.DataFrame | None,
    expression: Expression,
    options: GeneOptions,
    network: NetworkInput | None,
) -> Scorer:
    if kind == "potency":
        model = potency_model()
        gene_of_column = pd.Index(model.entrez).get_indexer(pd.Index(map_genes(expression.var, options).entrez))
        return partial(_potency, model, NodeMap(gene_of_column, len(model.entrez)))
    if "gene_sets_matched" in params:
        members = [] if sets is None else sets_in_table(expression.var, sets)
        if len(members) < 2:
            raise ValueError(Message("Its gene sets are not stored, or are not in the data.", "Score the cells again."))
        return set_entropy(members, len(expression.var))
    if kind == "expression_entropy":
        return partial(share_entropy, int(expression.is_gene.sum()))
    if network is None:
        network = params.get("network", "consensus")
        if network not in NETWORKS:
            raise ValueError(Message("It comes from a network of your own.", Remedy("Pass that as {network}.")))
    matched, _ = place_on_network(expression.var, network, options)
    component, shared = matched.component, matched.shared
    if kind == "ccat":
        return degree_correlation(shared.node_of_column, shared.full_degree.astype(float))
    return component.walk.signalling_entropy


def _potency(model: potency.Model, genes: NodeMap, block: Block) -> np.ndarray:
    return potency.score(model, genes(block)).potency


def _agree(fresh: np.ndarray, stored: np.ndarray) -> bool:
    if np.allclose(fresh, stored, atol=1e-4, equal_nan=True):
        return True
    with np.errstate(invalid="ignore"):
        return pd.Series(fresh).corr(pd.Series(stored), min_periods=3) > _LEAST_AGREEMENT


def _say_used_as_it_is(column: str, reason: Message, *, is_sure: bool) -> None:
    """Warn, unless the column may be the user's own under one of our names."""
    effect = (
        f"{column!r} cannot be computed again without the genes tested, so some genes may be significant only because "
        "the score is computed from them."
    )
    (warn if is_sure else logger.info)(Message(f"{effect} {reason.cause}", *reason.remedies))
