"""Test every gene against a predictor, in each level of a column, with cells or samples as the replicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from .._core.stats.depth_curve import DepthCurve
from .._core.stats.gene_regression import GeneFits, OwnCells, two_sided_p
from .._core.stats.random_effects import Estimates, pool_samples
from .._core.stats.strata import Mapper, Stratum, fit_strata
from .._obs import Covariates, Groups

FEWEST_CELLS_OF_SAMPLE = 5


@dataclass(frozen=True)
class GeneTest:
    """What each fold of the genes is regressed on."""

    folds: np.ndarray  # Folds × genes.
    predictors: np.ndarray  # Folds × cells.
    curves: Sequence[DepthCurve | None]  # For each fold.
    covariates: Covariates
    own_cells: OwnCells
    skewed_null: bool

    def by_level(self, levels: list[np.ndarray], samples: Groups | None, map_blocks: Mapper) -> Iterator[pd.DataFrame]:
        """Yield a table of all genes for each level, which is given as its cells' positions."""
        cells_of_strata = [[cells] if samples is None else _cells_of_samples(cells, samples) for cells in levels]
        strata = (self._stratum(cells) for level in cells_of_strata for cells in level)
        all_fits = fit_strata(strata, self.folds, map_blocks)
        for level in cells_of_strata:
            fits = list(islice(all_fits, len(level)))
            table = self._of_cells(fits[0]) if samples is None else self._of_samples(fits)
            yield table.assign(n_cells=sum(fit.n_cells for fit in fits))

    def _stratum(self, cells: np.ndarray) -> Stratum:
        covariates = self.covariates.of_cells(cells)
        curves = [curve and curve.of_cells(cells) for curve in self.curves]
        pairs = zip(self.predictors[:, cells], curves, strict=True)
        return Stratum(cells, [covariates.gene_model(predictor, self.own_cells, curve) for predictor, curve in pairs])

    def _of_cells(self, fits: GeneFits) -> pd.DataFrame:
        columns = {"mean_expression": fits.mean, "n_expressing": fits.n_expressing, "coefficient": fits.coefficient}
        pvalue = two_sided_p(fits.t, fits.df, fits.skewness if self.skewed_null else None)
        return pd.DataFrame({**columns, "t": fits.t, "pvalue": pvalue, "varies": fits.information > 0})

    def _of_samples(self, fits: list[GeneFits]) -> pd.DataFrame:
        def stacked(field: str) -> np.ndarray:
            values = [getattr(fit, field) for fit in fits]
            return np.nan_to_num(np.reshape(values, (len(fits), self.folds.shape[1])))

        information, n_fitted = stacked("information"), stacked("n_fitted")
        is_fitted = information > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = (stacked("mean") * n_fitted).sum(axis=0) / n_fitted.sum(axis=0)
            variance = stacked("residual_squares").sum(axis=0) / (stacked("df") * is_fitted).sum(axis=0)
        # A gene that a sample does not express has a slope of 0 there.
        pooled = pool_samples([Estimates(stacked("coefficient"), information, stacked("skewness"))], variance, mean)
        columns = {"mean_expression": mean, "n_expressing": stacked("n_expressing").sum(axis=0).astype(np.int64)}
        columns |= {"n_samples": is_fitted.sum(axis=0), "coefficient": pooled.estimate, "t": pooled.t}
        pvalue = two_sided_p(pooled.t, pooled.df, pooled.skewness if self.skewed_null else None)
        return pd.DataFrame({**columns, "pvalue": pvalue, "varies": is_fitted.sum(axis=0) > 1})


def _cells_of_samples(cells: np.ndarray, samples: Groups) -> list[np.ndarray]:
    """Split the positions by sample, less the samples with too few cells for a slope."""
    positions = pd.Series(cells).groupby(samples.codes[cells]).indices
    return [cells[own] for code, own in positions.items() if code != -1 and len(own) >= FEWEST_CELLS_OF_SAMPLE]
