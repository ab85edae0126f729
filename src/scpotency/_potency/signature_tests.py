"""Test a signature's mean expression across the replicates, as if it were one gene."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from .._core.blocks.block import Block
from .._core.blocks.set_sums import WeightedGenes
from .._core.stats.depth_curve import DepthCurve
from .._core.stats.gene_regression import GeneModel, make_design, two_sided_p
from .._core.stats.gene_set_tests import signature_means
from .._core.stats.replicates import Units
from .._core.stats.strata import Share
from .._matrix import Profiles, on_logs
from .._obs import Contrast, Covariates, Groups
from .entropy_tests import are_paired, equal_depth
from .gene_tests import GeneTest


def signature_of_cells(
    profiles: Profiles, signature: WeightedGenes, contrast: Contrast | None, n_jobs: int | None
) -> np.ndarray:
    """Return each cell's mean of the signature, with a contrast's sides at equal depth."""
    work = partial(signature_means, signature)
    if contrast is None or profiles.expression is None:
        return np.concatenate(list(profiles.map(work, n_jobs=n_jobs, description="Signature")))
    thinned = equal_depth(profiles.expression, contrast, n_jobs).before(on_logs(work))
    return np.concatenate(list(profiles.expression.map(thinned, n_jobs=n_jobs, description="Signature")))


def along_score(
    means: np.ndarray, predictor: np.ndarray, depth: DepthCurve | None, covariates: Covariates, samples: Groups | None
) -> tuple[float, float]:
    """Return t and its two-sided p, for the slope in all cells or inside each sample."""
    cells = np.flatnonzero(covariates.complete & ~np.isnan(means + predictor))
    if not len(cells):
        return np.nan, np.nan

    def map_means(function: Callable[[Block], dict[int, Share]]) -> list[dict[int, Share]]:
        return [function(_as_one_gene(means))]

    test = GeneTest(np.ones((1, 1), dtype=bool), predictor[None], [depth], covariates, None, depth is not None)
    table = next(test.by_level([cells], samples, map_means))
    return table["t"].item(), table["pvalue"].item()


def between_sides(
    means: np.ndarray, sides: np.ndarray, covariates: Covariates, samples: Groups | None
) -> tuple[float, float]:
    """Return t and its two-sided p, given a contrast's codes. Unpaired samples are fitted by their averages."""
    if samples is None or are_paired(sides, samples):
        return along_score(means, np.where(sides < 0, np.nan, sides), None, covariates, samples)
    used = covariates.complete & ~np.isnan(means) & (sides >= 0) & (samples.codes >= 0)
    if not used.any():
        return np.nan, np.nan
    units = Units(sides[used].astype(np.intp), samples.codes[used])
    averaging = sparse.csr_array((1 / units.sizes[units.of_cell], (units.of_cell, np.arange(used.sum()))))
    every_sample = np.ones(len(units.sizes), dtype=bool)
    model = GeneModel(make_design(units.groups.astype(float), averaging @ covariates.gene_terms(used), every_sample))
    fits = model.fit([model.sums(_as_one_gene(averaging @ means[used]))])
    return fits.t.item(), two_sided_p(fits.t, fits.df).item()


def _as_one_gene(values: np.ndarray) -> Block:
    return Block(0, np.arange(len(values) + 1), np.zeros(len(values), np.int32), values, 1)
