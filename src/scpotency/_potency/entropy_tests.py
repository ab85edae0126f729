"""Compare every gene's local entropy between two sides, in each level of a column, by cell or by sample."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .._core.scores.local_entropy import POWERS, local_entropy_sums
from .._core.scores.thinning import Thinning
from .._core.stats.replicates import Units
from .._core.stats.two_sides import UnitSums
from .._matrix import Expression
from .._network import OnNetwork
from .._obs import Contrast, Groups
from .._utils import logger
from .left_out import read_depths

_IS_GROUP = np.array([False, True])


def are_paired(sides: np.ndarray, samples: Groups) -> bool:
    """Tell whether most samples of the rarer side have both, given a contrast's codes."""
    used = (sides >= 0) & (samples.codes >= 0)
    return Units(sides[used].astype(np.intp), samples.codes[used]).are_paired(_IS_GROUP, ~_IS_GROUP, "auto")


def equal_depth(expression: Expression, contrast: Contrast, n_jobs: int | None) -> Thinning:
    """Plan to thin whichever side is deeper."""
    depths = read_depths(expression, n_jobs)
    thinning = Thinning.to_match(depths, contrast.codes, contrast.levels, expression.target_sum)
    if (thinning.kept < 1).any():
        kept = thinning.kept[thinning.kept < 1].mean()
        logger.info(f"The groups differ in depth, so the test downsamples the deeper one to {kept:.0%} of its counts.")
    return thinning


def entropy_sums_by_level(
    data: OnNetwork,
    nodes: np.ndarray,
    contrast: Contrast,
    samples: Groups | None,
    thinning: Thinning | None,
    *,
    paired: bool,
    n_jobs: int | None,
) -> Iterator[UnitSums]:
    """Yield each level's sums for some nodes. A level takes a pass, in which only its own cells are worked on."""
    walk, sides = data.walk(), contrast.codes
    slots = np.argsort(walk.plan.node_of_slot)[nodes]
    sample_codes = np.zeros(len(sides), dtype=np.intp) if samples is None else samples.codes
    used = (sides >= 0) & (sample_codes >= 0)
    for level in range(1 if contrast.within is None else len(contrast.within.names)):
        is_here = used & (contrast.levels == level)
        units, unit_of_cell = np.unique(2 * sample_codes[is_here] + sides[is_here], return_inverse=True)
        codes = np.full(len(sides), -1)
        codes[is_here] = unit_of_cell
        work = partial(local_entropy_sums, walk, codes)
        thinned = work if thinning is None else replace(thinning, kept=np.where(is_here, thinning.kept, 1)).before(work)
        sums = np.zeros((POWERS, len(units), len(slots)))
        for shares in data.expression.map(thinned, n_jobs=n_jobs, description="Local entropy"):
            for unit, share in shares.items():
                sums[:, unit] += share[slots].T

        sample_of_unit, side_of_unit = np.divmod(units, 2)
        is_kept = sums[0, :, 0] > 0
        if paired:
            is_kept &= np.bincount(sample_of_unit, is_kept)[sample_of_unit] == 2
        yield UnitSums(*(sums[:, is_kept & (side_of_unit == side)] for side in (1, 0)))
